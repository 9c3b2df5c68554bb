sim_sources += files('exact.c')
sim_simd_sources += files('copy.c', 'mma.c', 'tables.c', 'tile.c', 'vectorized.c')
