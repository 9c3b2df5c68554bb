test_files_dep = declare_dependency(
  link_with: static_library('test-files', 'files.c', dependencies: [test_support_dep, zlib_dep]),
  dependencies: test_support_dep,
)

foreach name : ['arrays', 'safetensors']
  test(name, executable('test-' + name, 'test_' + name + '.c', dependencies: [formats_dep, test_files_dep]))
endforeach
