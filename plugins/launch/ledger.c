/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/ledger.h"

#include <stdlib.h>

/* A slot is also the head of a hash chain for each kind of key. Chains hold entries' numbers. */
struct slot {
    struct pg_ledger_entry entry;
    uint64_t older[PG_LAUNCH_KEYS];  /* the next on this entry's chain */
    uint64_t newest[PG_LAUNCH_KEYS]; /* the first on the chain of keys that select this slot */
};

struct pg_ledger {
    size_t capacity;
    uint64_t added;
    struct slot slots[];
};

struct pg_ledger *pg_ledger_create(size_t capacity)
{
    struct pg_ledger *ledger = calloc(1, sizeof *ledger + capacity * sizeof(struct slot));
    if (ledger)
        ledger->capacity = capacity;
    return ledger;
}

void pg_ledger_add(struct pg_ledger *ledger, const struct pg_ledger_entry *entry)
{
    struct slot *slot = &ledger->slots[++ledger->added % ledger->capacity];
    slot->entry = *entry;
    for (size_t kind = 0; kind < PG_LAUNCH_KEYS; kind++) {
        uint64_t *newest = &ledger->slots[entry->keys[kind] % ledger->capacity].newest[kind];
        slot->older[kind] = *newest;
        if (entry->keys[kind])
            *newest = ledger->added;
    }
}

uint64_t pg_ledger_first(const struct pg_ledger *ledger)
{
    return ledger->added < ledger->capacity ? 1 : ledger->added - ledger->capacity + 1;
}

uint64_t pg_ledger_end(const struct pg_ledger *ledger)
{
    return ledger->added + 1;
}

const struct pg_ledger_entry *pg_ledger_at(const struct pg_ledger *ledger, uint64_t number)
{
    return &ledger->slots[number % ledger->capacity].entry;
}

/* The next slot with this key: after `from`, or the newest if that is NULL. */
static const struct slot *next(const struct pg_ledger *ledger, enum pg_launch_key kind,
                               uint64_t key, const struct slot *from)
{
    uint64_t number = from ? from->older[kind] : ledger->slots[key % ledger->capacity].newest[kind];
    while (key && number >= pg_ledger_first(ledger)) {
        const struct slot *slot = &ledger->slots[number % ledger->capacity];
        if (slot->entry.keys[kind] == key)
            return slot;
        number = slot->older[kind];
    }
    return NULL;
}

const struct pg_ledger_entry *pg_ledger_find(const struct pg_ledger *ledger, uint64_t launch)
{
    const struct slot *slot = next(ledger, PG_KEY_OF_LAUNCH, launch, NULL);
    return slot ? &slot->entry : NULL;
}

static bool has_started(const struct pg_ledger_entry *entry)
{
    return entry->flags == PG_HEARD_GRANTED || entry->flags & (PG_HEARD_STARTED | PG_HEARD_ENDED);
}

const struct pg_ledger_entry *pg_ledger_start(const struct pg_ledger *ledger,
                                              enum pg_launch_key kind, uint64_t key,
                                              uint64_t except)
{
    for (const struct slot *slot = NULL; (slot = next(ledger, kind, key, slot));) {
        uint64_t launch = slot->entry.keys[PG_KEY_OF_LAUNCH];
        const struct pg_ledger_entry *latest = pg_ledger_find(ledger, launch);
        if (launch != except && latest && has_started(latest))
            return latest;
    }
    return NULL;
}
