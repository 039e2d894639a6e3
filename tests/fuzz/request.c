// An HTTP request, in two reads, and all that is parsed before its token is checked.
// Sources: server/net/request.c server/net/media.c server/api/table.c server/api/origin.c
#include "server/api/origin.h"
#include "server/api/route.h"
#include "server/net/connection.h"
#include "server/net/media.h"
#include "tests/fuzz/fuzz.h"

enum { BODY_BYTES = 64 };

static void feed(llhttp_t *parser, const char *at, const char *end) {
    const vw_request_state *request = &VW_OWNER(parser, vw_connection, parser)->request;
    while (at < end && !request->complete && llhttp_execute(parser, at, end - at) == HPE_PAUSED) {
        at = llhttp_get_error_pos(parser);
        llhttp_resume(parser);
    }
}

static void interpret(vw_exchange *exchange) {
    vw_visit visit = {.exchange = exchange};
    char methods[64] = "";
    vw_find_route(&visit, methods, sizeof methods);
    const char *name = NULL;
    while (vw_http_next_parameter(exchange, &name))
        EXPECT(vw_http_parameter(exchange, name));

    const vw_settings settings = {.hosts = "a.test, b.test:1", .origins = "https://c.test"};
    const char *host = vw_http_header(exchange, "Host");
    if (!VW_FAILED(vw_check_host(&settings, host)))
        (void)vw_check_origin(&settings, host, vw_http_header(exchange, "Origin"));
    (void)vw_http_check_upgrade(exchange);

    vw_wishes wishes;
    vw_parse_accept(vw_http_header(exchange, "Accept"), &wishes);
    for (int i = 1; i < wishes.count; i++)
        EXPECT(wishes.at[i].quality <= wishes.at[i - 1].quality);
    uint64_t start = 0;
    uint64_t end = 0;
    if (vw_parse_range(vw_http_header(exchange, "Range"), 1000, &start, &end))
        EXPECT(start <= end && end <= 1000);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char body[BODY_BYTES];
    vw_connection connection = {.exchange.body = body, .request.body_limit = BODY_BYTES};
    llhttp_init(&connection.parser, HTTP_REQUEST, &vw_parser_settings);
    const char *text = (const char *)bytes;
    feed(&connection.parser, text, text + size / 2);
    feed(&connection.parser, text + size / 2, text + size);
    if (connection.request.head_done)
        interpret(&connection.exchange);
    free(connection.request.head);
    return 0;
}
