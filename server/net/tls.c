#include "server/net/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROOM_BYTES = 128 << 10, ROUNDS_PER_TURN = 8, LINGER_MS = 2000 };
enum { OUTER, PLAIN };

// One direction. An idle one holds no memory.
typedef struct passage {
    char *bytes;
    size_t start, end;
    bool ended; // its source has
} passage;

typedef struct tunnel {
    vw_loop *loop;
    vw_tenant tenant;
    SSL *ssl;
    int descriptors[2];
    uv_poll_t polls[2];
    int awaited[2], polled[2]; // libuv's events
    uv_timer_t timer;
    uint64_t timeout_ms;
    int open_handles;
    passage inward, outward;
    bool abandoned; // the plain end will send no more than it has
    bool failed;
} tunnel;

vw_status vw_tls_failure(vw_code code, const char *what) {
    unsigned long error = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    ERR_clear_error();
    return vw_fail(code, "%s: %s", what, reason ? reason : "unknown cause");
}

vw_status vw_tls_open(const char *certificate, const char *key, vw_tls **tls) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context)
        return vw_no_memory();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); // tickets need no memory here
    SSL_CTX_set_default_passwd_cb_userdata(context, "");         // never prompt
    const char *unread = !SSL_CTX_use_certificate_chain_file(context, certificate) ? certificate
                         : !SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) ? key
                         : !SSL_CTX_check_private_key(context)                          ? key
                                                                                        : NULL;
    if (unread) {
        SSL_CTX_free(context);
        return vw_in_context(vw_tls_failure(VW_INVALID, unread), "cannot use TLS");
    }
    *tls = (vw_tls *)context;
    return vw_ok();
}

void vw_tls_close(vw_tls *tls) {
    SSL_CTX_free((SSL_CTX *)tls);
}

void vw_tls_fingerprint(const vw_tls *tls, char text[VW_FINGERPRINT_SIZE]) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    text[0] = '\0';
    if (X509_digest(SSL_CTX_get0_certificate((const SSL_CTX *)tls), EVP_sha256(), digest, &size))
        OPENSSL_buf2hexstr_ex(text, VW_FINGERPRINT_SIZE, NULL, digest, size, ':');
}

static void handle_closed(uv_handle_t *handle) {
    tunnel *self = handle->data;
    if (--self->open_handles > 0)
        return;
    SSL_free(self->ssl);
    close(self->descriptors[OUTER]);
    close(self->descriptors[PLAIN]);
    free(self->inward.bytes);
    free(self->outward.bytes);
    vw_loop_leave(self->loop, &self->tenant);
    free(self);
}

static void end_tunnel(uv_timer_t *timer) {
    tunnel *self = timer->data;
    uv_close((uv_handle_t *)&self->polls[OUTER], handle_closed);
    uv_close((uv_handle_t *)&self->polls[PLAIN], handle_closed);
    uv_close((uv_handle_t *)timer, handle_closed);
}

// Moves bytes on one side. Returns their count, 0 at the end, or -1 after noting what to wait for.
static ssize_t transfer(tunnel *self, int side, bool writing, char *bytes, size_t size) {
    if (side == PLAIN) {
        int plain = self->descriptors[PLAIN];
        ssize_t count = writing ? write(plain, bytes, size) : read(plain, bytes, size);
        if (count >= 0 || (errno != EAGAIN && errno != EINTR))
            return count < 0 ? 0 : count;
        self->awaited[PLAIN] |= writing ? UV_WRITABLE : UV_READABLE;
        return -1;
    }
    ERR_clear_error();
    int count =
        writing ? SSL_write(self->ssl, bytes, (int)size) : SSL_read(self->ssl, bytes, (int)size);
    int error = SSL_get_error(self->ssl, count);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        self->awaited[OUTER] |= error == SSL_ERROR_WANT_READ ? UV_READABLE : UV_WRITABLE;
        return -1;
    }
    self->failed |= count <= 0 && (writing || error != SSL_ERROR_ZERO_RETURN);
    return count < 0 ? 0 : count;
}

// Returns whether the passage is empty.
static bool deliver(tunnel *self, passage *way, int sink) {
    while (way->start < way->end) {
        ssize_t count = transfer(self, sink, true, way->bytes + way->start, way->end - way->start);
        if (count < 0)
            return false;
        way->start = count ? way->start + count : way->end; // nobody is left to take it
    }
    return true;
}

static void pass_on_end(tunnel *self, int sink) {
    if (sink == OUTER && SSL_is_init_finished(self->ssl))
        SSL_shutdown(self->ssl);
    shutdown(self->descriptors[sink], SHUT_WR);
    // Closing with unread input would reset the connection, and could take the response with it.
    if (sink == OUTER)
        uv_timer_start(&self->timer, end_tunnel, LINGER_MS, 0);
}

static void carry(tunnel *self, passage *way, int source) {
    for (int round = 0; !way->ended && !self->failed; round++) {
        if (!deliver(self, way, !source))
            return;
        // Others get their turn. OpenSSL holds no more than the record that it has given out.
        if (round == ROUNDS_PER_TURN) {
            self->awaited[source] |= UV_READABLE;
            break;
        }
        if (!way->bytes)
            way->bytes = malloc(ROOM_BYTES);
        if (!way->bytes) {
            self->failed = true;
            break;
        }
        ssize_t count = transfer(self, source, false, way->bytes, ROOM_BYTES);
        if (count < 0)
            break;
        way->start = 0;
        way->end = count;
        way->ended = count == 0;
        if (way->ended && !self->failed)
            pass_on_end(self, !source);
        else if (source == PLAIN && self->abandoned && !self->loop->stopping)
            uv_timer_start(&self->timer, end_tunnel, self->timeout_ms, 0);
    }
    free(way->bytes);
    way->bytes = NULL;
}

static void pump(uv_poll_t *poll, int error, int events) {
    tunnel *self = poll->data;
    if (poll == &self->polls[PLAIN] && (error || events & UV_DISCONNECT) && !self->abandoned) {
        self->abandoned = true;
        if (!uv_is_active((uv_handle_t *)&self->timer))
            uv_timer_start(&self->timer, end_tunnel, self->timeout_ms, 0);
    }
    if (error) // libuv has stopped it
        self->polled[poll - self->polls] = 0;
    self->failed |= error && poll == &self->polls[OUTER];
    self->awaited[OUTER] = 0;
    self->awaited[PLAIN] = self->abandoned ? 0 : UV_DISCONNECT;
    carry(self, &self->inward, OUTER);
    carry(self, &self->outward, PLAIN);
    if (self->failed || (self->inward.ended && self->outward.ended)) {
        end_tunnel(&self->timer);
        return;
    }
    for (int side = OUTER; side <= PLAIN; side++)
        if (self->polled[side] != self->awaited[side])
            uv_poll_start(&self->polls[side], self->polled[side] = self->awaited[side], pump);
}

static void stop(vw_tenant *tenant) {
    uv_timer_start(&VW_OWNER(tenant, tunnel, tenant)->timer, end_tunnel, LINGER_MS, 0);
}

int vw_tls_tunnel(vw_tls *tls, vw_loop *loop, int outer, double timeout_s) {
    int pair[2];
    tunnel *self = loop->stopping ? NULL : malloc(sizeof *self);
    SSL *ssl = SSL_new((SSL_CTX *)tls);
    if (!self || !ssl || !SSL_set_fd(ssl, outer) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) != 0) {
        SSL_free(ssl);
        free(self);
        close(outer);
        return -1;
    }
    *self = (tunnel){.loop = loop,
                     .tenant.stop = stop,
                     .ssl = ssl,
                     .descriptors = {outer, pair[0]},
                     .timeout_ms = (uint64_t)(timeout_s * 1000),
                     .open_handles = 3};
    // A whole piece of planes fits, so that libwebsockets need not copy what is left of it.
    setsockopt(pair[1], SOL_SOCKET, SO_SNDBUF, &(int){1 << 20}, sizeof(int));
    SSL_set_accept_state(ssl);
    vw_loop_enter(loop, &self->tenant);
    uv_timer_init(&loop->uv, &self->timer);
    self->timer.data = self;
    for (int side = OUTER; side <= PLAIN; side++) {
        uv_poll_init(&loop->uv, &self->polls[side], self->descriptors[side]);
        self->polls[side].data = self;
    }
    pump(&self->polls[OUTER], 0, UV_READABLE);
    return pair[1];
}
