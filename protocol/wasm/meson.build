# The decoder for browsers and Node, from the same sources as the host's.
wasm_compiler = [
  find_program('clang'),
  '--no-default-config',
  '--target=wasm32',
  '-O3',
  '-msimd128',
  '-nostdlib',
]
wasm_arguments = [
  ['-std=gnu17', '-ffreestanding', '-Wall', '-Wextra', '-Werror', '-DVW_INSTRUCTIONS=plain'],
  ['-DXXH_NO_STDLIB', '-DXXH_NO_STREAM', '-DXXH_VECTOR=0'],
  ['-I', meson.project_source_root(), '-I', meson.current_source_dir()],
  ['-idirafter', xxhash.get_variable('includedir')],
]

wasm_units = {
  'exports': ['exports.c'],
  'container': ['../container.c', '-mno-simd128'], # xxHash's SIMD needs Emscripten
  'index': ['../index.c'],
  'shape': ['../shape.c'],
  'decode': ['../codec/decode.c'],
  'read_planes': ['../codec/read_planes.c'],
  'routines': ['../codec/routines.c'],
  'tables': ['../codec/tables.c'],
  'narrow': ['../codec/synthesize.c', '-DVW_WIDE_LANES=0'],
  'wide': ['../codec/synthesize.c', '-DVW_WIDE_LANES=1', '-Os'],
}
wasm_objects = []
foreach name, unit : wasm_units
  wasm_objects += custom_target(
    input: unit[0],
    output: name + '.o',
    depfile: name + '.d',
    command: [
      wasm_compiler,
      wasm_arguments,
      unit.slice(1, unit.length()),
      ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
endforeach

wasm_decoder = custom_target(
  input: wasm_objects,
  output: 'decoder.wasm',
  command: [
    wasm_compiler,
    '-Wl,--no-entry,--strip-all,--stack-first,-z,stack-size=524288',
    ['@INPUT@', '-o', '@OUTPUT@'],
  ],
  build_by_default: true,
)
