cli_sources = files(
  'main.c',
)
server_sources += files('command.c')
