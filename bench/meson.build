executable('simulator-speed', 'simulator_speed.c', dependencies: gpu_dep)
