gpu_sources += files(
  'device.c',
  'parallel.c',
  'render.c',
  'sphere.c',
  'voronoi.c',
)

# The loops over rays and pixels, once for each width. render.c chooses among them.
packet_targets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  packet_targets += {'avx2': ['-march=x86-64-v3'], 'avx512': ['-march=x86-64-v4']}
endif
foreach name, arguments : packet_targets
  gpu_libraries += static_library(
    'packets_' + name,
    'packets.c',
    'viewports.c',
    c_args: arguments + ['-DVW_PACKETS=vw_packets_' + name, '-fno-math-errno', '-fno-trapping-math'],
    include_directories: root,
  )
  # Diagrams are the same to the bit everywhere, which a fused multiply-add would break.
  gpu_libraries += static_library(
    'leaves_' + name,
    'leaves.c',
    c_args: arguments + ['-DVW_LEAVES=vw_leaves_' + name, '-fno-math-errno', '-ffp-contract=off'],
    include_directories: root,
  )
endforeach
