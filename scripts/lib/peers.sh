# shellcheck shell=bash
# NVIDIA's code and tools that the tests and benchmarks measure us against. None of it goes into the product.
# shellcheck disable=SC2034,SC2154 # variables are shared with the other scripts

# fetch_peer NAME FILE CONDA_PACKAGES PYPI_PACKAGES: fetches from conda-forge, or else PyPI, and prints the path of FILE.
fetch_peer() {
    local folder=$tools/$1
    # shellcheck disable=SC2086 # each list is several arguments
    { [[ -n $(conda_program) ]] && fetch "$1" "$3 from conda-forge" conda_create "$folder" $3; } ||
        { install_packages python3-pip && fetch "$1" "$4 from PyPI" pip_install "$folder" $4; } || return
    find "$folder" -path "*/$2" | grep -m 1 .
}

# Sets cutlass to the folder of CUTLASS's headers.
find_cutlass() {
    cutlass=$(fetch_peer cutlass include/cutlass/cutlass.h cutlass=4.3.5 nvidia-cutlass==4.2.0.0) &&
        cutlass=${cutlass%/cutlass/cutlass.h}
}

# Sets cuobjdump. It needs nvdisasm, which lies beside it.
find_cuobjdump() {
    cuobjdump=$(fetch_peer cuobjdump bin/cuobjdump "cuda-cuobjdump=13.0 cuda-nvdisasm=13.0" \
        "nvidia-cuda-cuobjdump==13.4.92 nvidia-cuda-nvdisasm==13.4.92")
}
