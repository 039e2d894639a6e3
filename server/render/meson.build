server_sources += files(
  'automatic.c',
  'cache.c',
  'field.c',
  'geometry.c',
  'keys.c',
  'lane.c',
  'paging.c',
  'pick.c',
  'scene.c',
  'source.c',
  'transfer.c',
  'view.c',
)
server_sources += custom_target(
  input: preset_files,
  output: 'preset_files.c',
  command: [embed, 'vw_preset_files', '@INPUT@'],
  capture: true,
)
