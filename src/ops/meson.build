ops_dep = declare_dependency(
  link_with: static_library(
    'ops',
    files('activation.c', 'conv.c', 'linear_maps.c', 'pooling.c', 'program.c', 'training.c'),
    dependencies: base_dep,
  ),
  dependencies: base_dep,
)
