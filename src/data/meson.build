data_dep = declare_dependency(
  link_with: static_library(
    'data',
    files(
      'array_set.c',
      'batches.c',
      'check_shapes.c',
      'check_values.c',
      'dataset.c',
      'image_list.c',
      'image_pairs.c',
      'image_set.c',
      'image_table.c',
      'labels.c',
      'resample.c',
      'sample.c',
      'split.c',
    ),
    dependencies: formats_dep,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: formats_dep,
)
