loading = static_library('loading', 'loading.c', dependencies: [test_support_dep, model_dep])

foreach name : ['config', 'weights']
  test(name, executable('test-' + name, 'test_' + name + '.c', link_with: loading, dependencies: [test_support_dep, model_dep]))
endforeach

test_steps = executable('test-steps', 'test_steps.c', link_with: loading, dependencies: [test_support_dep, model_dep])
foreach device : ['cpu', 'sim:sm_86', 'sim:sm_75']
  test(
    'steps on ' + device.replace(':', ' '),
    test_steps,
    args: device,
    env: {'BARECUDA_SIM_LIBRARY': sim_library.full_path(), 'BARECUDA_TEST_KERNELS': have_kernels ? 'yes' : ''},
    depends: sim_library,
    timeout: 300,
  )
endforeach
