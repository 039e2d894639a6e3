server_sources += files(
  'dicom.c',
  'dicom_json.c',
  'export.c',
  'instance.c',
  'nifti.c',
  'nrrd.c',
  'series.c',
  'slabs.c',
  'values.c',
  'zarr.c',
)
server_dependencies += [dependency('libcrypto'), dependency('libdeflate'), dependency('libzstd')]
