server_sources += files(
  'archive.c',
  'array.c',
  'dicom/attributes.c',
  'dicom/dcmtk.cpp',
  'dicom/describe.c',
  'dicom/identity.c',
  'dicom/importer.c',
  'dicom/instance.c',
  'dicom/jpeg2000.c',
  'dicom/objects.c',
  'dicom/pixels.c',
  'dicom/stack.c',
  'dicom/volume.c',
  'digest.c',
  'input.c',
  'nifti.c',
  'nifti_header.c',
  'note.c',
  'nrrd.c',
  'original.c',
  'phantom/body.c',
  'raw.c',
  'scan.c',
  'statistics.c',
  'vxw.c',
  'walk.c',
)
server_dependencies += [
  dependency('dcmtk', version: '>=3.6.9'),
  dependency('libarchive'),
  dependency('libopenjp2', version: '>=2.5'),
  dependency('zlib'),
  cc.find_library('m'),
  xxhash,
]

# Its loops vectorise only if a square root need not set errno, nor a comparison trap.
server_dependencies += declare_dependency(
  link_with: static_library(
    'phantom',
    'phantom/phantom.c',
    c_args: ['-fno-math-errno', '-fno-trapping-math'],
    dependencies: server_dependencies,
  ),
)
