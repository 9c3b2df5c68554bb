project(
  'barecuda',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=3'],
)

cc = meson.get_compiler('c')
# Nothing reads errno after a math call or traps on a flag; saying so lets loops vectorize without changing any result.
add_project_arguments('-Wshadow', '-Wvla', '-fno-math-errno', '-fno-trapping-math', language: 'c')
# `#pragma omp simd` without OpenMP's runtime.
add_project_arguments('-fopenmp-simd', language: 'c')
src_include = include_directories('src')

subdir('cuda')
subdir('src')

barecuda = executable(
  'barecuda',
  cli_sources,
  c_args: '-DBC_VERSION="@0@"'.format(meson.project_version()),
  dependencies: train_dep,
  install: true,
)

# The trainer looks for the simulator in its own folder.
sim_library = shared_library(
  'barecuda-sim',
  sim_sources,
  c_args: sim_arguments + ['-frounding-math'],
  link_with: sim_simd_builds,
  dependencies: sim_dependencies,
  gnu_symbol_visibility: 'hidden',
  install: true,
)

subdir('tests')
