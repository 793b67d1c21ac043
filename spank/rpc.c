/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/rpc.h"

#include "core/text.h"
#include "os/worker.h"

#define FAILURE "failure"
#define FAILURE_NUMBER "failure_number"

struct rpc {
    uint32_t job_id;
    const char *admin_comment; /* NULL to load */
    pg_strings note;
};

static void make_request(struct pg_pool *pool, void *context)
{
    const struct rpc *rpc = context;
    pg_pairs reply = {0};
    struct pg_error error;
    bool done = rpc->admin_comment
                    ? pg_node_rpc_write(pool, rpc->job_id, rpc->admin_comment, rpc->note, &error)
                    : pg_node_rpc_load(pool, rpc->job_id, &reply, &error);
    if (!done) {
        pg_pairs_add(pool, &reply, FAILURE, error.message);
        pg_pairs_add_number(pool, &reply, FAILURE_NUMBER, error.number);
    }
    pg_channel_send(pool, PG_WORKER_CHANNEL, reply, PG_NEVER, &error);
}

static bool call(struct pg_pool *pool, struct rpc rpc, pg_deadline deadline, pg_pairs *reply,
                 struct pg_error *error)
{
    struct pg_worker worker = {0};
    if (!pg_worker_fork_in_daemon(pool, &worker, make_request, &rpc, error))
        return false;
    bool answered = pg_channel_receive(pool, worker.channel, reply, deadline, error);
    pg_worker_stop(&worker);
    const char *failure = answered ? pg_pairs_get(*reply, FAILURE) : error->message;
    if (!failure)
        return true;
    pg_fail(pool, error, "slurmctld: %s", failure);
    error->number = answered ? (int)pg_pairs_get_number(*reply, FAILURE_NUMBER, 0) : 0;
    return false;
}

bool pg_rpc_load(struct pg_pool *pool, uint32_t job_id, pg_deadline deadline, pg_pairs *record,
                 struct pg_error *error)
{
    return call(pool, (struct rpc){.job_id = job_id}, deadline, record, error);
}

bool pg_rpc_write(struct pg_pool *pool, uint32_t job_id, const char *admin_comment,
                  const struct pg_note *note, pg_deadline deadline, struct pg_error *error)
{
    pg_pairs reply;
    struct rpc rpc = {job_id, admin_comment, pg_note_encode(pool, note)};
    return call(pool, rpc, deadline, &reply, error);
}
