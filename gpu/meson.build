gpu_dependencies = [protocol, dependency('threads')]
gpu_sources = files('device.c')
gpu_libraries = []

gpu_sources += files('image.c', 'render.c', 'sphere.c', 'voronoi.c')
gpu_dependencies += [dependency('libturbojpeg', version: '>=3'), dependency('libpng')]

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
