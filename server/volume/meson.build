server_sources += files(
)
server_dependencies += dependency('libzstd')
