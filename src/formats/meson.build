jansson_dep = dependency('jansson')
zlib_dep = dependency('zlib')
formats_needs = [base_dep, jansson_dep, dependency('minizip', include_type: 'system'), zlib_dep]

formats_dep = declare_dependency(
  link_with: static_library(
    'formats',
    files(
      'array.c',
      'array_file.c',
      'cifar.c',
      'idx.c',
      'npy.c',
      'npz.c',
      'safetensors.c',
      'scalar.c',
      'signature.c',
      'stream.c',
    ),
    dependencies: formats_needs,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: formats_needs,
)
