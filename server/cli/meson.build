cli_sources = files(
  'bench.c',
  'doctor.c',
  'main.c',
  'render.c',
  'track.c',
)
server_sources += files('command.c')
cli_sources += files('environment.c', 'delete.c', 'export.c', 'list.c')
server_sources += files('config.c', 'serve.c', 'settings.c', 'worker.c')
cli_sources += files('compress.c', 'decompress.c', 'import.c', 'info.c', 'phantom.c', 'verify.c')
server_sources += files('volumes.c')
cli_sources += files('voronoi.c')
server_sources += files('live.c')
cli_sources += files('load.c')
if have_ffmpeg
  cli_sources += files('viewport.c')
endif
