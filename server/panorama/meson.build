server_sources += files('live.c', 'moment.c', 'path.c', 'sample.c', 'view.c')

if have_ffmpeg
  server_sources += files(
    'describe.c',
    'film.c',
    'kind.c',
    'media.c',
    'player.c',
    'playing.c',
    'sound.c',
    'soundtrack.c',
    'srt.c',
    'transfer.c',
    'video.c',
  )
  server_dependencies += [
    ffmpeg,
    dependency('dl'),
    declare_dependency(compile_args: '-DVW_HAVE_FFMPEG'),
  ]
endif
