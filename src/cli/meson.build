cli_sources = files(
  'arguments.c',
  'bench.c',
  'class_report.c',
  'command.c',
  'eval.c',
  'main.c',
  'predict.c',
  'predicted_images.c',
  'predictions.c',
  'progress.c',
  'summary.c',
  'train.c',
)
