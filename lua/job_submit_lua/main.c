/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-job-submit-lua: runs a site's job_submit.lua in Slurm's own plugin, for slurmctld. */
#include <stdio.h>
#include <unistd.h>

#include "lua/job_submit_lua/binding.h"
#include "lua/job_submit_lua/copy.h"
#include "lua/job_submit_lua/faults.h"
#include "lua/job_submit_lua/link.h"
#include "lua/job_submit_lua/lint.h"
#include "lua/job_submit_lua/partitions.h"
#include "lua/job_submit_lua/probe.h"
#include "lua/job_submit_lua/symbols.h"

static bool is_offline;

static void run_task(const char *task)
{
    const char *error = pg_job_submit_lua_binding_task(task, NULL);
    if (error)
        pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_BROKEN, "%s", error);
}

static void start(struct pg_pool *pool, pg_pairs order, pg_pairs *reply)
{
    struct pg_error error;
    if (!pg_job_submit_lua_binding_open(pool, order, &error))
        pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_UNSUPPORTED, "%s", error.message);
    if (!pg_job_submit_lua_probe(pool, reply, &error))
        pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_UNSUPPORTED, "%s: %s",
                                        pg_pairs_get(order, PG_JOB_SUBMIT_LUA_LIBRARY),
                                        error.message);
    is_offline = pg_pairs_get(order, PG_JOB_SUBMIT_LUA_OFFLINE);
    if (is_offline) {
        /* What the script prints must not mix with the command's results. */
        dup2(STDERR_FILENO, STDOUT_FILENO);
        run_task("go_offline");
    }
}

static void load(struct pg_pool *pool, pg_pairs order, pg_pairs *reply)
{
    (void)pool, (void)reply;
    static struct pg_pool lasting;
    pg_job_submit_lua_symbols_rename_script(
        pg_copy(&lasting, pg_pairs_get(order, PG_JOB_SUBMIT_LUA_SCRIPT)));
    pg_job_submit_lua_faults_limit_memory(
        (size_t)pg_pairs_get_number(order, PG_JOB_SUBMIT_LUA_MEMORY, 0));
    run_task(PG_JOB_SUBMIT_LUA_LOAD);
}

static void call(struct pg_pool *pool, pg_pairs order, pg_pairs *reply)
{
    const char *partitions = pg_pairs_get(order, PG_JOB_SUBMIT_LUA_PARTITIONS);
    if (partitions)
        pg_job_submit_lua_partitions_update(pool, partitions);
    if (pg_job_submit_lua_link.has_asked)
        run_task("forget");
    pg_job_submit_lua_link.has_asked = false;
    const char *name = pg_pairs_get(order, PG_JOB_SUBMIT_LUA_ORDER);
    if (is_offline || pg_equal(name, PG_JOB_SUBMIT_LUA_MODIFY))
        run_task(name);
    if (!pg_job_submit_lua_binding_call(pool, order, reply))
        pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_CRASH, "its worker cannot read the job");
    if (pg_job_submit_lua_symbols_take_lua_error())
        pg_pairs_add(pool, reply, PG_JOB_SUBMIT_LUA_RAISED, "");
}

static void lint(struct pg_pool *pool, pg_pairs order, pg_pairs *reply)
{
    (void)order;
    run_task("list_names");
    pg_job_submit_lua_lint(pool, pg_job_submit_lua_link_take(pool), reply);
}

static const struct {
    const char *name;
    void (*carry_out)(struct pg_pool *pool, pg_pairs order, pg_pairs *reply);
} orders[] = {
    {PG_JOB_SUBMIT_LUA_SUBMIT, call}, {PG_JOB_SUBMIT_LUA_MODIFY, call},
    {PG_JOB_SUBMIT_LUA_START, start}, {PG_JOB_SUBMIT_LUA_LOAD, load},
    {PG_JOB_SUBMIT_LUA_LINT, lint},
};

static void carry_out(struct pg_pool *pool, pg_pairs order, pg_pairs *reply)
{
    const char *name = pg_pairs_get(order, PG_JOB_SUBMIT_LUA_ORDER);
    for (size_t i = 0; i < PG_COUNT(orders); i++) {
        if (pg_equal(orders[i].name, name)) {
            orders[i].carry_out(pool, order, reply);
            return;
        }
    }
    run_task(name);
}

int main(void)
{
    struct pg_pool *pool = &pg_job_submit_lua_link.pool;
    pg_job_submit_lua_link_open();
    pg_job_submit_lua_faults_catch();
    bool is_spare = false;
    while (pg_job_submit_lua_link_next()) {
        if (pg_equal(pg_pairs_get(pg_job_submit_lua_link.order, PG_JOB_SUBMIT_LUA_ORDER),
                     PG_JOB_SUBMIT_LUA_COPY)) {
            is_spare = pg_job_submit_lua_copy(pool);
            continue;
        }
        is_spare = false;
        pg_pairs reply = {0};
        pg_pairs_add(pool, &reply, PG_JOB_SUBMIT_LUA_DONE, "");
        pg_job_submit_lua_faults_set_busy(true);
        carry_out(pool, pg_job_submit_lua_link.order, &reply);
        /* Or a fault would lose what the script has written, and a copy write it again. */
        fflush(NULL);
        pg_job_submit_lua_faults_set_busy(false);
        if (!pg_job_submit_lua_link_send(pool, reply))
            pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_OUT_OF_MEMORY,
                                            "made the job larger than 64 MiB");
    }
    /* The script's finalizers are its original's to run. */
    if (is_spare)
        _exit(0);
    pg_job_submit_lua_binding_close();
    return 0;
}
