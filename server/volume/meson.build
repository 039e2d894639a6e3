server_sources += files(
  'description.c',
)
server_dependencies += dependency('libzstd')
