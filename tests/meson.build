cmocka_dep = dependency('cmocka', required: false, disabler: true)
if not cmocka_dep.found()
  warning('CMocka is missing (Debian: libcmocka-dev), so no test is built')
  subdir_done()
endif

subdir('support')
subdir('base')
subdir('graph')
subdir('sim')
subdir('formats')
subdir('data')
subdir('ops')
