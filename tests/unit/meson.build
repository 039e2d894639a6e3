# One cmocka program for each file.
unit_tests = [
  'cache',
  'cameras',
  'codec',
  'container',
  'flow',
  'jpeg',
  'parallel',
  'scans',
  'scheduling',
  'sphere',
  'tracking',
  'views',
  'voronoi',
]

foreach name : unit_tests
  test(
    name,
    executable(
      'test_' + name,
      name + '.c',
      dependencies: [server, cmocka],
      link_language: 'c',
      build_by_default: false,
    ),
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 600,
  )
endforeach
