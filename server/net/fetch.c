#include "server/net/fetch.h"

#include "server/net/tls.h"

#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>

enum { TIMEOUT_S = 5, MAX_ANSWER_BYTES = 1 << 20 };

typedef struct place {
    int secure;
    char *host, *port, *path;
    SSL_CTX *tls;
} place;

static void forget(place *where) {
    OPENSSL_free(where->host);
    OPENSSL_free(where->port);
    OPENSSL_free(where->path);
    SSL_CTX_free(where->tls);
}

static vw_status locate(const char *url, place *where) {
    *where = (place){0};
    if (!OSSL_HTTP_parse_url(url, &where->secure, NULL, &where->host, &where->port, NULL,
                             &where->path, NULL, NULL))
        return vw_fail(VW_INVALID, "\"%.150s\" is not a URL", url);
    if (!where->secure && strcmp(where->host, "localhost") != 0 &&
        strcmp(where->host, "127.0.0.1") != 0)
        return vw_fail(VW_INVALID, "\"%.150s\" must start with https://", url);
    return vw_ok();
}

vw_status vw_check_url(const char *url) {
    place where;
    vw_status status = locate(url, &where);
    forget(&where);
    return status;
}

static BIO *add_tls(BIO *plain, void *context, int connecting, int secure) {
    place *where = context;
    if (!connecting || !secure)
        return plain;
    where->tls = SSL_CTX_new(TLS_client_method());
    if (!where->tls)
        return NULL;
    SSL_CTX_set_verify(where->tls, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_options(where->tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_default_verify_paths(where->tls);
    SSL_CTX_load_verify_dir(where->tls, "/etc/ssl/certs"); // a packaged OpenSSL looks elsewhere
    BIO *layer = BIO_new_ssl(where->tls, 1);
    SSL *ssl = NULL;
    if (layer && BIO_get_ssl(layer, &ssl) && SSL_set_tlsext_host_name(ssl, where->host) &&
        SSL_set1_host(ssl, where->host))
        return BIO_push(layer, plain);
    BIO_free(layer);
    return NULL;
}

typedef struct reading {
    BIO *body;
    time_t deadline;
    size_t size;
} reading;

static size_t read_body(void *bytes, size_t room, void *context) {
    reading *self = context;
    int count = 0;
    while ((count = BIO_read(self->body, bytes, (int)room)) <= 0)
        if (!BIO_should_retry(self->body) || BIO_wait(self->body, self->deadline, 10) <= 0)
            return 0;
    self->size += count;
    return self->size > MAX_ANSWER_BYTES ? (size_t)-1 : (size_t)count;
}

static vw_status transfer(place *where, BIO *form, const STACK_OF(CONF_VALUE) * headers,
                          json_t **object) {
    reading answer = {.deadline = time(NULL) + TIMEOUT_S};
    answer.body = OSSL_HTTP_transfer(NULL, where->host, where->port, where->path, where->secure, "",
                                     NULL, NULL, NULL, add_tls, where, 0, headers,
                                     form ? "application/x-www-form-urlencoded" : NULL, form, NULL,
                                     0, MAX_ANSWER_BYTES, TIMEOUT_S, 0);
    if (!answer.body)
        return vw_tls_failure(VW_IO, where->host);
    *object = json_load_callback(read_body, &answer, JSON_DISABLE_EOF_CHECK, NULL);
    BIO_free_all(answer.body);
    if (json_is_object(*object))
        return vw_ok();
    json_decref(*object);
    *object = NULL;
    return vw_fail(VW_IO, "%s: the answer is not a JSON object", where->host);
}

vw_status vw_fetch_json(const char *url, const char *form, const char *authorization,
                        json_t **object) {
    place where;
    STACK_OF(CONF_VALUE) *headers = NULL;
    ERR_clear_error();
    BIO *body = form ? BIO_new_mem_buf(form, -1) : NULL;
    vw_status status = locate(url, &where);
    if ((form && !body) ||
        (authorization && !X509V3_add_value("Authorization", authorization, &headers)))
        status = vw_no_memory();
    if (!VW_FAILED(status))
        status = transfer(&where, body, headers, object);
    sk_CONF_VALUE_pop_free(headers, X509V3_conf_free);
    BIO_free(body);
    forget(&where);
    return status;
}
