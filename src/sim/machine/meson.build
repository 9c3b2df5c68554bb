sim_sources += files('address.c', 'atomic.c', 'block.c', 'control.c', 'launch.c', 'memory.c', 'tables.c', 'warp.c')
