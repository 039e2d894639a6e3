#include "server/net/flow.h"

#include "protocol/portable.h"

enum {
    FIRST_WINDOW = 32 << 10,
    LEAST_WINDOW = 4 << 10,
    MOST_WINDOW = 32 << 20,
    PIECES_PER_WINDOW = 8,
    LEAST_PIECE = 2 << 10,
};

static const double QUEUE_S = 0.020;
static const double BURST_GAIN = 1.5;
static const double RATE_PERIOD_S = 0.25;
static const double ROUND_TRIP_LIFE_S = 2;

uint64_t vw_flow_window(const vw_flow *flow) {
    // While the rate grows and nothing queues, it says more about the window than about the link.
    // Doubling each round trip finds the link's rate.
    bool probing =
        flow->delay_s < QUEUE_S / 2 && flow->delivered_s - flow->grown_s < 2 * flow->round_trip_s;
    double span_s = flow->round_trip_s + (probing ? VW_MAX(QUEUE_S, flow->round_trip_s) : QUEUE_S);
    double rate = VW_MAX(flow->rates[0], flow->rates[1]);
    // A busy client acknowledges in bursts, and the link must not run dry between them.
    double spare = VW_MAX(flow->bursts[0], flow->bursts[1]) - rate * span_s;
    // A path that has got longer looks the same. Only emptying it tells its round trip.
    if (spare > 0 && flow->delivered_s - flow->round_trip_measured_s > ROUND_TRIP_LIFE_S)
        return LEAST_WINDOW;
    double window = rate * span_s + (spare > 0 ? spare * BURST_GAIN : 0);
    return (uint64_t)VW_CLAMP(window, flow->delivered < FIRST_WINDOW ? FIRST_WINDOW : LEAST_WINDOW,
                              MOST_WINDOW);
}

size_t vw_flow_piece(const vw_flow *flow) {
    uint64_t piece = vw_flow_window(flow) / PIECES_PER_WINDOW;
    return VW_CLAMP(piece, LEAST_PIECE, VW_MAX_PIECE_BYTES);
}

bool vw_flow_is_full(const vw_flow *flow) {
    return flow->sent - flow->acknowledged == VW_FLOW_MESSAGES;
}

void vw_flow_send(vw_flow *flow, size_t bytes, int tag, double now_s) {
    if (flow->sent == flow->acknowledged)
        flow->delivered_s = flow->delivered_sent_s = now_s;
    flow->messages[flow->sent++ % VW_FLOW_MESSAGES] = (vw_sent){
        .bytes = bytes,
        .tag = tag,
        .sent_s = now_s,
        .delivered = flow->delivered,
        .in_flight = flow->in_flight,
        .delivered_s = flow->delivered_s,
        .delivered_sent_s = flow->delivered_sent_s,
    };
    flow->in_flight += bytes;
}

static void measure_round_trip(vw_flow *flow, const vw_sent *message, double now_s) {
    double took_s = now_s - message->sent_s;
    // A path can get longer. Only a small message with little ahead of it can tell.
    bool stale = now_s - flow->round_trip_measured_s > ROUND_TRIP_LIFE_S &&
                 message->in_flight < LEAST_WINDOW && message->bytes < LEAST_WINDOW;
    if (flow->acknowledged == 1 || took_s < flow->round_trip_s || stale) {
        flow->round_trip_s = took_s;
        flow->round_trip_measured_s = now_s;
    }
    flow->delay_s = took_s - flow->round_trip_s;
}

static void measure_rate(vw_flow *flow, const vw_sent *message, double now_s) {
    if (now_s - flow->rates_since_s > VW_MAX(RATE_PERIOD_S, 4 * flow->round_trip_s)) {
        flow->rates[1] = flow->rates[0];
        flow->rates[0] = 0;
        flow->bursts[1] = flow->bursts[0];
        flow->bursts[0] = 0;
        flow->rates_since_s = now_s;
    }
    // Acknowledgements that come in a burst would overstate the rate, but data cannot arrive
    // faster than it was sent.
    double span_s =
        VW_MAX(now_s - message->delivered_s, message->sent_s - message->delivered_sent_s);
    double rate = (double)(flow->delivered - message->delivered) / VW_MAX(span_s, 1e-6);
    flow->rates[0] = VW_MAX(flow->rates[0], rate);
    if (rate > 1.25 * flow->grown_to) {
        flow->grown_to = rate;
        flow->grown_s = now_s;
    }
    flow->grown_to = VW_MIN(flow->grown_to, VW_MAX(flow->rates[0], flow->rates[1]));
}

// A burst is a run of acknowledgements that come much faster than the link could deliver.
static void measure_burst(vw_flow *flow, const vw_sent *message, double now_s) {
    double deliverable = VW_MAX(flow->rates[0], flow->rates[1]) * (now_s - flow->delivered_s);
    bool hurried = 4 * deliverable < (double)message->bytes;
    flow->burst = (hurried ? flow->burst : 0) + (double)message->bytes;
    if (hurried)
        flow->bursts[0] = VW_MAX(flow->bursts[0], flow->burst);
}

const vw_sent *vw_flow_acknowledge(vw_flow *flow, double now_s) {
    const vw_sent *message = &flow->messages[flow->acknowledged++ % VW_FLOW_MESSAGES];
    measure_burst(flow, message, now_s);
    flow->in_flight -= message->bytes;
    flow->delivered += message->bytes;
    flow->delivered_s = now_s;
    flow->delivered_sent_s = message->sent_s;
    measure_round_trip(flow, message, now_s);
    measure_rate(flow, message, now_s);
    return message;
}
