/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ring of launches and its hash chains. */
#include <stdlib.h>

#include "launch/ledger.h"
#include "unit.h"

#define KEYS 12
#define ADDITIONS 300

static void add(struct pg_ledger *ledger, uint64_t launch, uint64_t job, uint8_t flags)
{
    pg_ledger_add(ledger, &(struct pg_ledger_entry){{launch, job}, .flags = flags});
}

TEST(a_full_ring_forgets_its_oldest_entry_and_no_other)
{
    struct pg_ledger *ledger = pg_ledger_create(4);
    assert_int_equal(pg_ledger_first(ledger), pg_ledger_end(ledger));
    for (uint64_t launch = 1; launch <= 5; launch++)
        add(ledger, launch, launch, PG_HEARD_GRANTED);
    assert_int_equal(pg_ledger_first(ledger), 2);
    assert_int_equal(pg_ledger_end(ledger), 6);
    for (uint64_t launch = 1; launch <= 5; launch++) {
        assert_int_equal(pg_ledger_find(ledger, launch) != NULL, launch > 1);
        assert_int_equal(pg_ledger_start(ledger, PG_KEY_OF_JOB, launch, 0) != NULL, launch > 1);
    }
    free(ledger);
}

TEST(a_refusal_gives_back_a_grant_but_not_a_start)
{
    struct pg_ledger *ledger = pg_ledger_create(8);
    add(ledger, 1, 10, PG_HEARD_GRANTED);
    add(ledger, 1, 0, PG_HEARD_GRANTED | PG_HEARD_REFUSED);
    add(ledger, 2, 20, PG_HEARD_STARTED);
    add(ledger, 2, 0, PG_HEARD_STARTED | PG_HEARD_REFUSED);
    assert_null(pg_ledger_start(ledger, PG_KEY_OF_JOB, 10, 0));
    assert_non_null(pg_ledger_start(ledger, PG_KEY_OF_JOB, 20, 0));
    free(ledger);
}

/* Every entry ever added, of which the last `capacity` are searched one by one. */
struct model {
    struct pg_ledger_entry entries[ADDITIONS];
    size_t first, end;
};

static const struct pg_ledger_entry *model_find(const struct model *model, uint64_t launch)
{
    for (size_t at = model->end; at-- > model->first;)
        if (model->entries[at].keys[PG_KEY_OF_LAUNCH] == launch)
            return &model->entries[at];
    return NULL;
}

static const struct pg_ledger_entry *model_start(const struct model *model, enum pg_launch_key kind,
                                                 uint64_t key, uint64_t except)
{
    for (size_t at = model->end; key && at-- > model->first;) {
        uint64_t launch = model->entries[at].keys[PG_KEY_OF_LAUNCH];
        const struct pg_ledger_entry *latest = model_find(model, launch);
        bool is_refused = latest->flags == PG_HEARD_REFUSED ||
                          latest->flags == (PG_HEARD_GRANTED | PG_HEARD_REFUSED);
        if (model->entries[at].keys[kind] == key && launch != except && !is_refused)
            return latest;
    }
    return NULL;
}

/* Each entry has a job_id of its own. */
static uint32_t id_of(const struct pg_ledger_entry *entry)
{
    return entry ? entry->job_id : 0;
}

static void compare(const struct pg_ledger *ledger, const struct model *model)
{
    for (uint64_t key = 0; key <= KEYS; key++) {
        uint64_t except = random_below(KEYS);
        assert_int_equal(id_of(pg_ledger_find(ledger, key)), id_of(model_find(model, key)));
        for (enum pg_launch_key kind = PG_KEY_OF_JOB; kind < PG_LAUNCH_KEYS; kind++)
            assert_int_equal(id_of(pg_ledger_start(ledger, kind, key, except)),
                             id_of(model_start(model, kind, key, except)));
    }
    for (size_t at = model->first; at < model->end; at++)
        assert_int_equal(id_of(pg_ledger_at(ledger, at + 1)), id_of(&model->entries[at]));
}

TEST(rings_of_any_size_with_colliding_keys_agree_with_a_plain_list)
{
    for (size_t capacity = 1; capacity <= 2 * KEYS; capacity++) {
        struct pg_ledger *ledger = pg_ledger_create(capacity);
        struct model *model = PG_NEW(pool, struct model);
        while (model->end < ADDITIONS) {
            struct pg_ledger_entry *entry = &model->entries[model->end++];
            entry->job_id = (uint32_t)model->end;
            entry->flags = (uint8_t)(1 + random_below(15));
            for (size_t kind = 0; kind < PG_LAUNCH_KEYS; kind++)
                entry->keys[kind] = random_below(KEYS) + (kind == PG_KEY_OF_LAUNCH);
            model->first += model->end > capacity;
            pg_ledger_add(ledger, entry);
            compare(ledger, model);
        }
        free(ledger);
    }
}

RUN(CASE(a_full_ring_forgets_its_oldest_entry_and_no_other),
    CASE(a_refusal_gives_back_a_grant_but_not_a_start),
    CASE(rings_of_any_size_with_colliding_keys_agree_with_a_plain_list))
