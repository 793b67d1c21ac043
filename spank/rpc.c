/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/rpc.h"

#include "base/text.h"

#define JOB_ID "job_id"
#define COMMENT "comment" /* makes the request a write */
#define NOTE "note"
#define FAILURE "failure"
#define FAILURE_NUMBER "failure_number"

static pg_pairs answer(struct pg_pool *pool, pg_pairs request)
{
    uint32_t job_id = (uint32_t)pg_pairs_get_number(request, JOB_ID, 0);
    const char *comment = pg_pairs_get(request, COMMENT);
    pg_pairs reply = {0};
    struct pg_error error;
    if (comment ? pg_node_rpc_write(pool, job_id, comment, pg_pairs_get_all(pool, request, NOTE),
                                    &error)
                : pg_node_rpc_load(pool, job_id, &reply, &error))
        return reply;
    pg_pairs_add(pool, &reply, FAILURE, error.message);
    pg_pairs_add_number(pool, &reply, FAILURE_NUMBER, error.number);
    return reply;
}

static void serve(struct pg_pool *pool, void *context)
{
    (void)context;
    pg_pairs request;
    struct pg_error error;
    while (pg_channel_receive(pool, PG_WORKER_CHANNEL, &request, PG_NEVER, &error))
        pg_channel_send(pool, PG_WORKER_CHANNEL, answer(pool, request), PG_NEVER, &error);
}

static bool ask(struct pg_rpc *rpc, uint32_t job_id, pg_pairs request, pg_deadline deadline,
                struct pg_error *error)
{
    pg_pairs_add_number(rpc->pool, &request, JOB_ID, job_id);
    return (rpc->worker.running ||
            pg_worker_fork_in_daemon(rpc->pool, &rpc->worker, serve, NULL, error)) &&
           pg_channel_send(rpc->pool, rpc->worker.channel, request, deadline, error);
}

static bool call(struct pg_rpc *rpc, uint32_t job_id, pg_pairs request, pg_deadline deadline,
                 pg_pairs *reply, struct pg_error *error)
{
    bool answered = (rpc->asked || ask(rpc, job_id, request, deadline, error)) &&
                    pg_channel_receive(rpc->pool, rpc->worker.channel, reply, deadline, error);
    rpc->asked = false;
    if (!answered)
        pg_rpc_close(rpc);
    const char *failure = answered ? pg_pairs_get(*reply, FAILURE) : error->message;
    if (!failure)
        return true;
    pg_fail(rpc->pool, error, "slurmctld: %s", failure);
    error->number = answered ? (int)pg_pairs_get_number(*reply, FAILURE_NUMBER, 0) : 0;
    return false;
}

void pg_rpc_ask_early(struct pg_rpc *rpc, uint32_t job_id)
{
    struct pg_error ignored;
    rpc->asked = ask(rpc, job_id, (pg_pairs){0}, 0, &ignored);
}

bool pg_rpc_load(struct pg_rpc *rpc, uint32_t job_id, pg_deadline deadline, pg_pairs *record,
                 struct pg_error *error)
{
    return call(rpc, job_id, (pg_pairs){0}, deadline, record, error);
}

bool pg_rpc_write(struct pg_rpc *rpc, uint32_t job_id, const char *admin_comment,
                  const struct pg_node_report *note, pg_deadline deadline, struct pg_error *error)
{
    pg_pairs request = {0};
    pg_pairs reply;
    pg_pairs_add(rpc->pool, &request, COMMENT, admin_comment);
    pg_pairs_add_all(rpc->pool, &request, NOTE, pg_node_report_encode(rpc->pool, note));
    return call(rpc, job_id, request, deadline, &reply, error);
}

void pg_rpc_close(struct pg_rpc *rpc)
{
    pg_worker_stop(&rpc->worker);
}
