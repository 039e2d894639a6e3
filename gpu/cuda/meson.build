cuda_sources = files(
  'atlas.cu',
  'cast.cu',
  'device.cu',
  'jpeg/encoder.cu',
  'plain.cu',
  'sphere.cu',
)
gpu_sources += files('jpeg/headers.c')

decoder_sources = files(
  'decode/decode.cu',
  'decode/narrow.cu',
  'decode/parse.cu',
  'decode/serial.cu',
  'decode/wide.cu',
)

architectures = get_option('architectures')
cuda_arguments = ['-DVW_HAVE_CUDA', '-lineinfo', '--threads=0']
foreach architecture : architectures
  keeps_ptx = architecture in [architectures[0], architectures[-1]]
  code = keeps_ptx ? '[sm_@0@,compute_@0@]' : 'sm_@0@'
  cuda_arguments += ('-gencode=arch=compute_@0@,code=' + code).format(architecture)
endforeach

cuda_runtime = dependency('cuda', modules: ['cudart_static'])
cuda_options = ['b_sanitize=none', 'b_ndebug=true']
# Pictures may flush the smallest floats to zero. The decoder must not.
cuda_decoder = static_library(
  'cuda_decoder',
  decoder_sources,
  cuda_args: cuda_arguments,
  include_directories: root,
  override_options: cuda_options,
)
# Diagrams are the same to the bit as the CPU's, which a fused multiply-add would break.
cuda_voronoi = static_library(
  'cuda_voronoi',
  'voronoi.cu',
  cuda_args: cuda_arguments + ['-fmad=false'],
  include_directories: root,
  override_options: cuda_options,
)
gpu_libraries += static_library(
  'cuda',
  cuda_sources,
  cuda_args: cuda_arguments + ['-ftz=true'],
  objects: [
    cuda_decoder.extract_all_objects(recursive: false),
    cuda_voronoi.extract_all_objects(recursive: false),
  ],
  include_directories: root,
  override_options: cuda_options,
)
gpu_dependencies += cuda_runtime
