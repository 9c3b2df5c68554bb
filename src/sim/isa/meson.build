sim_sources += files(
  'bits.c',
  'carry.c',
  'compare.c',
  'convert.c',
  'float.c',
  'formula.c',
  'integer.c',
  'move.c',
  'number.c',
  'opcode.c',
  'print.c',
  'runtime.c',
  'special.c',
  'video.c',
)
sim_simd_sources += files('float_shortcuts.c', 'integer_shortcuts.c')
