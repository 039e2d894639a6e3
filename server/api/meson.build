server_sources += files(
  'access.c',
  'answer.c',
  'images.c',
  'importer.c',
  'links.c',
  'metrics.c',
  'origin.c',
  'routes.c',
  'service.c',
  'session/adapt.c',
  'session/pictures.c',
  'session/planes.c',
  'session/replies.c',
  'session/room.c',
  'session/session.c',
  'upload.c',
  'viewer.c',
  'volumes.c',
  'work.c',
)
server_sources += viewer_files
server_dependencies += [dependency('libcrypto'), cc.find_library('m'), xxhash]
