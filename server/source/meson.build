server_sources += files('kept.c', 'kind.c')
