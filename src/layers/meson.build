layers_dep = declare_dependency(
  link_with: static_library(
    'layers',
    files(
      'activations.c',
      'initializer.c',
      'kinds.c',
      'linear.c',
      'network.c',
      'pooling.c',
      'scaling.c',
      'shaping.c',
      'window.c',
    ),
    dependencies: [config_dep, graph_dep],
  ),
  dependencies: [config_dep, graph_dep],
)
