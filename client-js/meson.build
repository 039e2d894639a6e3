# The viewer, bundled into `viewer_files`: C source for the table vw_viewer_files.
node = find_program('node')
npm = find_program('npm')

node_modules = custom_target(
  'node_modules',
  input: 'package.json',
  output: 'node_modules.log',
  command: [npm, 'install', '--prefix', meson.current_source_dir()],
  capture: true,
)

viewer_outputs = []
foreach name : ['index.html', 'icon.svg', 'viewer.css', 'viewer.js', 'worker.js', 'decoder.wasm']
  viewer_outputs += [name, name + '.gz']
endforeach

viewer_bundle = custom_target(
  'viewer_bundle',
  input: ['build.js', wasm_decoder, 'viewer/index.html', 'viewer/icon.svg'],
  output: viewer_outputs,
  command: [node, '@INPUT0@', 'viewer', '@OUTDIR@', '@INPUT1@'],
  depfile: 'viewer.d',
  depends: node_modules,
)

viewer_files = custom_target(
  'viewer_files',
  input: viewer_bundle,
  output: 'viewer_files.c',
  command: [embed, 'vw_viewer_files', '@INPUT@'],
  capture: true,
)
