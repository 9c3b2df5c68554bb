sim_sources += files('float.c', 'integer.c', 'move.c', 'number.c', 'opcode.c')
sim_simd_sources += files('shortcuts.c')
