layers_dep = declare_dependency(
  link_with: static_library(
    'layers',
    files(
      'activations.c',
      'augmenting.c',
      'depthwise.c',
      'initializer.c',
      'joining.c',
      'kinds.c',
      'linear.c',
      'network.c',
      'normalizing.c',
      'pooling.c',
      'resizing.c',
      'scaling.c',
      'shaping.c',
      'weight.c',
      'window.c',
    ),
    dependencies: [config_dep, graph_dep],
  ),
  dependencies: [config_dep, graph_dep],
)
