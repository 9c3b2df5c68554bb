foreach topic : ['warps', 'faults']
  test('sim-' + topic, executable('test-sim-' + topic, 'test_' + topic + '.c', dependencies: sim_rig_dep))
endforeach
