/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/accounts.h"

#include <slurm/slurmdb.h>

#include "lua/job_submit_lua/binding.h"
#include "lua/job_submit_lua/link.h"
#include "lua/job_submit_lua/symbols.h"

int assoc_mgr_fill_in_user(void *database, slurmdb_user_rec_t *user, int enforce, void *found,
                           bool locked);
int assoc_mgr_fill_in_assoc(void *database, slurmdb_assoc_rec_t *association, int enforce,
                            void *found, bool locked);
int assoc_mgr_fill_in_qos(void *database, slurmdb_qos_rec_t *qos, int enforce, void *found,
                          bool locked);

static struct pg_pool *const pool = &pg_job_submit_lua_link.pool;
static unsigned lookups;

unsigned pg_job_submit_lua_accounts_lookups(void)
{
    return lookups;
}

static pg_pairs ask(const char *subject, pg_pairs question)
{
    lookups++;
    return pg_job_submit_lua_link_ask(pool, subject, question);
}

static int result_of(pg_pairs answer)
{
    return (int)pg_pairs_get_number(answer, PG_JOB_SUBMIT_LUA_RESULT, SLURM_SUCCESS);
}

int assoc_mgr_fill_in_user(void *database, slurmdb_user_rec_t *user, int enforce, void *found,
                           bool locked)
{
    (void)database, (void)enforce, (void)found, (void)locked;
    pg_pairs question = {0};
    pg_pairs_add_number(pool, &question, "uid", user->uid);
    pg_pairs answer = ask(PG_JOB_SUBMIT_LUA_ASK_USER, question);
    user->default_acct = (char *)pg_pairs_get(answer, "default_acct");
    return result_of(answer);
}

/* Slurm's plugin only borrows the list, and is done with it before its next look-up. */
static void *lend_list(pg_strings items)
{
    static void *list;
    if (list)
        pg_job_submit_lua_binding.list_destroy(list);
    list = pg_job_submit_lua_binding.list_create(NULL);
    PG_EACH (item, items)
        pg_job_submit_lua_binding.list_append(list, (char *)*item);
    return list;
}

int assoc_mgr_fill_in_assoc(void *database, slurmdb_assoc_rec_t *association, int enforce,
                            void *found, bool locked)
{
    (void)database, (void)enforce, (void)found, (void)locked;
    pg_pairs question = {0};
    pg_pairs_add_number(pool, &question, "uid", association->uid);
    pg_pairs_add(pool, &question, "acct", association->acct);
    pg_pairs_add(pool, &question, "partition", association->partition);
    pg_pairs_add(pool, &question, "qos_list",
                 pg_job_submit_lua_symbols_is_reading_qos_list() ? "" : NULL);
    pg_pairs answer = ask(PG_JOB_SUBMIT_LUA_ASK_ASSOCIATION, question);
    association->def_qos_id = (uint32_t)pg_pairs_get_number(answer, "def_qos_id", 0);
#if PG_JOB_SUBMIT_LUA_HAS_ASSOCIATION_COMMENT
    association->comment = (char *)pg_pairs_get(answer, "comment");
#endif
    if (pg_pairs_get(answer, "qos_list"))
        association->qos_list = lend_list(pg_pairs_get_all(pool, answer, "qos"));
    return result_of(answer);
}

int assoc_mgr_fill_in_qos(void *database, slurmdb_qos_rec_t *qos, int enforce, void *found,
                          bool locked)
{
    (void)database, (void)enforce, (void)found, (void)locked;
    pg_pairs question = {0};
    pg_pairs_add_number(pool, &question, "id", qos->id);
    pg_pairs_add(pool, &question, "name", qos->name);
    pg_pairs answer = ask(PG_JOB_SUBMIT_LUA_ASK_QOS, question);
    /* A name that was given is the caller's to free. */
    if (!qos->name)
        qos->name = (char *)pg_pairs_get(answer, "name");
    qos->priority = (uint32_t)pg_pairs_get_number(answer, "priority", 0);
    return result_of(answer);
}
