graph_dep = declare_dependency(
  link_with: static_library('graph', files('differentiate.c', 'executor.c', 'fuse.c', 'isolated.c', 'plan.c'), dependencies: ops_dep),
  dependencies: ops_dep,
)
