cli_env = {
  'BARECUDA': barecuda.full_path(),
  'EXAMPLES': meson.project_source_root() / 'data',
  'BARECUDA_TEST_KERNELS': have_kernels ? 'yes' : '',
}

foreach name, suite : {'commands': [], 'examples': [], 'accuracy': 'slow'}
  program = executable(
    'test-' + name,
    'test_' + name + '.c',
    'shell.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: [test_support_dep, formats_dep],
  )
  test(name, program, env: cli_env, suite: suite, depends: [barecuda, sim_library], is_parallel: false, timeout: 1800)
endforeach
