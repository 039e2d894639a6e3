server_sources += files(
  'assign.c',
  'bounds.c',
  'detections.c',
  'finish.c',
  'motchallenge.c',
  'tracker.c',
)
