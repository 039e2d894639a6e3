project('llhttp', 'c', version: '9.2.1', default_options: ['warning_level=0', 'werror=false'])

headers = include_directories('include')
llhttp_dep = declare_dependency(
  link_with: static_library(
    'llhttp',
    'src/api.c',
    'src/http.c',
    'src/llhttp.c',
    include_directories: headers,
  ),
  include_directories: headers,
)
