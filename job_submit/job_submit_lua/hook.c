/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/hook.h"

#include <errno.h>
#include <slurm/slurm_errno.h>
#include <string.h>

#include "job_submit/job_submit_lua/counts.h"
#include "job_submit/job_submit_lua/state.h"
#include "job_submit_lua/request.h"
#include "slurm/compat.h"
#include "slurm/daemon.h"

#define INIT_RETRY_MS PG_SECOND
/* Or a short timeout would make a fault cost the next job too. */
#define LEAST_WAIT_FOR_WORKER_MS 500

/* One hook's turn, for which it holds the service's lock. */
struct turn {
    struct pg_job_submit_lua_questions
        questions; /* first, since it is the context of the answers too */
    struct pg_job_submit_lua_service *service;
    struct pg_hook_call *call;
    struct pg_job_submit_lua_settings settings;
    bool is_asking; /* the worker is in the middle of an order */
};

static void tell(struct pg_pool *pool, const struct turn *turn, const char *text)
{
    pg_descriptor_tell(pool, turn->call->message,
                       pg_format(pool, "pilotguard: JobSubmitLua: %s", text));
}

/* sbatch and srun try again on EAGAIN. Unlike a failure, it lets no job past the script. */
static void postpone(struct pg_pool *pool, const struct turn *turn, const char *why)
{
    pg_job_submit_lua_count_failure(PG_JOB_SUBMIT_LUA_ABSENT);
    tell(pool, turn, pg_format(pool, "%s; try again", why));
    turn->call->result = EAGAIN;
}

static void fail(struct pg_pool *pool, const struct turn *turn, enum pg_job_submit_lua_fault fault,
                 const char *text)
{
    bool refuses = turn->settings.on_error == PG_DOUBT_REFUSE;
    pg_job_submit_lua_count_failure(fault);
    tell(pool, turn,
         pg_format(pool, "%s; %s", text,
                   refuses ? "tell the cluster's administrators" : "the job goes on without it"));
    turn->call->result = refuses ? ESLURM_ACCESS_DENIED : SLURM_SUCCESS;
}

static void retire_worker(struct pg_job_submit_lua_service *service)
{
    service->worker->next = service->failed;
    service->failed = service->worker;
    service->worker = NULL;
    pthread_cond_broadcast(&service->changed);
}

/* Slurm's plugin walks the jobs as it starts, so that needs a hook's locks too. */
static void run_in_daemon(struct pg_pool *pool, const struct turn *turn)
{
    static bool is_started;
    static pg_deadline retry_at;
    const struct pg_job_submit_lua_library *library = &turn->service->library;
    struct pg_hook_call *call = turn->call;
    if (pg_daemon_lists_submit_plugin(pool, "lua"))
        return; /* Slurm runs it */
    if (!is_started && !pg_deadline_left_ms(retry_at)) {
        is_started = library->init() == SLURM_SUCCESS;
        retry_at = pg_deadline_in(INIT_RETRY_MS);
    }
    if (!is_started)
        fail(pool, turn, PG_JOB_SUBMIT_LUA_BROKEN, "the site's script does not load");
    else if (call->record)
        call->result = library->modify(call->descriptor, call->record, call->caller, call->message);
    else
        call->result = library->submit(call->descriptor, call->caller, call->message);
}

/* Partitions seldom change, but nothing says when they do, so each call compares them. */
static bool add_partitions(struct pg_pool *pool, const struct turn *turn, uint32_t owner,
                           pg_pairs *order)
{
    struct pg_job_submit_lua_worker *worker = turn->service->worker;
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
    pg_job_submit_lua_state_add_files(turn->service->in_force, message);
}

static struct pg_job_submit_lua_reply ask_worker(struct pg_pool *pool, struct turn *turn)
{
    const struct pg_job_submit_lua_controller *controller = &turn->service->controller;
    struct pg_job_submit_lua_client *client = &turn->service->worker->client;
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
    turn->is_asking = true;
    if (!add_partitions(pool, turn, owner, &order)) {
        turn->service->has_unfit_partitions = true;
        return (struct pg_job_submit_lua_reply){.fault = PG_JOB_SUBMIT_LUA_ABSENT};
    }

    turn->questions = (struct pg_job_submit_lua_questions){controller, &client->layout,
                                                           call->record, .pool = pool};
    struct pg_job_submit_lua_listener listener = {controller->daemon.slurm_get_log_level(),
                                                  pg_job_submit_lua_state_log, learn_files,
                                                  pg_job_submit_lua_controller_answer, turn};
    pg_worker_pin(&client->worker);
    return pg_job_submit_lua_client_ask(pool, client, order, &turn->settings, &listener);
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
    if (pg_pairs_get(reply, PG_JOB_SUBMIT_LUA_RAISED))
        pg_job_submit_lua_count_failure(PG_JOB_SUBMIT_LUA_ERROR);
    return true;
}

/* False if the job never reached the script, and may go to what takes the worker's place. */
static bool run_in_worker(struct pg_pool *pool, struct turn *turn)
{
    struct pg_job_submit_lua_service *service = turn->service;
    struct pg_hook_call *call = turn->call;
    struct pg_job_submit_lua_reply reply = ask_worker(pool, turn);
    if (!reply.fault && !apply(pool, call, reply.pairs))
        reply = (struct pg_job_submit_lua_reply){
            PG_JOB_SUBMIT_LUA_CRASH, "its worker's answer is garbled", {0}};
    turn->is_asking = false;
    if (!reply.fault) {
        pg_breaker_note_answer(&service->breaker, call->caller);
        return true;
    }
    retire_worker(service);
    if (reply.fault == PG_JOB_SUBMIT_LUA_ABSENT)
        return false;
    pg_breaker_note_runaway(&service->breaker, call->caller, pg_clock_now_ns());
    fail(pool, turn, reply.fault, reply.text);
    pg_daemon_log(PG_LOG_ERROR,
                  pg_format(pool, "JobSubmitLua: %s; %s a request of uid %u", reply.text,
                            call->result ? "refused" : "accepted", call->caller));
    return true;
}

/* Only a user's own failures count: the breaker's verdict on everybody is not heeded. */
static bool is_held_back(const struct turn *turn)
{
    return pg_breaker_skips(&turn->service->breaker, turn->call->caller, pg_clock_now_ns()) ==
           PG_BREAKER_SOURCE;
}

/* False if it has to wait for a worker. */
static bool try_to_run(struct pg_pool *pool, struct turn *turn)
{
    const struct pg_job_submit_lua_service *service = turn->service;
    if (is_held_back(turn))
        postpone(pool, turn, "the site's script has just failed on several of your jobs");
    else if (service->worker)
        return run_in_worker(pool, turn);
    else if (service->is_in_daemon)
        run_in_daemon(pool, turn);
    else if (service->replacement_fails)
        postpone(pool, turn, "the site's script cannot be started again");
    else if (service->has_tried && !service->in_force)
        fail(pool, turn, PG_JOB_SUBMIT_LUA_BROKEN, "the site's script does not load");
    else
        return false;
    return true;
}

static void take_turn(struct pg_pool *pool, void *context)
{
    struct turn *turn = context;
    pg_millis timeout = turn->settings.timeout;
    pg_deadline deadline =
        pg_deadline_in(timeout > LEAST_WAIT_FOR_WORKER_MS ? timeout : LEAST_WAIT_FOR_WORKER_MS);
    while (!try_to_run(pool, turn)) {
        if (!pg_job_submit_lua_state_wait(turn->service, deadline)) {
            postpone(pool, turn, "the site's script is still loading");
            return;
        }
    }
}

bool pg_job_submit_lua_hook(struct pg_pool *pool, struct pg_hook_call *call)
{
    struct pg_job_submit_lua_service *service = call->services.job_submit_lua;
    if (!service || !service->is_wanted)
        return true;
    pg_deadline start = pg_clock_now_ns();
    struct turn turn = {.service = service,
                        .call = call,
                        .settings = pg_job_submit_lua_state_wanted(pool, service, NULL)};
    if (!turn.settings.script)
        return true;

    pthread_mutex_lock(&service->lock);
    bool had_memory = pg_pool_try(pool, take_turn, &turn);
    if (turn.is_asking)
        retire_worker(service);
    pthread_mutex_unlock(&service->lock);
    if (!had_memory)
        pg_pool_run_out(pool);
    pg_job_submit_lua_count_call(call->record, pg_clock_now_ns() - start);
    return call->result == SLURM_SUCCESS;
}
