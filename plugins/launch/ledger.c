/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/ledger.h"

#include <stdlib.h>
#include <string.h>

/* An entry is on a list for each of its keys, on its user's, and on that of all entries. */
enum {
    OF_USER = PG_LAUNCH_KEYS,
    OF_ALL,
    LISTS
};
#define KEY_OF_ALL 1

/* Slots count from 1. A list is a circle through its head, for which 0 stands. */
struct link {
    uint32_t older, newer;
};

struct slot {
    struct pg_ledger_entry entry;
    struct link links[LISTS];
};

/* These are used in no order. They are apart from the slots, which thus stay untouched till used.
 */
struct bucket {
    struct link heads[LISTS]; /* for the keys that select this bucket */
    uint32_t held;            /* the length of the user's list */
    uint32_t numbered;        /* the slot of the last entry whose number selects this bucket */
};

struct pg_ledger {
    size_t capacity;
    uint64_t added;
    struct bucket *hog; /* of the last user who had more than half of the room */
    uint32_t walked;    /* the slot that the walk has come to */
    struct bucket *buckets;
    struct slot slots[];
};

struct pg_ledger *pg_ledger_create(size_t capacity)
{
    size_t slots = 2 * capacity + 1;
    struct pg_ledger *ledger =
        calloc(1, sizeof *ledger + slots * sizeof(struct slot) + capacity * sizeof(struct bucket));
    if (ledger) {
        ledger->capacity = capacity;
        ledger->hog = ledger->buckets = (struct bucket *)&ledger->slots[slots];
    }
    return ledger;
}

static struct bucket *bucket_of(const struct pg_ledger *ledger, uint64_t key)
{
    return &ledger->buckets[key % ledger->capacity];
}

static struct link *link_at(struct pg_ledger *ledger, struct link *head, size_t list, uint32_t at)
{
    return at ? &ledger->slots[at].links[list] : head;
}

/* Puts a slot at the new end of each of its lists, or takes it off them. */
static void relink(struct pg_ledger *ledger, uint32_t at, bool joins)
{
    struct slot *slot = &ledger->slots[at];
    uint64_t keys[LISTS] = {[OF_USER] = slot->entry.user_id, [OF_ALL] = KEY_OF_ALL};
    memcpy(keys, slot->entry.keys, sizeof slot->entry.keys);
    for (size_t list = 0; list < LISTS; list++) {
        if (list < PG_LAUNCH_KEYS && !keys[list])
            continue;
        struct link *head = &bucket_of(ledger, keys[list])->heads[list];
        struct link *link = &slot->links[list];
        if (joins)
            *link = (struct link){.older = head->older};
        link_at(ledger, head, list, link->older)->newer = joins ? at : link->newer;
        link_at(ledger, head, list, link->newer)->older = joins ? at : link->older;
    }
}

/* Returns the slot that has become free. */
static uint32_t forget_one(struct pg_ledger *ledger)
{
    uint32_t at = ledger->hog->held > ledger->capacity
                      ? ledger->hog->heads[OF_USER].newer
                      : bucket_of(ledger, KEY_OF_ALL)->heads[OF_ALL].newer;
    relink(ledger, at, false);
    bucket_of(ledger, ledger->slots[at].entry.user_id)->held--;
    if (ledger->walked == at)
        ledger->walked = ledger->slots[at].links[OF_ALL].older;
    return at;
}

void pg_ledger_add(struct pg_ledger *ledger, const struct pg_ledger_entry *entry)
{
    struct bucket *user = bucket_of(ledger, entry->user_id);
    if (++user->held > ledger->capacity)
        ledger->hog = user;
    uint32_t at =
        ++ledger->added <= 2 * ledger->capacity ? (uint32_t)ledger->added : forget_one(ledger);
    ledger->slots[at].entry = *entry;
    bucket_of(ledger, ledger->added)->numbered = at;
    relink(ledger, at, true);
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
    return &ledger->slots[bucket_of(ledger, number)->numbered].entry;
}

void pg_ledger_rewind(struct pg_ledger *ledger)
{
    ledger->walked = 0;
}

const struct pg_ledger_entry *pg_ledger_walk(struct pg_ledger *ledger)
{
    struct link *head = &bucket_of(ledger, KEY_OF_ALL)->heads[OF_ALL];
    uint32_t at = link_at(ledger, head, OF_ALL, ledger->walked)->newer;
    if (!at)
        return NULL;
    ledger->walked = at;
    return &ledger->slots[at].entry;
}

/* The next slot with this key: after `from`, or the newest if that is NULL. */
static const struct slot *next(const struct pg_ledger *ledger, enum pg_launch_key kind,
                               uint64_t key, const struct slot *from)
{
    uint32_t at = from ? from->links[kind].older : bucket_of(ledger, key)->heads[kind].older;
    for (; key && at; at = ledger->slots[at].links[kind].older)
        if (ledger->slots[at].entry.keys[kind] == key)
            return &ledger->slots[at];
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
