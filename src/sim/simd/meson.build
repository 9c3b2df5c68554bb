sim_simd_sources += files('access.c', 'async.c', 'tables.c')
