test('base', executable('test-base', 'test_base.c', dependencies: test_support_dep))
