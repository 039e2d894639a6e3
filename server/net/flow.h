// Flow control for one client, from its acknowledgements.
//
// TCP's buffers, and a proxy's, hide seconds of data. So a sender measures the link's rate and
// round trip itself, and keeps only a round trip and a little more in flight. Times are in seconds
// on any steady clock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VW_FLOW_MESSAGES = 64, VW_MAX_PIECE_BYTES = 1 << 20 };

typedef struct vw_sent {
    size_t bytes;
    int tag; // the sender's
    double sent_s;
    // The flow's state at that moment.
    uint64_t delivered, in_flight;
    double delivered_s, delivered_sent_s;
} vw_sent;

// Starts zeroed.
typedef struct vw_flow {
    uint64_t sent, acknowledged; // messages, which are numbered from 1
    uint64_t in_flight, delivered;
    double delivered_s;      // when the last acknowledgement came
    double delivered_sent_s; // when its message had left
    double round_trip_s, round_trip_measured_s;
    double delay_s;                 // what the last message took beyond the round trip
    double rates[2], rates_since_s; // the highest bytes per second of this period and the last
    double grown_to, grown_s;       // the rate after its last large rise, and when that was
    double burst, bursts[2];        // bytes acknowledged at once: now, and the most of each period
    vw_sent messages[VW_FLOW_MESSAGES];
} vw_flow;

// The bytes to keep in flight, and the size to cut a long transfer into.
uint64_t vw_flow_window(const vw_flow *flow);
size_t vw_flow_piece(const vw_flow *flow);

// A full flow cannot record another message.
bool vw_flow_is_full(const vw_flow *flow);
void vw_flow_send(vw_flow *flow, size_t bytes, int tag, double now_s);

// Acknowledges the oldest message in flight, of which there must be one, and returns it.
const vw_sent *vw_flow_acknowledge(vw_flow *flow, double now_s);
