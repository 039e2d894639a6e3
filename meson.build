project(
  'voxwire',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.10',
  default_options: [
    'buildtype=release',
    'c_std=gnu17',
    'cpp_std=c++17',
    'warning_level=2',
    'werror=true',
  ],
)

cc = meson.get_compiler('c')
host_arguments = ['-D_GNU_SOURCE', '-DVW_VERSION="@0@"'.format(meson.project_version())]

have_cuda = add_languages('cuda', required: get_option('cuda'), native: false)
if have_cuda
  host_arguments += '-DVW_HAVE_CUDA'
endif
ffmpeg = []
have_ffmpeg = true
foreach name, version : {
  'libavformat': '>=61',
  'libavcodec': '>=61',
  'libavutil': '>=59',
  'libswresample': '>=5',
  'libswscale': '>=9',
}
  ffmpeg += dependency(name, version: version, required: get_option('ffmpeg'))
  have_ffmpeg = have_ffmpeg and ffmpeg[-1].found()
endforeach
add_project_arguments(host_arguments, language: ['c', 'cpp'])
add_project_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', language: 'c')

root = include_directories('.')
embed = find_program('scripts/embed')
xxhash = dependency('libxxhash')
cmocka = dependency('cmocka', required: get_option('tests'))

subdir('protocol')
subdir('gpu')
subdir('configs/presets')
subdir('client-js')
subdir('server')

executable(
  'voxwire',
  cli_sources,
  dependencies: server,
  link_language: 'c',
  install: true,
)

if cmocka.found()
  subdir('tests/unit')
endif
