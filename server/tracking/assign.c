#include "server/tracking/assign.h"

#include <math.h>
#include <stdbool.h>

// A pair costs its two prices less its gain. That is never below 0, and it is 0 for those matched.
typedef struct matching {
    const float *gains;
    int columns;
    int *column_of;
    int row_of[VW_MAX_ASSIGNED];
    double row_prices[VW_MAX_ASSIGNED], column_prices[VW_MAX_ASSIGNED];
} matching;

// Finds the cheapest way to fit in one more row, by Dijkstra's method. The way ends at a free
// column, or at a row that gives its column up.
static void add_row(matching *m, int first) {
    double distances[VW_MAX_ASSIGNED], reached = 0, giving_up = INFINITY;
    int reached_from[VW_MAX_ASSIGNED], settled[VW_MAX_ASSIGNED], count = 0, loser = first,
                                                                 column = -1;
    bool is_settled[VW_MAX_ASSIGNED];
    for (int j = 0; j < m->columns; j++) {
        distances[j] = INFINITY;
        is_settled[j] = false;
        reached_from[j] = first;
    }
    for (int row = first; row >= 0; row = column < 0 ? -1 : m->row_of[column]) {
        double base = reached + m->row_prices[row];
        if (base < giving_up) {
            giving_up = base;
            loser = row;
        }
        reached = giving_up;
        column = -1;
        for (int j = 0; j < m->columns; j++) {
            if (is_settled[j])
                continue;
            double gain = m->gains[row * m->columns + j],
                   through = base + m->column_prices[j] - gain;
            if (gain > 0 && through < distances[j]) {
                distances[j] = through;
                reached_from[j] = row;
            }
            if (distances[j] < reached) {
                reached = distances[j];
                column = j;
            }
        }
        if (column >= 0) {
            is_settled[column] = true;
            settled[count++] = column;
        }
    }
    m->row_prices[first] -= reached;
    for (int i = 0; i < count; i++) {
        int j = settled[i];
        m->column_prices[j] += reached - distances[j];
        if (m->row_of[j] >= 0)
            m->row_prices[m->row_of[j]] -= reached - distances[j];
    }
    if (column < 0) {
        column = m->column_of[loser];
        m->column_of[loser] = -1;
    }
    while (column >= 0) {
        int row = reached_from[column], before = m->column_of[row];
        m->row_of[column] = row;
        m->column_of[row] = column;
        column = before;
    }
}

void vw_assign(const float *gains, int rows, int columns, int *column_of) {
    matching m;
    m.gains = gains;
    m.columns = columns;
    m.column_of = column_of;
    for (int j = 0; j < columns; j++) {
        m.row_of[j] = -1;
        m.column_prices[j] = 0;
    }
    for (int row = 0; row < rows; row++) {
        column_of[row] = -1;
        m.row_prices[row] = 0;
        add_row(&m, row);
    }
}
