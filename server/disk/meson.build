server_sources += files('disk.c', 'scratch.c')
