test('graph', executable('test-graph', 'test_graph.c', dependencies: [test_support_dep, graph_dep]))
