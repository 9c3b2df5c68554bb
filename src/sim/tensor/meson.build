sim_simd_sources += files('matrix.c', 'tables.c')
