/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/controller.h"

#include <dlfcn.h>
#include <slurm/slurmdb.h>

#include "job_submit_lua/protocol.h"

#define LARGEST_COLUMN_BYTES (40 * PG_MIB)
#define JOBS_BETWEEN_CLOCK_READINGS 256

bool pg_job_submit_lua_controller_bind(struct pg_pool *pool,
                                       struct pg_job_submit_lua_controller *controller,
                                       const struct pg_job_submit_lua_library *library,
                                       struct pg_error *error)
{
    if (controller->state)
        return true;
    const char *missing =
        pg_job_submit_lua_library_bind(RTLD_DEFAULT, pg_job_submit_lua_daemon_symbols,
                                       pg_job_submit_lua_daemon_symbol_count, &controller->daemon);
    if (missing)
        return pg_fail(pool, error, "slurmctld lacks %s", missing);
    if (!pg_job_submit_lua_api_bind(pool, library, &controller->lua, error))
        return false;
    controller->state = controller->lua.newstate();
    if (!controller->state)
        pg_pool_run_out(pool);
    return true;
}

void pg_job_submit_lua_controller_clear(struct pg_job_submit_lua_controller *controller)
{
    if (controller->state)
        controller->lua.close(controller->state);
    controller->state = NULL;
}

static int collect(void *item, void *context)
{
    pg_job_submit_lua_items *found = context;
    if (found->count < found->capacity)
        found->items[found->count++] = item;
    return 0;
}

/* The room is made beforehand: running out of memory in the walk would leave the list locked. */
static pg_job_submit_lua_items items_of(struct pg_pool *pool,
                                        const struct pg_job_submit_lua_daemon *daemon, void *list)
{
    pg_job_submit_lua_items found = {.capacity = list ? (size_t)slurm_list_count(list) : 0};
    found.items = pg_alloc(pool, found.capacity, sizeof(void *));
    if (list)
        daemon->slurm_list_for_each(list, collect, &found);
    return found;
}

bool pg_job_submit_lua_controller_partitions(const struct pg_job_submit_lua_controller *controller,
                                             const struct pg_job_submit_lua_layout *layout,
                                             uint32_t owner, struct pg_text *snapshot,
                                             struct pg_text *access)
{
    const struct pg_job_submit_lua_daemon *daemon = &controller->daemon;
    pg_job_submit_lua_items partitions = items_of(access->pool, daemon, *daemon->part_list);
    PG_EACH (partition, partitions) {
        size_t size = daemon->slurm_xsize(*partition);
        if (size < layout->users_at + sizeof(void *) ||
            size < layout->user_count_at + sizeof(int) ||
            !pg_job_submit_lua_records_add(snapshot, &layout->partition, *partition, size))
            return false;
        pg_text_add_char(access, (char)pg_job_submit_lua_records_access(layout, *partition, owner));
    }
    return true;
}

static void answer_reservations(struct pg_pool *pool,
                                const struct pg_job_submit_lua_questions *questions,
                                pg_pairs *answer)
{
    const struct pg_job_submit_lua_daemon *daemon = &questions->controller->daemon;
    struct pg_text snapshot = {.pool = pool};
    pg_job_submit_lua_items reservations = items_of(pool, daemon, *daemon->resv_list);
    PG_EACH (reservation, reservations) {
        if (!pg_job_submit_lua_records_add(&snapshot, &questions->layout->reservation, *reservation,
                                           daemon->slurm_xsize(*reservation))) {
            pg_pairs_add(pool, answer, PG_JOB_SUBMIT_LUA_PARTIAL, "");
            return;
        }
    }
    pg_pairs_add(pool, answer, PG_JOB_SUBMIT_LUA_RECORDS,
                 pg_job_submit_lua_records_encode(pool, &snapshot));
}

/* Leaves the value alone on the stack. */
static void push_field(const struct pg_job_submit_lua_controller *controller, const void *job,
                       const char *field)
{
    controller->lua.settop(controller->state, 0);
    controller->lua.job_record_field(controller->state, job, field);
    controller->lua.settop(controller->state, 1);
}

static uint32_t read_id(const struct pg_job_submit_lua_controller *controller, const void *job,
                        const char *field)
{
    push_field(controller, job, field);
    return (uint32_t)pg_job_submit_lua_api_number(&controller->lua, controller->state, 1);
}

uint32_t pg_job_submit_lua_controller_owner(const struct pg_job_submit_lua_controller *controller,
                                            const void *job)
{
    return read_id(controller, job, "user_id");
}

/* Slurm's numbers are all whole. printf would cost more than reading one does. */
static const char *spell(struct pg_pool *pool, char prefix, double number)
{
    double size = number < 0 ? -number : number;
    uint64_t digits = size < (double)UINT64_MAX ? (uint64_t)size : UINT64_MAX;
    char *at = (char *)pg_alloc(pool, sizeof "n-18446744073709551615", 1) + 22;
    do
        *--at = (char)('0' + digits % 10);
    while (digits /= 10);
    if (number < 0)
        *--at = '-';
    *--at = prefix;
    return at;
}

/* The value on top of the stack; NULL for nil. */
static const char *encode_value(struct pg_pool *pool,
                                const struct pg_job_submit_lua_controller *controller)
{
    const struct pg_job_submit_lua_api *lua = &controller->lua;
    pg_job_submit_lua_state *state = controller->state;
    switch (lua->type(state, -1)) {
    case PG_JOB_SUBMIT_LUA_NUMBER:
        return spell(pool, PG_JOB_SUBMIT_LUA_TYPE_NUMBER,
                     pg_job_submit_lua_api_number(lua, state, -1));
    case PG_JOB_SUBMIT_LUA_BOOLEAN:
        return spell(pool, PG_JOB_SUBMIT_LUA_TYPE_BOOLEAN, lua->toboolean(state, -1));
    case PG_JOB_SUBMIT_LUA_STRING:
        return pg_concat(pool, (char[]){PG_JOB_SUBMIT_LUA_TYPE_TEXT, 0},
                         lua->tolstring(state, -1, NULL));
    case PG_JOB_SUBMIT_LUA_TABLE:
        return spell(pool, PG_JOB_SUBMIT_LUA_TYPE_TABLE, 0);
    default:
        return NULL;
    }
}

static void add_field(struct pg_pool *pool, const struct pg_job_submit_lua_controller *controller,
                      const void *job, const char *field, const char *id, pg_pairs *answer)
{
    const struct pg_job_submit_lua_api *lua = &controller->lua;
    pg_job_submit_lua_state *state = controller->state;
    push_field(controller, job, field);
    const char *value = encode_value(pool, controller);
    if (!value)
        return;
    pg_pairs_add(pool, answer, id, value);
    if (*value != PG_JOB_SUBMIT_LUA_TYPE_TABLE)
        return;
    for (lua->pushnil(state); lua->next(state, 1); lua->settop(state, 2)) {
        const char *item = encode_value(pool, controller);
        if (item)
            pg_pairs_add(pool, answer,
                         spell(pool, '[', pg_job_submit_lua_api_number(lua, state, 2)), item);
    }
}

static void list_jobs(struct pg_job_submit_lua_questions *questions)
{
    const struct pg_job_submit_lua_controller *controller = questions->controller;
    questions->jobs = items_of(questions->pool, &controller->daemon, *controller->daemon.job_list);
    questions->ids = pg_alloc(questions->pool, questions->jobs.count, sizeof(const char *));
}

static void answer_column(struct pg_pool *pool, struct pg_job_submit_lua_questions *questions,
                          const char *field, pg_pairs *answer, pg_deadline deadline)
{
    const struct pg_job_submit_lua_controller *controller = questions->controller;
    if (!questions->ids)
        list_jobs(questions);
    size_t count = questions->jobs.count;
    bool wants_ids = pg_equal(field, "job_id");
    *answer = (pg_pairs){pg_alloc(pool, count + 1, sizeof(struct pg_pair)), 0, count + 1};
    /* The ids are slurm.jobs itself, of which a part will not do. */
    size_t most_bytes = wants_ids ? SIZE_MAX : pool->size + LARGEST_COLUMN_BYTES;
    for (size_t i = 0; i < count; i++) {
        if (pool->size > most_bytes ||
            (i % JOBS_BETWEEN_CLOCK_READINGS == 0 && !pg_deadline_left_ms(deadline))) {
            *answer = (pg_pairs){0};
            pg_pairs_add(pool, answer, PG_JOB_SUBMIT_LUA_PARTIAL, "");
            return;
        }
        const void *job = questions->jobs.items[i];
        const char **id = &questions->ids[i];
        if (!*id)
            *id = spell(questions->pool, PG_JOB_SUBMIT_LUA_TYPE_NUMBER,
                        read_id(controller, job, "job_id"));
        if (wants_ids)
            pg_pairs_add(pool, answer, *id + 1, *id);
        else
            add_field(pool, controller, job, field, *id + 1, answer);
    }
}

static void answer_jobs(struct pg_pool *pool, struct pg_job_submit_lua_questions *questions,
                        pg_pairs question, pg_pairs *answer, pg_deadline deadline)
{
    const struct pg_job_submit_lua_controller *controller = questions->controller;
    const char *field = pg_pairs_get(question, PG_JOB_SUBMIT_LUA_FIELD);
    const char *id = pg_pairs_get(question, PG_JOB_SUBMIT_LUA_JOB);
    if (!field)
        return;
    if (!id) {
        answer_column(pool, questions, field, answer, deadline);
        return;
    }
    uint64_t number;
    const void *job = questions->updated_job;
    if (*id)
        job = pg_parse_number(id, UINT32_MAX, &number)
                  ? controller->daemon.find_job_record((uint32_t)number)
                  : NULL;
    if (job)
        add_field(pool, controller, job, field, id, answer);
}

/* What these three fill in is borrowed from the accounting cache, and is copied at once. */

static int look_up_user(struct pg_pool *pool, const struct pg_job_submit_lua_daemon *daemon,
                        pg_pairs question, pg_pairs *answer)
{
    slurmdb_user_rec_t user = {.uid = (uint32_t)pg_pairs_get_number(question, "uid", NO_VAL)};
    int result = daemon->assoc_mgr_fill_in_user(*daemon->acct_db_conn, &user,
                                                *daemon->accounting_enforce, NULL, false);
    pg_pairs_add(pool, answer, "default_acct", pg_copy(pool, user.default_acct));
    return result;
}

static int look_up_association(struct pg_pool *pool, const struct pg_job_submit_lua_daemon *daemon,
                               pg_pairs question, pg_pairs *answer)
{
    slurmdb_assoc_rec_t association = {
        .uid = (uint32_t)pg_pairs_get_number(question, "uid", NO_VAL),
        .acct = (char *)pg_pairs_get(question, "acct"),
        .partition = (char *)pg_pairs_get(question, "partition"),
    };
    int result = daemon->assoc_mgr_fill_in_assoc(*daemon->acct_db_conn, &association,
                                                 *daemon->accounting_enforce, NULL, false);
    pg_pairs_add_number(pool, answer, "def_qos_id", association.def_qos_id);
#if PG_JOB_SUBMIT_LUA_HAS_ASSOCIATION_COMMENT
    pg_pairs_add(pool, answer, "comment", pg_copy(pool, association.comment));
#endif
    /* slurmdbd may replace that list at any time, so it is read only if Slurm's plugin would. */
    if (association.qos_list && pg_pairs_get(question, "qos_list")) {
        pg_job_submit_lua_items ids = items_of(pool, daemon, association.qos_list);
        pg_pairs_add(pool, answer, "qos_list", "");
        PG_EACH (id, ids)
            pg_pairs_add(pool, answer, "qos", pg_copy(pool, *id));
    }
    return result;
}

static int look_up_qos(struct pg_pool *pool, const struct pg_job_submit_lua_daemon *daemon,
                       pg_pairs question, pg_pairs *answer)
{
    slurmdb_qos_rec_t qos = {.id = (uint32_t)pg_pairs_get_number(question, "id", 0),
                             .name = (char *)pg_pairs_get(question, "name")};
    int result = daemon->assoc_mgr_fill_in_qos(*daemon->acct_db_conn, &qos,
                                               *daemon->accounting_enforce, NULL, false);
    pg_pairs_add(pool, answer, "name", pg_copy(pool, qos.name));
    pg_pairs_add_number(pool, answer, "priority", qos.priority);
    return result;
}

void pg_job_submit_lua_controller_answer(struct pg_pool *pool, void *questions, pg_pairs question,
                                         pg_pairs *answer, pg_deadline deadline)
{
    static const struct {
        const char *subject;
        int (*look_up)(struct pg_pool *, const struct pg_job_submit_lua_daemon *, pg_pairs,
                       pg_pairs *);
    } accounting[] = {
        {PG_JOB_SUBMIT_LUA_ASK_USER, look_up_user},
        {PG_JOB_SUBMIT_LUA_ASK_ASSOCIATION, look_up_association},
        {PG_JOB_SUBMIT_LUA_ASK_QOS, look_up_qos},
    };
    struct pg_job_submit_lua_questions *asked = questions;
    const char *subject = pg_pairs_get(question, PG_JOB_SUBMIT_LUA_ASK);
    for (size_t i = 0; i < PG_COUNT(accounting); i++) {
        if (pg_equal(subject, accounting[i].subject)) {
            int result = accounting[i].look_up(pool, &asked->controller->daemon, question, answer);
            pg_pairs_add_number(pool, answer, PG_JOB_SUBMIT_LUA_RESULT, result);
        }
    }
    if (asked->layout && pg_equal(subject, PG_JOB_SUBMIT_LUA_ASK_JOBS))
        answer_jobs(pool, asked, question, answer, deadline);
    else if (asked->layout && pg_equal(subject, PG_JOB_SUBMIT_LUA_ASK_RESERVATIONS))
        answer_reservations(pool, asked, answer);
}
