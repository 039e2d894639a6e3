server_sources += files(
  'buffer.c',
  'connection.c',
  'flow.c',
  'listener.c',
  'loop.c',
  'multipart.c',
  'pool.c',
  'request.c',
  'response.c',
  'socket.c',
)
server_dependencies += [
  dependency('libuv'),
  dependency('libllhttp', version: '>=9.2'),
  dependency('libwebsockets', version: '>=4.3'),
]
