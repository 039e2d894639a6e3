#include "server/panorama/srt.h"

#include "protocol/portable.h"
#include "server/panorama/live.h"

#include <ctype.h>
#include <dlfcn.h>
#include <libavformat/avformat.h>
#include <libavutil/time.h>
#include <netdb.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

enum { POLL_MS = 20, MOST_LATENCY_MS = 5000, MOST_STREAM_ID_BYTES = 512 };
enum { FEWEST_PASSPHRASE_BYTES = 10, MOST_PASSPHRASE_BYTES = 79 };

// The numbers of libsrt 1.5's interface, so that building needs none of its files.
enum {
    SRTO_RCVSYN = 2,
    SRTO_RCVTIMEO = 14,
    SRTO_LATENCY = 23,
    SRTO_PASSPHRASE = 26,
    SRTO_STREAMID = 46,
    SRTO_IPV6ONLY = 54,
};
enum { SRTS_CONNECTING = 4, SRTS_CONNECTED = 5 };
enum { SRT_EASYNCRCV = 6002, SRT_ETIMEOUT = 6003, SRT_LIVE_MAX_PLSIZE = 1456 };

static struct {
    bool ready;
    int (*startup)(void);
    int (*cleanup)(void);
    void (*setloglevel)(int level);
    int (*create_socket)(void);
    int (*setsockflag)(int socket, int option, const void *value, int size);
    int (*bind)(int socket, const struct sockaddr *address, int size);
    int (*listen)(int socket, int backlog);
    int (*accept)(int socket, struct sockaddr *address, int *size);
    int (*connect)(int socket, const struct sockaddr *address, int size);
    int (*getsockstate)(int socket);
    int (*recvmsg)(int socket, char *bytes, int room);
    int (*close)(int socket);
    int (*getlasterror)(int *system_error);
    const char *(*getlasterror_str)(void);
    int (*getrejectreason)(int socket);
    const char *(*rejectreason_str)(int reason);
} libsrt;

struct vw_srt {
    int socket;
    AVIOInterruptCB interrupt;
    // libsrt hands over only whole messages, and FFmpeg may ask for less.
    char message[SRT_LIVE_MAX_PLSIZE];
    int size, taken;
};

typedef struct srt_options {
    bool listens;
    int latency_ms;                     // negative for libsrt's default
    const char *passphrase, *stream_id; // NULL, or in `query`
    char query[VW_LIVE_URL_SIZE];
} srt_options;

static void load_library(void) {
    void *library = dlopen("libsrt.so.1.5", RTLD_NOW);
    if (!library)
        library = dlopen("libsrt-gnutls.so.1.5", RTLD_NOW);
#define FIND(name) ((*(void **)&libsrt.name = dlsym(library, "srt_" #name)) != NULL)
    bool found = library && FIND(startup) && FIND(cleanup) && FIND(setloglevel) &&
                 FIND(create_socket) && FIND(setsockflag) && FIND(bind) && FIND(listen) &&
                 FIND(accept) && FIND(connect) && FIND(getsockstate) && FIND(recvmsg) &&
                 FIND(close) && FIND(getlasterror) && FIND(getlasterror_str) &&
                 FIND(getrejectreason) && FIND(rejectreason_str);
#undef FIND
    if (!found)
        return;
    libsrt.setloglevel(LOG_EMERG); // its lines would break the log's JSON, and show addresses
    libsrt.ready = true;
}

// Replaces each %XX by its byte, in place.
static void unescape(char *text) {
    char *end = text;
    for (; *text; text++, end++) {
        *end = *text;
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *end = (char)strtol((char[]){text[1], text[2], 0}, NULL, 16);
            text += 2;
        }
    }
    *end = 0;
}

static vw_status read_option(const char *key, const char *value, srt_options *options) {
    size_t size = strlen(value);
    if (strcmp(key, "mode") == 0) {
        options->listens = strcmp(value, "listener") == 0;
        if (!options->listens && strcmp(value, "caller") != 0)
            return vw_fail(VW_INVALID, "SRT's mode is caller or listener");
    } else if (strcmp(key, "passphrase") == 0) {
        options->passphrase = value;
        if (size < FEWEST_PASSPHRASE_BYTES || size > MOST_PASSPHRASE_BYTES)
            return vw_fail(VW_INVALID, "SRT's passphrase has %d to %d bytes",
                           FEWEST_PASSPHRASE_BYTES, MOST_PASSPHRASE_BYTES);
    } else if (strcmp(key, "streamid") == 0) {
        options->stream_id = value;
        if (size > MOST_STREAM_ID_BYTES)
            return vw_fail(VW_INVALID, "SRT's streamid has at most %d bytes", MOST_STREAM_ID_BYTES);
    } else if (strcmp(key, "latency") == 0) {
        char *end = NULL;
        long latency_ms = strtol(value, &end, 10);
        if (size == 0 || *end || latency_ms < 0 || latency_ms > MOST_LATENCY_MS)
            return vw_fail(VW_INVALID, "SRT's latency is 0 to %d milliseconds", MOST_LATENCY_MS);
        options->latency_ms = (int)latency_ms;
    } else { // ignoring a misspelt passphrase would leave a listener open to all
        return vw_fail(VW_INVALID, "SRT's options are mode, passphrase, streamid and latency");
    }
    return vw_ok();
}

static vw_status read_options(const char *url, srt_options *options) {
    const char *query = strchr(url, '?');
    *options = (srt_options){.latency_ms = -1};
    (void)snprintf(options->query, sizeof options->query, "%s", query ? query + 1 : "");
    char *rest = NULL;
    for (char *key = strtok_r(options->query, "&", &rest); key; key = strtok_r(NULL, "&", &rest)) {
        char *value = key + strcspn(key, "=");
        if (*value)
            *value++ = 0;
        unescape(value);
        VW_TRY(read_option(key, value, options));
    }
    if (options->listens && options->stream_id)
        return vw_fail(VW_INVALID, "SRT's streamid is for a caller, not a listener");
    return vw_ok();
}

static vw_status resolve(const char *url, struct addrinfo **address) {
    char host[NI_MAXHOST];
    char service[NI_MAXSERV];
    int port = 0;
    av_url_split(NULL, 0, NULL, 0, host, sizeof host, &port, NULL, 0, url);
    if (!host[0] || port < 1 || port > UINT16_MAX)
        return vw_fail(VW_INVALID, "an SRT input needs a host and a port");
    (void)snprintf(service, sizeof service, "%d", port);
    int result = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, address);
    return result ? vw_fail(VW_IO, "cannot find the host: %s", gai_strerror(result)) : vw_ok();
}

static vw_status check(int result, const char *doing) {
    return result < 0 ? vw_fail(VW_IO, "cannot %s: %s", doing, libsrt.getlasterror_str()) : vw_ok();
}

static vw_status set_number(const vw_srt *srt, int option, int value) {
    return check(libsrt.setsockflag(srt->socket, option, &value, sizeof value), "set up SRT");
}

static vw_status set_text(const vw_srt *srt, int option, const char *text) {
    if (!text)
        return vw_ok();
    return check(libsrt.setsockflag(srt->socket, option, text, (int)strlen(text)), "set up SRT");
}

static bool is_interrupted(const vw_srt *srt) {
    return srt->interrupt.callback(srt->interrupt.opaque);
}

static vw_status call(const vw_srt *srt, const struct addrinfo *address) {
    VW_TRY(check(libsrt.connect(srt->socket, address->ai_addr, address->ai_addrlen), "connect"));
    while (libsrt.getsockstate(srt->socket) == SRTS_CONNECTING) {
        if (is_interrupted(srt))
            return vw_fail(VW_IO, "cannot connect: there was no answer");
        av_usleep(POLL_MS * 1000);
    }
    if (libsrt.getsockstate(srt->socket) == SRTS_CONNECTED)
        return vw_ok();
    return vw_fail(VW_IO, "cannot connect: %s",
                   libsrt.rejectreason_str(libsrt.getrejectreason(srt->socket)));
}

// The first sender's socket replaces the listening one.
static vw_status await_call(vw_srt *srt, const struct addrinfo *address) {
    if (address->ai_family == AF_INET6) // libsrt wants to be told whether [::] includes IPv4
        VW_TRY(set_number(srt, SRTO_IPV6ONLY, false));
    VW_TRY(check(libsrt.bind(srt->socket, address->ai_addr, address->ai_addrlen), "listen"));
    VW_TRY(check(libsrt.listen(srt->socket, 1), "listen"));
    int sender = -1;
    while ((sender = libsrt.accept(srt->socket, NULL, NULL)) < 0) {
        if (libsrt.getlasterror(NULL) != SRT_EASYNCRCV)
            return check(sender, "accept a sender");
        if (is_interrupted(srt))
            return vw_fail(VW_IO, "no sender has called");
        av_usleep(POLL_MS * 1000);
    }
    libsrt.close(srt->socket);
    srt->socket = sender;
    return vw_ok();
}

static vw_status start(vw_srt *srt, const srt_options *options, const struct addrinfo *address) {
    srt->socket = libsrt.create_socket();
    VW_TRY(check(srt->socket, "set up SRT"));
    VW_TRY(set_text(srt, SRTO_PASSPHRASE, options->passphrase));
    VW_TRY(set_text(srt, SRTO_STREAMID, options->stream_id));
    if (options->latency_ms >= 0)
        VW_TRY(set_number(srt, SRTO_LATENCY, options->latency_ms));
    // Connecting does not block, and reading only briefly, so that both can be interrupted.
    VW_TRY(set_number(srt, SRTO_RCVSYN, false));
    VW_TRY(options->listens ? await_call(srt, address) : call(srt, address));
    VW_TRY(set_number(srt, SRTO_RCVSYN, true));
    return set_number(srt, SRTO_RCVTIMEO, POLL_MS);
}

vw_status vw_srt_open(const char *url, AVIOInterruptCB interrupt, vw_srt **opened) {
    srt_options options;
    VW_TRY(read_options(url, &options));
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (!libsrt.ready)
        return vw_fail(VW_UNSUPPORTED, "SRT needs libsrt 1.5: install it (libsrt1.5-openssl on "
                                       "Debian and Ubuntu) and restart the server");
    vw_srt *srt = malloc(sizeof *srt);
    if (!srt)
        return vw_no_memory();
    // libsrt counts its users, and ends its threads after the last.
    (void)libsrt.startup();
    *srt = (vw_srt){.socket = -1, .interrupt = interrupt};
    struct addrinfo *address = NULL;
    vw_status status = resolve(url, &address);
    if (address) {
        status = start(srt, &options, address);
        freeaddrinfo(address);
    }
    if (VW_FAILED(status))
        vw_srt_close(srt);
    else
        *opened = srt;
    return status;
}

void vw_srt_close(vw_srt *srt) {
    if (srt && srt->socket >= 0)
        libsrt.close(srt->socket);
    if (srt)
        libsrt.cleanup();
    free(srt);
}

int vw_srt_read(void *opaque, uint8_t *bytes, int room) {
    vw_srt *srt = opaque;
    while (srt->taken == srt->size) {
        if (is_interrupted(srt))
            return AVERROR_EXIT;
        int size = libsrt.recvmsg(srt->socket, srt->message, sizeof srt->message);
        if (size > 0) {
            srt->size = size;
            srt->taken = 0;
        } else if (size == 0 || libsrt.getlasterror(NULL) != SRT_ETIMEOUT) {
            return AVERROR(ECONNRESET);
        }
    }
    int count = VW_MIN(room, srt->size - srt->taken);
    memcpy(bytes, srt->message + srt->taken, count);
    srt->taken += count;
    return count;
}
