/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/probe.h"

#include "base/pairs_codec.h"
#include "lua/job_submit_lua/accounts.h"
#include "lua/job_submit_lua/binding.h"
#include "lua/job_submit_lua/link.h"
#include "lua/job_submit_lua/symbols.h"

#define USER 7007
#define USER_NAME "pilotguard-probe"

static struct pg_job_submit_lua_layout *const layout = &pg_job_submit_lua_binding.layout;

/* Runs one of the wrapper's probes in place of a script. Each returns 1 for yes, as its code. */
static bool holds(struct pg_pool *pool, const char *probe, const char *hook, const char *access)
{
    pg_pairs order = {0};
    pg_pairs reply = {0};
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_ORDER, hook);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_OWNER, USER);
    pg_pairs_add_number(pool, &order, "user_id",
                        pg_equal(hook, PG_JOB_SUBMIT_LUA_SUBMIT) ? USER : 0);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_ACCESS, access);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_USER_NAME, layout->name_at ? USER_NAME : NULL);
    return !pg_job_submit_lua_binding_task("probe", probe) &&
           pg_job_submit_lua_binding_call(pool, order, &reply) &&
           pg_pairs_get_number(reply, PG_JOB_SUBMIT_LUA_RESULT, 0) == 1;
}

static bool filters_partitions(struct pg_pool *pool, const char *hook)
{
    return holds(pool, "sees_partition", hook, (char[]){PG_JOB_SUBMIT_LUA_LISTED, 0}) &&
           holds(pool, "sees_no_partition", hook, (char[]){PG_JOB_SUBMIT_LUA_UNLISTED, 0}) &&
           holds(pool, "sees_partition", hook, (char[]){PG_JOB_SUBMIT_LUA_ALL_USERS, 0});
}

/* No field shows a partition's users. They follow AllowGroups, and in later releases a count. */
static bool find_users(struct pg_pool *pool, pg_pairs measured)
{
    char *partition = pg_alloc(pool, PG_JOB_SUBMIT_LUA_LARGEST_RECORD + 2 * sizeof(char *), 1);
    pg_job_submit_lua_records records = {0};
    PG_PUSH(pool, &records, partition);
    pg_job_submit_lua_binding.partition_name_at = (size_t)pg_pairs_get_number(measured, "name", 0);
    pg_job_submit_lua_records_set_pointer(partition, pg_job_submit_lua_binding.partition_name_at,
                                          "probe");
    pg_job_submit_lua_binding_set_partitions(records);

    layout->users_at = (size_t)pg_pairs_get_number(measured, "allow_groups", 0) + sizeof(char *);
    if (!filters_partitions(pool, PG_JOB_SUBMIT_LUA_SUBMIT))
        layout->user_count_at = layout->users_at + sizeof(char *);
    bool found = filters_partitions(pool, PG_JOB_SUBMIT_LUA_SUBMIT) &&
                 filters_partitions(pool, PG_JOB_SUBMIT_LUA_MODIFY);
    pg_job_submit_lua_binding_set_partitions((pg_job_submit_lua_records){0});
    return found;
}

/* An identity starts with a uid, a gid and the name. */
static void find_user_name(struct pg_pool *pool)
{
    layout->name_at = 2 * sizeof(uint32_t);
    if (!PG_JOB_SUBMIT_LUA_HAS_IDENTITY ||
        !holds(pool, "sees_user_name", PG_JOB_SUBMIT_LUA_SUBMIT, NULL))
        layout->name_at = 0;
}

/* The controller calls this function on its own records. */
static bool reads_job_records(void)
{
    const struct pg_job_submit_lua_api *lua = &pg_job_submit_lua_binding.lua;
    pg_job_submit_lua_state *state = lua->newstate();
    bool reads = state &&
                 lua->job_record_field(state, pg_job_submit_lua_binding_job(USER), "job_id") == 1 &&
                 lua->gettop(state) == 1 && pg_job_submit_lua_api_number(lua, state, 1) == USER;
    if (state)
        lua->close(state);
    return reads;
}

/* The wrapper puts "partition.FIELD" and "reservation.FIELD" with the offset of each text. */
static void add_texts(struct pg_pool *pool, pg_pairs *reply, const char *key, pg_pairs measured)
{
    pg_strings offsets = {0};
    PG_EACH (pair, measured)
        if (!pg_strings_have(offsets, pair->value))
            PG_PUSH(pool, &offsets, pair->value);
    pg_pairs_add_all(pool, reply, key, offsets);
}

bool pg_job_submit_lua_probe(struct pg_pool *pool, pg_pairs *reply, struct pg_error *error)
{
    if (!holds(pool, "measure", PG_JOB_SUBMIT_LUA_MODIFY, NULL))
        return pg_fail(pool, error, "its fields cannot be listed: %s",
                       pg_job_submit_lua_symbols_last_error());
    pg_pairs measured = pg_job_submit_lua_link_take(pool);
    pg_pairs partition = pg_pairs_nested(pool, measured, "partition.");
    add_texts(pool, reply, PG_JOB_SUBMIT_LUA_PARTITION_TEXT_AT, partition);
    add_texts(pool, reply, PG_JOB_SUBMIT_LUA_RESERVATION_TEXT_AT,
              pg_pairs_nested(pool, measured, "reservation."));

    if (!find_users(pool, partition))
        return pg_fail(pool, error, "its partitions keep their users in an unknown place");
    if (!holds(pool, "reads_account", PG_JOB_SUBMIT_LUA_SUBMIT, NULL) ||
        !pg_job_submit_lua_accounts_lookups())
        return pg_fail(pool, error, "it looks up accounts in an unknown way");
    if (!reads_job_records())
        return pg_fail(pool, error, "it reads a job's record in an unknown way");
    find_user_name(pool);

    pg_pairs_add_number(pool, reply, PG_JOB_SUBMIT_LUA_USERS_AT, (long long)layout->users_at);
    pg_pairs_add_number(pool, reply, PG_JOB_SUBMIT_LUA_USER_COUNT_AT,
                        (long long)layout->user_count_at);
    pg_pairs_add_number(pool, reply, PG_JOB_SUBMIT_LUA_NAME_AT, (long long)layout->name_at);
    return pg_job_submit_lua_layout_read(*reply, layout) ||
           pg_fail(pool, error, "its records have an unknown layout");
}
