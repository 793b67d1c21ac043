/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the ledger finds, and what it forgets. */
#include <stdlib.h>
#include <string.h>

#include "launch/ledger.h"
#include "unit.h"

#define KEYS 12
#define USERS 3
#define ADDITIONS 300

static void add(struct pg_ledger *ledger, uint64_t launch, uint64_t job, uint8_t flags)
{
    pg_ledger_add(ledger, &(struct pg_ledger_entry){{launch, job}, .flags = flags});
}

TEST(a_full_ledger_forgets_its_oldest_entry_and_no_other)
{
    struct pg_ledger *ledger = pg_ledger_create(2);
    assert_int_equal(pg_ledger_first(ledger), pg_ledger_end(ledger));
    for (uint64_t launch = 1; launch <= 5; launch++)
        add(ledger, launch, launch, PG_HEARD_GRANTED);
    assert_int_equal(pg_ledger_first(ledger), 4);
    assert_int_equal(pg_ledger_end(ledger), 6);
    for (uint64_t launch = 1; launch <= 5; launch++) {
        assert_int_equal(pg_ledger_find(ledger, launch) != NULL, launch > 1);
        assert_int_equal(pg_ledger_start(ledger, PG_KEY_OF_JOB, launch, 0) != NULL, launch > 1);
    }
    free(ledger);
}

TEST(one_users_flood_leaves_the_others_their_last_half)
{
    struct pg_ledger *ledger = pg_ledger_create(8);
    for (uint64_t launch = 1; launch <= 1000; launch++)
        pg_ledger_add(ledger, &(struct pg_ledger_entry){{launch}, .user_id = launch > 16});
    for (uint64_t launch = 1; launch <= 1000; launch++)
        assert_int_equal(pg_ledger_find(ledger, launch) != NULL,
                         (launch > 8 && launch <= 16) || launch > 992);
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

/* The entries that should be held, oldest first. */
struct model {
    struct pg_ledger_entry entries[ADDITIONS];
    size_t count;
};

static void model_add(struct model *model, size_t capacity, struct pg_ledger_entry entry)
{
    model->entries[model->count++] = entry;
    if (model->count <= 2 * capacity)
        return;
    size_t held[USERS] = {0};
    for (size_t at = 0; at < model->count; at++)
        held[model->entries[at].user_id]++;
    size_t oldest = 0;
    for (size_t at = model->count; at-- > 0;)
        oldest = held[model->entries[at].user_id] > capacity ? at : oldest;
    memmove(&model->entries[oldest], &model->entries[oldest + 1],
            (--model->count - oldest) * sizeof entry);
}

static const struct pg_ledger_entry *model_find(const struct model *model, uint64_t launch)
{
    for (size_t at = model->count; at-- > 0;)
        if (model->entries[at].keys[PG_KEY_OF_LAUNCH] == launch)
            return &model->entries[at];
    return NULL;
}

static const struct pg_ledger_entry *model_start(const struct model *model, enum pg_launch_key kind,
                                                 uint64_t key, uint64_t except)
{
    for (size_t at = model->count; key && at-- > 0;) {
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
    for (uint64_t at = pg_ledger_first(ledger); at < pg_ledger_end(ledger); at++)
        assert_int_equal(id_of(pg_ledger_at(ledger, at)), at);
}

/* Returns where the walk has come to. */
static uint32_t walk_on(struct pg_ledger *ledger, const struct model *model, uint32_t walked)
{
    uint32_t next = 0;
    for (size_t at = model->count; at-- > 0 && model->entries[at].job_id > walked;)
        next = model->entries[at].job_id;
    assert_int_equal(id_of(pg_ledger_walk(ledger)), next);
    if (!next)
        pg_ledger_rewind(ledger);
    return next;
}

TEST(ledgers_of_any_size_with_colliding_keys_agree_with_a_plain_list)
{
    for (size_t capacity = 1; capacity <= 2 * KEYS; capacity++) {
        struct pg_ledger *ledger = pg_ledger_create(capacity);
        struct model *model = PG_NEW(pool, struct model);
        uint32_t walked = 0;
        for (uint32_t number = 1; number <= ADDITIONS; number++) {
            struct pg_ledger_entry entry = {.job_id = number,
                                            .user_id = (uint32_t)(random_below(USERS) % capacity),
                                            .flags = (uint8_t)(1 + random_below(15))};
            for (size_t kind = 0; kind < PG_LAUNCH_KEYS; kind++)
                entry.keys[kind] = random_below(KEYS) + (kind == PG_KEY_OF_LAUNCH);
            model_add(model, capacity, entry);
            pg_ledger_add(ledger, &entry);
            compare(ledger, model);
            for (size_t steps = random_below(4); steps > 0; steps--)
                walked = walk_on(ledger, model, walked);
        }
        free(ledger);
    }
}

RUN(CASE(a_full_ledger_forgets_its_oldest_entry_and_no_other),
    CASE(one_users_flood_leaves_the_others_their_last_half),
    CASE(a_refusal_gives_back_a_grant_but_not_a_start),
    CASE(ledgers_of_any_size_with_colliding_keys_agree_with_a_plain_list))
