// TLS in front of a connection. A tunnel on the connection's loop carries its bytes to and from a
// socket pair, so HTTP and WebSockets run the same code with TLS and without.
#pragma once

#include "server/net/loop.h"

enum { VW_FINGERPRINT_SIZE = 3 * 32 };

typedef struct vw_tls vw_tls;

// The files are PEM, and may be one. The certificate's file may hold its chain.
vw_status vw_tls_open(const char *certificate, const char *key, vw_tls **tls);
void vw_tls_close(vw_tls *tls);

// The certificate's SHA-256, as browsers show it.
void vw_tls_fingerprint(const vw_tls *tls, char text[VW_FINGERPRINT_SIZE]);

// On the loop's thread. Takes `outer`, and returns the plain end, or -1. After the plain end has
// closed, a stalled client gets `timeout_s` to take what is left.
int vw_tls_tunnel(vw_tls *tls, vw_loop *loop, int outer, double timeout_s);

// certificate.c. Makes sure that `path` holds a key, and a self-signed certificate that is current
// and names loopback, this machine and `hosts`, a list with commas.
vw_status vw_provide_certificate(const char *path, const char *hosts);

// A failure that ends with OpenSSL's reason.
vw_status vw_tls_failure(vw_code code, const char *what);
