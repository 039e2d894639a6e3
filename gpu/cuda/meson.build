cuda_sources = files(
  'atlas.cu',
  'cast.cu',
  'decode/decode.cu',
  'decode/narrow.cu',
  'decode/parse.cu',
  'decode/serial.cu',
  'decode/wide.cu',
  'device.cu',
  'jpeg.cu',
  'plain.cu',
)

architectures = get_option('architectures')
cuda_arguments = ['-DVW_HAVE_CUDA', '-lineinfo', '-ftz=true', '--threads=0']
foreach architecture : architectures
  keeps_ptx = architecture in [architectures[0], architectures[-1]]
  code = keeps_ptx ? '[sm_@0@,compute_@0@]' : 'sm_@0@'
  cuda_arguments += ('-gencode=arch=compute_@0@,code=' + code).format(architecture)
endforeach

cuda_runtime = dependency('cuda', modules: ['cudart_static', 'nvjpeg'])
gpu_libraries += static_library(
  'cuda',
  cuda_sources,
  cuda_args: cuda_arguments,
  include_directories: root,
  override_options: ['b_sanitize=none', 'b_ndebug=true'],
)
gpu_dependencies += cuda_runtime
