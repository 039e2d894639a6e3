server_sources += files(
  'catalogue.c',
  'entry.c',
  'intake.c',
  'journal.c',
  'list.c',
  'matching.c',
  'relation.c',
  'search.c',
  'shelf.c',
  'shelving.c',
  'sql.c',
  'store.c',
  'study.c',
  'verify.c',
)
server_sources += custom_target(
  'schema',
  input: 'schema.sql',
  output: 'schema.c',
  command: [embed, 'vw_schema_files', '@INPUT@'],
  capture: true,
)
server_dependencies += dependency('sqlite3', version: '>=3.44')
