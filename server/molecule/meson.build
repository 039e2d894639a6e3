server_sources += files(
  'helix.c',
  'lattice.c',
  'molecule.c',
  'read/balls.c',
  'read/choose.c',
  'read/elements.c',
  'read/gemmi.cpp',
  'read/pdb.c',
  'read/records.c',
  'results.c',
  'show/kind.c',
  'show/looks.c',
  'show/report.c',
  'show/study.c',
  'show/view.c',
  'tables.c',
  'voxels.c',
)
server_dependencies += meson.get_compiler('cpp').find_library(
  'gemmi_cpp',
  has_headers: 'gemmi/version.hpp',
)
