/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/account_lookup.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/text.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/thread.h"

struct account {
    bool is_group;
    const char *name;
    bool found;
    pg_ids ids, member_ids;
};
typedef PG_LIST(struct account) accounts;

struct pg_account_lookup {
    struct pg_pool pool;
    accounts accounts;
    bool out_of_memory;
    atomic_bool ended;
    atomic_uint holders; /* the caller, and the thread while it runs */
};

static struct account *find(accounts list, bool is_group, const char *name)
{
    PG_EACH (account, list)
        if (account->is_group == is_group && pg_equal(account->name, name))
            return account;
    return NULL;
}

static const struct account *find_asked(const struct pg_account_lookup *lookup, bool is_group,
                                        const char *name)
{
    return lookup ? find(lookup->accounts, is_group, name) : NULL;
}

static void add_names(struct pg_pool *pool, accounts *list, bool is_group, pg_strings names)
{
    PG_EACH (name, names)
        if (!find(*list, is_group, *name))
            PG_PUSH(pool, list, (struct account){is_group, .name = pg_copy(pool, *name)});
}

/* None with Mode=off: the off switch must work while the name service does not. */
static accounts accounts_of(struct pg_pool *pool, const struct pg_config *config)
{
    accounts list = {0};
    if (!config || config->mode == PG_MODE_OFF)
        return list;
    PG_EACH (profile, config->profiles) {
        add_names(pool, &list, false, profile->match_user);
        add_names(pool, &list, true, profile->match_group);
    }
    return list;
}

static const char *describe(struct pg_pool *pool, const struct account *account)
{
    return pg_concat(pool, account->is_group ? "group " : "user ", account->name);
}

static void add_ids(struct pg_pool *pool, pg_ids *ids, pg_ids more)
{
    PG_EACH (id, more)
        PG_PUSH(pool, ids, *id);
}

static void ask_name_service(struct pg_pool *pool, void *context)
{
    struct pg_account_lookup *lookup = context;
    PG_EACH (account, lookup->accounts)
        account->found = account->is_group ? pg_group_add_ids(pool, account->name, &account->ids,
                                                              &account->member_ids)
                                           : pg_user_add_id(pool, account->name, &account->ids);
}

static void *run_thread(void *context)
{
    struct pg_account_lookup *lookup = context;
    lookup->out_of_memory = !pg_pool_try(&lookup->pool, ask_name_service, lookup);
    lookup->ended = true;
    pg_account_lookup_destroy(lookup);
    return NULL;
}

/* The arguments of the functions that allocate in a look-up's own pool. */
struct task {
    struct pg_account_lookup *lookup;
    const struct pg_config *config;
    const struct pg_account_lookup *earlier;
    pg_pairs saved;
};

static void list_accounts(struct pg_pool *pool, void *context)
{
    const struct task *task = context;
    task->lookup->accounts = accounts_of(pool, task->config);
}

struct pg_account_lookup *pg_account_lookup_start(const struct pg_config *config)
{
    struct pg_account_lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return NULL;
    if (pg_pool_try(&lookup->pool, list_accounts, &(struct task){lookup, .config = config})) {
        pthread_t thread;
        lookup->ended = !lookup->accounts.count;
        lookup->holders = lookup->ended ? 1 : 2;
        if (lookup->ended)
            return lookup;
        if (pg_thread_start(&thread, run_thread, lookup)) {
            pthread_detach(thread);
            return lookup;
        }
    }
    pg_pool_clear(&lookup->pool);
    free(lookup);
    return NULL;
}

bool pg_account_lookup_wait(struct pg_account_lookup *lookup, pg_millis longest)
{
    pg_deadline deadline = pg_deadline_in(longest);
    while (!lookup->ended && pg_deadline_pause(deadline, 1))
        continue;
    return lookup->ended;
}

void pg_account_lookup_destroy(struct pg_account_lookup *lookup)
{
    if (lookup && --lookup->holders == 0) {
        pg_pool_clear(&lookup->pool);
        free(lookup);
    }
}

static void inherit(struct pg_pool *pool, void *context)
{
    const struct task *task = context;
    accounts *own = &task->lookup->accounts;
    accounts needed = accounts_of(pool, task->config);
    PG_EACH (account, needed) {
        const struct account *earlier = find_asked(task->earlier, account->is_group, account->name);
        struct account *latest = find(*own, account->is_group, account->name);
        if (!earlier || (latest && latest->found))
            continue;
        add_ids(pool, &account->ids, earlier->ids);
        add_ids(pool, &account->member_ids, earlier->member_ids);
        account->found = !latest && earlier->found;
        if (latest)
            *latest = *account;
        else
            PG_PUSH(pool, own, *account);
    }
}

bool pg_account_lookup_inherit(struct pg_account_lookup *lookup,
                               const struct pg_account_lookup *earlier,
                               const struct pg_config *in_force)
{
    return !lookup->out_of_memory &&
           pg_pool_try(&lookup->pool, inherit,
                       &(struct task){lookup, in_force, .earlier = earlier});
}

/* These keys are stored. An account's ids follow its name. */
void pg_account_lookup_encode(struct pg_pool *pool, pg_pairs *pairs,
                              const struct pg_account_lookup *lookup)
{
    for (size_t i = 0; lookup && i < lookup->accounts.count; i++) {
        const struct account *account = &lookup->accounts.items[i];
        if (account->ids.count)
            pg_pairs_add(pool, pairs, account->is_group ? "group" : "user", account->name);
        PG_EACH (id, account->ids)
            pg_pairs_add_number(pool, pairs, "id", *id);
        PG_EACH (id, account->member_ids)
            pg_pairs_add_number(pool, pairs, "member", *id);
    }
}

static void decode(struct pg_pool *pool, void *context)
{
    const struct task *task = context;
    accounts *list = &task->lookup->accounts;
    PG_EACH (pair, task->saved) {
        struct account *last = list->count ? &list->items[list->count - 1] : NULL;
        bool is_group = pg_equal(pair->key, "group");
        uint64_t id;
        if (pair->value && (is_group || pg_equal(pair->key, "user")))
            PG_PUSH(pool, list,
                    (struct account){is_group, pg_copy(pool, pair->value), .found = true});
        else if (last && pair->value && pg_parse_number(pair->value, UINT32_MAX, &id))
            PG_PUSH(pool, pg_equal(pair->key, "id") ? &last->ids : &last->member_ids, (uint32_t)id);
    }
}

struct pg_account_lookup *pg_account_lookup_restore(pg_pairs pairs)
{
    struct pg_account_lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return NULL;
    lookup->ended = true;
    lookup->holders = 1;
    if (pg_pool_try(&lookup->pool, decode, &(struct task){lookup, .saved = pairs}))
        return lookup;
    pg_account_lookup_destroy(lookup);
    return NULL;
}

pg_strings pg_account_lookup_unasked(struct pg_pool *pool, const struct pg_account_lookup *lookup,
                                     const struct pg_config *config)
{
    pg_strings unasked = {0};
    accounts needed = accounts_of(pool, config);
    PG_EACH (account, needed)
        if (!find_asked(lookup, account->is_group, account->name))
            PG_PUSH(pool, &unasked, describe(pool, account));
    return unasked;
}

static void fill_profile(struct pg_pool *pool, const struct pg_account_lookup *lookup,
                         struct pg_profile *profile)
{
    PG_EACH (name, profile->match_user) {
        const struct account *user = find_asked(lookup, false, *name);
        if (user)
            add_ids(pool, &profile->user_ids, user->ids);
    }
    PG_EACH (name, profile->match_group) {
        const struct account *group = find_asked(lookup, true, *name);
        if (group) {
            add_ids(pool, &profile->group_ids, group->ids);
            add_ids(pool, &profile->group_member_ids, group->member_ids);
        }
    }
}

pg_strings pg_account_lookup_apply(struct pg_pool *pool, const struct pg_account_lookup *lookup,
                                   struct pg_config *config)
{
    PG_EACH (profile, config->profiles)
        fill_profile(pool, lookup, profile);
    pg_strings unknown = {0};
    accounts needed = accounts_of(pool, config);
    PG_EACH (account, needed) {
        const struct account *asked = find_asked(lookup, account->is_group, account->name);
        if (asked && !asked->found)
            PG_PUSH(pool, &unknown, describe(pool, account));
    }
    return unknown;
}
