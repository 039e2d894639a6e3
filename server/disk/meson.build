server_sources += files('disk.c', 'rows.c', 'scratch.c')
