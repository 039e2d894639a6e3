server_sources += files(
  'bench.c',
  'casting.c',
  'decode.c',
  'encode.c',
  'large.c',
  'pictures.c',
  'request.c',
  'viewports.c',
  'voronoi.c',
)
if have_ffmpeg
  server_sources += files('panorama.c')
endif
