/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/hook.h"

#include <slurm/slurm_errno.h>
#include <string.h>

#include "job_submit/job_submit_lua/counts.h"
#include "job_submit_lua/request.h"
#include "slurm/compat.h"
#include "slurm/daemon.h"

#define INIT_RETRY_MS PG_SECOND
#define UNLOADED "the site's script does not load"

struct turn {
    struct pg_job_submit_lua_questions questions; /* first, as the context of the answers too */
    struct pg_turn base;
    struct pg_job_submit_lua_service *service;
    struct pg_hook_call *call;
    struct pg_job_submit_lua_reply reply;
    bool lacked_connection;
};

static void count_failure(const struct turn *turn, unsigned cause)
{
    pg_job_submit_lua_count_failure(cause);
    pg_dispatch_count_failure(&turn->service->supervisor.dispatch);
}

static void postpone(struct pg_pool *pool, const struct turn *turn, const char *excuse)
{
    pg_job_submit_lua_count_failure(PG_JOB_SUBMIT_LUA_ABSENT);
    pg_hook_ask_to_retry(pool, turn->call,
                         pg_concat(pool, "JobSubmitLua: the site's script ", excuse));
}

static void fail(struct pg_pool *pool, const struct turn *turn, enum pg_job_submit_lua_fault fault,
                 const char *text)
{
    bool refuses = turn->call->config->job_submit_lua.on_error == PG_DOUBT_REFUSE;
    count_failure(turn, fault);
    pg_hook_tell(
        pool, turn->call, refuses,
        pg_format(pool, "pilotguard: JobSubmitLua: %s; %s", text,
                  refuses ? "tell the cluster's administrators" : "the job goes on without it"));
    turn->call->result = refuses ? ESLURM_ACCESS_DENIED : SLURM_SUCCESS;
}

/* Slurm's plugin walks the jobs as it starts, so that needs a hook's locks too. */
static void run_in_daemon(struct pg_pool *pool, const struct turn *turn)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_started;
    static pg_deadline retry_at;
    const struct pg_job_submit_lua_library *library = &turn->service->library;
    struct pg_hook_call *call = turn->call;
    pthread_mutex_lock(&lock);
    if (!is_started && !pg_deadline_left_ms(retry_at)) {
        is_started = library->init() == SLURM_SUCCESS;
        retry_at = pg_deadline_in(INIT_RETRY_MS);
    }
    bool can_run = is_started;
    pthread_mutex_unlock(&lock);
    if (!can_run)
        fail(pool, turn, PG_JOB_SUBMIT_LUA_BROKEN, UNLOADED);
    else if (call->record)
        call->result = library->modify(call->descriptor, call->record, call->caller, call->message);
    else
        call->result = library->submit(call->descriptor, call->caller, call->message);
}

/* Partitions seldom change, but nothing says when they do, so each call compares them. */
static bool add_partitions(struct pg_pool *pool, const struct turn *turn, uint32_t owner,
                           pg_pairs *order)
{
    struct pg_job_submit_lua_worker *worker = (struct pg_job_submit_lua_worker *)turn->base.worker;
    struct pg_text *known = &worker->partitions;
    struct pg_text access = {.pool = pool};
    struct pg_text snapshot = {pool, pg_alloc(pool, known->length + 1, 1), 0, known->length + 1};
    if (!pg_job_submit_lua_controller_partitions(&turn->service->controller, &worker->client.layout,
                                                 owner, &snapshot, &access))
        return false;
    pg_pairs_add(pool, order, PG_JOB_SUBMIT_LUA_ACCESS, pg_text_string(&access));
    if (known->bytes && snapshot.length == known->length &&
        memcmp(snapshot.bytes, known->bytes, known->length) == 0)
        return true;
    pg_pairs_add(pool, order, PG_JOB_SUBMIT_LUA_PARTITIONS,
                 pg_job_submit_lua_records_encode(pool, &snapshot));
    pg_pool_clear(&worker->pool);
    worker->pool.escape = pool->escape;
    *known = (struct pg_text){.pool = &worker->pool};
    pg_text_add_bytes(known, snapshot.bytes, snapshot.length);
    return true;
}

static const char *user_name(const struct pg_job_submit_lua_layout *layout,
                             const job_desc_msg_t *descriptor)
{
#if PG_JOB_SUBMIT_LUA_HAS_IDENTITY
    if (layout->name_at && descriptor->id)
        return pg_job_submit_lua_records_pointer(descriptor->id, layout->name_at);
#endif
    (void)layout, (void)descriptor;
    return NULL;
}

static void learn_files(void *context, pg_pairs message)
{
    const struct turn *turn = context;
    pg_job_submit_lua_service_learn(turn->service, message);
}

static struct pg_job_submit_lua_reply ask_worker(struct pg_pool *pool, struct turn *turn)
{
    const struct pg_job_submit_lua_controller *controller = &turn->service->controller;
    struct pg_job_submit_lua_client *client =
        &((struct pg_job_submit_lua_worker *)turn->base.worker)->client;
    const struct pg_hook_call *call = turn->call;
    uint32_t owner = call->record ? pg_job_submit_lua_controller_owner(controller, call->record)
                                  : call->descriptor->user_id;
    job_desc_msg_t unset;
    slurm_init_job_desc_msg(&unset);

    pg_pairs order = pg_job_submit_lua_client_order(pool, call->record ? PG_JOB_SUBMIT_LUA_MODIFY
                                                                       : PG_JOB_SUBMIT_LUA_SUBMIT);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_CALLER, call->caller);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_OWNER, owner);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_USER_NAME,
                 user_name(&client->layout, call->descriptor));
    pg_job_submit_lua_request_encode(pool, &order, &unset, call->descriptor);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_JOBS_STAMP,
                        *controller->daemon.last_job_update);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_RESERVATIONS_STAMP,
                        *controller->daemon.last_resv_update);
    if (!add_partitions(pool, turn, owner, &order)) {
        turn->service->has_unfit_partitions = true;
        return (struct pg_job_submit_lua_reply){.fault = PG_JOB_SUBMIT_LUA_ABSENT};
    }

    turn->questions = (struct pg_job_submit_lua_questions){controller, &client->layout,
                                                           call->record, .pool = pool};
    struct pg_job_submit_lua_listener listener = {controller->daemon.slurm_get_log_level(),
                                                  pg_job_submit_lua_service_log,
                                                  learn_files,
                                                  pg_job_submit_lua_controller_answer,
                                                  turn,
                                                  turn->base.deadline};
    pg_worker_pin(&client->worker);
    return pg_job_submit_lua_client_ask(pool, client, order, &call->config->job_submit_lua,
                                        &listener);
}

/* Changes nothing unless the whole reply is good. */
static bool apply(struct pg_pool *pool, struct pg_hook_call *call, pg_pairs reply)
{
    static const struct pg_job_submit_lua_allocator allocator = {slurm_xstrdup, slurm_xfree,
                                                                 slurm_xrecalloc};
    job_desc_msg_t edited = *call->descriptor;
    const char *message = pg_pairs_get(reply, PG_JOB_SUBMIT_LUA_MESSAGE);
    if (!pg_job_submit_lua_request_decode(pool, reply, &edited))
        return false;
    pg_job_submit_lua_request_assign(&allocator, call->descriptor, &edited);
    call->result = (int)pg_pairs_get_number(reply, PG_JOB_SUBMIT_LUA_RESULT, SLURM_ERROR);
    if (message)
        pg_descriptor_tell(pool, call->message, message);
    return true;
}

static enum pg_turn_outcome ask(struct pg_pool *pool, struct pg_turn *base)
{
    struct turn *turn = (void *)((char *)base - offsetof(struct turn, base));
    struct pg_job_submit_lua_reply *reply = &turn->reply;
    *reply = ask_worker(pool, turn);
    /* Most releases of Slurm accept a job after a Lua error, and this one may be of our making. */
    bool has_raised = pg_pairs_get(reply->pairs, PG_JOB_SUBMIT_LUA_RAISED);
    turn->lacked_connection = has_raised && base->worker->is_stopgap;
    if (!reply->fault && !turn->lacked_connection && !apply(pool, turn->call, reply->pairs))
        *reply = (struct pg_job_submit_lua_reply){
            PG_JOB_SUBMIT_LUA_CRASH, "its worker's answer is garbled", {0}};
    if (has_raised)
        count_failure(turn, PG_JOB_SUBMIT_LUA_ERROR);
    switch (reply->fault) {
    case PG_JOB_SUBMIT_LUA_NO_FAULT:
        return PG_TURN_ANSWERED;
    case PG_JOB_SUBMIT_LUA_ABSENT:
        return PG_TURN_MISSED;
    case PG_JOB_SUBMIT_LUA_TIMEOUT:
        return PG_TURN_TIMED_OUT;
    default:
        return PG_TURN_SPOILED;
    }
}

/* False if, meanwhile, it has turned out that no worker is to run the script. */
static bool run_in_worker(struct pg_pool *pool, struct turn *turn)
{
    struct pg_job_submit_lua_service *service = turn->service;
    enum pg_turn_outcome outcome =
        pg_dispatch_take_turn(pool, &service->supervisor.dispatch, &turn->base);
    if (turn->lacked_connection)
        postpone(pool, turn, "has lost its connections until it loads again");
    if (outcome == PG_TURN_ANSWERED)
        return true;
    if (outcome == PG_TURN_TIMED_OUT || outcome == PG_TURN_SPOILED) {
        fail(pool, turn, turn->reply.fault, turn->reply.text);
        pg_daemon_log(PG_LOG_ERROR,
                      pg_format(pool, "JobSubmitLua: %s; %s a request of uid %u", turn->reply.text,
                                turn->call->result ? "refused" : "accepted", turn->call->caller));
    } else if (service->is_slurms || service->is_in_daemon) {
        return false;
    } else if (outcome == PG_TURN_UNLOADED) {
        fail(pool, turn, PG_JOB_SUBMIT_LUA_BROKEN, UNLOADED);
    } else {
        if (turn->reply.fault == PG_JOB_SUBMIT_LUA_TIMEOUT)
            count_failure(turn, PG_JOB_SUBMIT_LUA_TIMEOUT);
        postpone(pool, turn,
                 outcome == PG_TURN_SKIPPED ? "has just failed on several of your jobs"
                                            : turn->base.excuse);
    }
    return true;
}

bool pg_job_submit_lua_hook(struct pg_pool *pool, struct pg_hook_call *call)
{
    struct pg_job_submit_lua_service *service = call->services.job_submit_lua;
    const struct pg_job_submit_lua_settings *settings = &call->config->job_submit_lua;
    if (!service || !settings->script || service->is_slurms)
        return true;
    pg_deadline start = pg_clock_now_ns();
    struct turn turn = {.base = {ask, call->caller, .timeout = settings->timeout},
                        .service = service,
                        .call = call};
    if ((service->is_in_daemon || !run_in_worker(pool, &turn)) && !service->is_slurms)
        run_in_daemon(pool, &turn);
    pg_job_submit_lua_count_call(call->record, pg_clock_now_ns() - start);
    return call->result == SLURM_SUCCESS;
}
