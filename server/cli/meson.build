cli_sources = files(
  'bench.c',
  'main.c',
  'render.c',
)
server_sources += files('command.c')
server_sources += files('config.c', 'serve.c', 'worker.c')
