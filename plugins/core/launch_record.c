/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/launch_record.h"

#include <stdlib.h>

/* A slot is also the head of a hash chain for each kind of key. Chains hold entries' numbers. */
struct slot {
    struct pg_launch_entry entry;
    uint64_t older[PG_LAUNCH_KEYS];  /* the next on this entry's chain */
    uint64_t newest[PG_LAUNCH_KEYS]; /* the first on the chain of keys that select this slot */
};

struct pg_launch_record {
    size_t capacity;
    uint64_t added;
    struct slot slots[];
};

struct pg_launch_record *pg_launch_record_create(size_t capacity)
{
    struct pg_launch_record *record = calloc(1, sizeof *record + capacity * sizeof(struct slot));
    if (record)
        record->capacity = capacity;
    return record;
}

void pg_launch_record_add(struct pg_launch_record *record, const struct pg_launch_entry *entry)
{
    struct slot *slot = &record->slots[++record->added % record->capacity];
    slot->entry = *entry;
    for (size_t kind = 0; kind < PG_LAUNCH_KEYS; kind++) {
        uint64_t *newest = &record->slots[entry->keys[kind] % record->capacity].newest[kind];
        slot->older[kind] = *newest;
        if (entry->keys[kind])
            *newest = record->added;
    }
}

uint64_t pg_launch_record_first(const struct pg_launch_record *record)
{
    return record->added < record->capacity ? 1 : record->added - record->capacity + 1;
}

uint64_t pg_launch_record_end(const struct pg_launch_record *record)
{
    return record->added + 1;
}

const struct pg_launch_entry *pg_launch_record_at(const struct pg_launch_record *record,
                                                  uint64_t number)
{
    return &record->slots[number % record->capacity].entry;
}

/* The next slot with this key: after `from`, or the newest if that is NULL. */
static const struct slot *next(const struct pg_launch_record *record, enum pg_launch_key kind,
                               uint64_t key, const struct slot *from)
{
    uint64_t number = from ? from->older[kind] : record->slots[key % record->capacity].newest[kind];
    while (key && number >= pg_launch_record_first(record)) {
        const struct slot *slot = &record->slots[number % record->capacity];
        if (slot->entry.keys[kind] == key)
            return slot;
        number = slot->older[kind];
    }
    return NULL;
}

const struct pg_launch_entry *pg_launch_record_find(const struct pg_launch_record *record,
                                                    uint64_t launch)
{
    const struct slot *slot = next(record, PG_KEY_OF_LAUNCH, launch, NULL);
    return slot ? &slot->entry : NULL;
}

static bool has_started(const struct pg_launch_entry *entry)
{
    return entry->flags == PG_HEARD_GRANTED || entry->flags & (PG_HEARD_STARTED | PG_HEARD_ENDED);
}

const struct pg_launch_entry *pg_launch_record_start(const struct pg_launch_record *record,
                                                     enum pg_launch_key kind, uint64_t key,
                                                     uint64_t except)
{
    for (const struct slot *slot = NULL; (slot = next(record, kind, key, slot));) {
        uint64_t launch = slot->entry.keys[PG_KEY_OF_LAUNCH];
        const struct pg_launch_entry *latest = pg_launch_record_find(record, launch);
        if (launch != except && latest && has_started(latest))
            return latest;
    }
    return NULL;
}
