foreach name : ['batches', 'dataset']
  test(
    name,
    executable('test-' + name, 'test_' + name + '.c', dependencies: [data_dep, test_files_dep]),
    workdir: meson.project_source_root(),
  )
endforeach
