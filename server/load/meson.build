server_sources += files('audience.c', 'line.c')
