/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/forked_call.h"

static void serve(struct pg_pool *pool, void *context)
{
    const struct pg_forked_call *call = context;
    pg_pairs request;
    struct pg_error error;
    while (pg_channel_receive(pool, PG_WORKER_CHANNEL, &request, PG_NEVER, &error))
        pg_channel_send(pool, PG_WORKER_CHANNEL, call->function(pool, request), PG_NEVER, &error);
}

static bool send_request(struct pg_forked_call *call, pg_pairs request, pg_deadline deadline,
                         struct pg_error *error)
{
    return (call->worker.running ||
            pg_worker_fork_in_daemon(call->pool, &call->worker, serve, call, error)) &&
           pg_channel_send(call->pool, call->worker.channel, request, deadline, error);
}

void pg_forked_call_early(struct pg_forked_call *call, pg_pairs request)
{
    struct pg_error ignored;
    call->sent = send_request(call, request, 0, &ignored);
}

bool pg_forked_call(struct pg_forked_call *call, pg_pairs request, pg_deadline deadline,
                    pg_pairs *reply, struct pg_error *error)
{
    bool answered = (call->sent || send_request(call, request, deadline, error)) &&
                    pg_channel_receive(call->pool, call->worker.channel, reply, deadline, error);
    call->sent = false;
    if (!answered)
        pg_forked_call_close(call);
    return answered;
}

void pg_forked_call_close(struct pg_forked_call *call)
{
    pg_worker_stop(&call->worker);
    call->sent = false;
}
