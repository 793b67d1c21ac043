/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/forked_call.h"

#include <unistd.h>

#include "os/cgroup.h"

#define FUNCTION "function" /* its address, which is the same in the fork */

static void serve(struct pg_pool *pool, void *context)
{
    (void)context;
    pg_pairs request;
    struct pg_error error;
    pg_cgroups_move(pool, pg_cgroups_of_this_process(pool).outside, getpid(), &error);
    while (pg_channel_receive(pool, PG_WORKER_CHANNEL, &request, PG_NEVER, &error)) {
        intptr_t address = (intptr_t)pg_pairs_get_number(request, FUNCTION, 0);
        pg_forked_function *function = (pg_forked_function *)address; /* NOLINT(*-int-to-ptr) */
        pg_channel_send(pool, PG_WORKER_CHANNEL, function(pool, request), PG_NEVER, &error);
    }
}

static bool send_request(struct pg_forked_call *call, pg_forked_function *function,
                         pg_pairs request, pg_deadline deadline, struct pg_error *error)
{
    pg_pairs_add_number(call->pool, &request, FUNCTION, (intptr_t)function);
    return (call->worker.running ||
            pg_worker_fork_in_daemon(call->pool, &call->worker, serve, NULL, error)) &&
           pg_channel_send(call->pool, call->worker.channel, request, deadline, error);
}

void pg_forked_call_early(struct pg_forked_call *call, pg_forked_function *function,
                          pg_pairs request)
{
    struct pg_error ignored;
    call->sent = send_request(call, function, request, 0, &ignored);
}

bool pg_forked_call(struct pg_forked_call *call, pg_forked_function *function, pg_pairs request,
                    pg_deadline deadline, pg_pairs *reply, struct pg_error *error)
{
    bool answered = (call->sent || send_request(call, function, request, deadline, error)) &&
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
