server_sources += files(
  'child.c',
  'keeper.c',
  'queue.c',
  'scheduler.c',
  'worker.c',
)
server_dependencies += xxhash
