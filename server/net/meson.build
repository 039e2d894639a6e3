server_sources += files(
  'buffer.c',
  'certificate.c',
  'connection.c',
  'fetch.c',
  'file.c',
  'flow.c',
  'listener.c',
  'log.c',
  'loop.c',
  'media.c',
  'multipart.c',
  'pool.c',
  'request.c',
  'response.c',
  'socket.c',
  'tls.c',
)
server_dependencies += [
  dependency('libuv'),
  dependency('openssl', version: '>=3'),
  dependency('libllhttp', version: '>=9.2'),
  dependency('libwebsockets', version: '>=4.3'),
]
