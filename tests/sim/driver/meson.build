foreach topic : ['driver', 'streams']
  test('sim-' + topic, executable('test-sim-' + topic, 'test_' + topic + '.c', dependencies: sim_rig_dep))
endforeach
