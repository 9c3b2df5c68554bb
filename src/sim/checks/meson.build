sim_sources += files(
  'habits.c',
  'history.c',
  'inspect.c',
  'ledger.c',
  'order.c',
  'progress.c',
  'replay.c',
  'skipping.c',
  'taint.c',
  'view.c',
)
