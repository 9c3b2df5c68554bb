sim_rig = static_library('sim-rig', 'rig.c', dependencies: test_support_dep)

foreach topic : ['arithmetic', 'warps', 'faults', 'driver', 'streams']
  test(
    'sim-' + topic,
    executable(
      'test-sim-' + topic,
      'test_' + topic + '.c',
      link_with: [sim_rig, sim_library],
      dependencies: test_support_dep,
    ),
  )
endforeach
