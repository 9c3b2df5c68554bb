data_dep = declare_dependency(
  link_with: static_library(
    'data',
    files('batches.c', 'check_shapes.c', 'check_values.c', 'dataset.c'),
    dependencies: formats_dep,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: formats_dep,
)
