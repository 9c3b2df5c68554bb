sim_sources += files('context.c', 'fatbin.c', 'function.c', 'graph.c', 'profile.c', 'queue.c', 'stream.c', 'transfer.c')
