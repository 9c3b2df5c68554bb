sim_sources += files('decode.c', 'flow.c', 'lexer.c', 'module.c', 'slots.c', 'statement.c', 'symbols.c')
