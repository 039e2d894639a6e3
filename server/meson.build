# Each folder adds its sources and dependencies.
server_sources = []
server_dependencies = [gpu, dependency('jansson'), cc.find_library('stdc++')]

subdir('api')
subdir('bench')
subdir('cli')
subdir('disk')
subdir('export')
subdir('import')
subdir('load')
subdir('molecule')
subdir('net')
subdir('panorama')
subdir('render')
subdir('source')
subdir('store')
subdir('tracking')
subdir('volume')
subdir('worker')

server = declare_dependency(
  link_with: static_library('server', server_sources, dependencies: server_dependencies),
  dependencies: server_dependencies,
)
