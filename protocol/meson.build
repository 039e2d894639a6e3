# The codec's inner loops, once for each instruction set that routines.c chooses from.
instruction_sets = {'plain': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-march=x86-64-v3'],
    'avx512': ['-march=x86-64-v4', '-mavx512vbmi', '-mavx512vbmi2', '-mavx512vnni'],
  }
endif
routines = []
foreach name, flags : instruction_sets
  foreach wide : [0, 1]
    routines += static_library(
      '@0@_@1@'.format(name, wide == 1 ? 'wide' : 'narrow'),
      'codec/analyze.c',
      'codec/synthesize.c',
      wide == 1 ? [] : ['codec/read_planes.c', 'codec/write_planes.c'],
      c_args: [flags, '-Wno-psabi', '-DVW_INSTRUCTIONS=' + name, '-DVW_WIDE_LANES=@0@'.format(wide)],
      include_directories: root,
    )
  endforeach
endforeach

protocol_library = static_library(
  'protocol',
  'codec/decode.c',
  'codec/encode.c',
  'codec/fit.c',
  'codec/quantize.c',
  'codec/routines.c',
  'codec/tables.c',
  'container.c',
  'index.c',
  'shape.c',
  'status.c',
  link_whole: routines,
  include_directories: root,
  dependencies: xxhash,
)
protocol = declare_dependency(
  link_with: protocol_library,
  include_directories: root,
  dependencies: [xxhash, cc.find_library('m')],
)

subdir('wasm')
