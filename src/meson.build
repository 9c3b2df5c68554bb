# Each folder defines NAME_dep and may use only the folders above it.
subdir('base')
subdir('formats')
subdir('data')
subdir('ops')
subdir('graph')
subdir('gpu')
subdir('config')
subdir('layers')
