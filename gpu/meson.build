gpu_dependencies = [protocol, dependency('threads')]
gpu_sources = files('device.c')
gpu_libraries = []

subdir('cpu')
if have_cuda
  subdir('cuda')
endif

gpu = declare_dependency(
  link_with: static_library(
    'gpu',
    gpu_sources,
    link_with: gpu_libraries,
    dependencies: gpu_dependencies,
  ),
  dependencies: gpu_dependencies,
)
