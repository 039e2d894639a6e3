protocol_library = static_library(
  'protocol',
  'shape.c',
  'status.c',
  include_directories: root,
  dependencies: xxhash,
)
protocol = declare_dependency(
  link_with: protocol_library,
  include_directories: root,
  dependencies: [xxhash, cc.find_library('m')],
)
