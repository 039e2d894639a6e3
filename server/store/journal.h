// The store's journal: the keys of the shelves that changed, in order. It is also the lock that
// writers share. Its first record is random, so that readers can tell one journal from another.
#pragma once

#include "server/store/shelf.h"

// What a journal held when no change was under way.
typedef struct vw_journal {
    int descriptor;
    char generation[VW_KEY_SIZE];
    uint64_t records;
} vw_journal;

// Takes the lock and notes the key before anything changes. Closing `lock` ends the change.
vw_status vw_journal_begin(const char *store, const char *key, int *lock);

// One stat, whose result differs after every change.
uint64_t vw_journal_stamp(const char *store);

// Close the descriptor afterwards.
vw_status vw_journal_open(const char *store, vw_journal *journal);
vw_status vw_journal_key(const vw_journal *journal, uint64_t record, char key[VW_KEY_SIZE]);

// Writes random hexadecimal digits and a NUL.
vw_status vw_random_hex(char *text, size_t digits);
