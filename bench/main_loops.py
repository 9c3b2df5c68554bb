#!/usr/bin/env python3
"""Counts the machine instructions in the main loops of our convolutions and CUTLASS's, built by the same nvcc.

Both use a 128x128 tile. The count is per 2,048 multiply-adds, or per 1,024 in tf32. It is a count and not a speed.
Exits 1 if one of ours takes more than CUTLASS's, or spills. CUTLASS and cuobjdump are fetched on first use.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from sass import Kernel, SassError, read_kernel

ROOT = Path(__file__).resolve().parent.parent
CUTLASS_SOURCES = [ROOT / "bench/cutlass_loops.cu", ROOT / "tests/witness/cutlass.cuh"]
CACHE = ROOT / "build/tools/cutlass-cubins"
PASSES = ["forward", "data_gradient", "weight_gradient"]


@dataclass(frozen=True)
class Variant:
    arch: int
    math: str
    element: str  # its name in cutlass.cuh
    per_copy: int
    multiply_adds: int


VARIANTS = {
    "tf32": Variant(86, "tf32", "tf32", 4, 1024),
    "fp16": Variant(86, "fp16", "fp16", 8, 2048),
    "bf16": Variant(86, "bf16", "bf16", 8, 2048),
    "turing": Variant(75, "fp16", "fp16", 8, 2048),
}
ROUNDING_IN_LOOP = Variant(86, "tf32", "rounded_tf32", 4, 1024)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}error: {' '.join(map(str, command))} failed")
    return done.stdout.strip()


def provide(what: str) -> Path:
    return Path(output_of(ROOT / "scripts/provide", what))


def compiler_of(build: Path) -> list[str]:
    """The nvcc that builds our kernels, with its host compiler."""
    description = build / "meson-info/intro-buildoptions.json"
    if not description.exists():
        sys.exit(f"error: {build} is not a Meson folder; leave out --build to have one set up")
    options = {option["name"]: option["value"] for option in json.loads(description.read_text(encoding="utf-8"))}
    nvcc = options["nvcc"] or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    return [nvcc, "-ccbin", options["nvcc_host_compiler"]] if options["nvcc_host_compiler"] else [nvcc]


def cutlass_version(headers: Path) -> str:
    text = (headers / "cutlass/version.h").read_text(encoding="utf-8")
    return ".".join(re.findall(r"#define CUTLASS_(?:MAJOR|MINOR|PATCH) (\d+)", text))


def build_cutlass(compiler: list[str], headers: Path, versions: str, variant: Variant) -> Path:
    flags = ["-std=c++17", "--expt-relaxed-constexpr", "-DNDEBUG", "-cubin", f"-arch=sm_{variant.arch}"]
    flags += [f"-DELEMENT={variant.element}", f"-DARCH={variant.arch}"]
    inputs = [versions, *flags, *(source.read_text(encoding="utf-8") for source in CUTLASS_SOURCES)]
    cubin = CACHE / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}.cubin"
    if not cubin.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = cubin.with_suffix(f".{os.getpid()}")
        output_of(*compiler, *flags, f"-I{headers}", CUTLASS_SOURCES[0], "-o", unfinished)
        unfinished.rename(cubin)
    return cubin


def columns(kernel: Kernel, variant: Variant) -> str:
    return f"{kernel.cost(variant.multiply_adds):7.2f} {kernel.registers:9} {kernel.stack:5}"


def compare(ours: Kernel, theirs: Kernel, variant: Variant) -> tuple[bool, str]:
    if ours.stack:
        return False, "ours spills"
    if ours.cost(variant.multiply_adds) > theirs.cost(variant.multiply_adds):
        return False, "ours takes more"
    return True, "ok"


def print_details(kernels: dict[str, Kernel], variant: Variant, arguments: argparse.Namespace) -> None:
    for whose, kernel in kernels.items():
        if arguments.opcodes:
            shares = kernel.opcodes(variant.multiply_adds).items()
            print(f"    {whose:8}", ", ".join(f"{name} {share:.2f}" for name, share in shares))
        if arguments.listing:
            print(*(f"    {whose:8} {instruction}" for instruction in kernel.loop), sep="\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=list(VARIANTS), help="these rows; may be repeated")
    parser.add_argument("--pass", action="append", choices=PASSES, dest="passes", help="may be repeated")
    parser.add_argument("--rounding", action="store_true", help="have CUTLASS round f32 to tf32 in its loop")
    parser.add_argument("--opcodes", action="store_true", help="break each count down by opcode")
    parser.add_argument("--listing", action="store_true", help="print the loops")
    parser.add_argument("--build", type=Path, help="a configured Meson folder to take our kernels and nvcc from")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    known = VARIANTS | ({"tf32": ROUNDING_IN_LOOP} if arguments.rounding else {})
    variants = [known[name] for name in dict.fromkeys(arguments.only or VARIANTS)]
    passes = arguments.passes or PASSES
    build = arguments.build or provide("build")
    compiler, headers, cuobjdump = compiler_of(build), provide("cutlass"), provide("cuobjdump")
    output_of("ninja", "-C", build, *(f"cuda/{name}.fatbin" for name in passes))
    nvcc_version = re.findall(r", V(\S+)", output_of(compiler[0], "--version"))[0]
    versions = f"CUTLASS {cutlass_version(headers)}, nvcc {nvcc_version}"
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        cubins = list(pool.map(lambda variant: build_cutlass(compiler, headers, versions, variant), variants))

    print(f"Instructions in the main loop per 2,048 multiply-adds (tf32: 1,024). {versions}.")
    print(f"{'':27} CUTLASS registers stack    ours registers stack")
    verdicts = []
    for variant, cubin in zip(variants, cubins, strict=True):
        for name in passes:
            our_name = f"bc_{name}_{variant.math}_128x128_by{variant.per_copy}"
            kernels = {"CUTLASS": read_kernel(cuobjdump, cubin, variant.arch, name)}
            try:
                kernels["ours"] = read_kernel(cuobjdump, build / f"cuda/{name}.fatbin", variant.arch, our_name)
                good, verdict = compare(kernels["ours"], kernels["CUTLASS"], variant)
            except SassError as error:
                good, verdict = False, f"{our_name} {error}"
            figures = " ".join(columns(kernel, variant) for kernel in kernels.values())
            print(f"sm_{variant.arch} {variant.math} {name:16} {figures}  {verdict}")
            print_details(kernels, variant, arguments)
            verdicts.append(good)
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
