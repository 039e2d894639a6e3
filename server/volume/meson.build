server_sources += files(
  'description.c',
  'engine.c',
)
server_dependencies += dependency('libzstd')
