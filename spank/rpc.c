/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/rpc.h"

#include <errno.h>

#include "base/text.h"

#define REQUEST "request"
#define JOB_ID "job_id"
#define COMMENT "comment"
#define REPORT "report"
#define FAILURE "failure"
#define CODE "code"

enum request {
    LOAD,
    UPDATE,
    TRIAL,
};

static pg_pairs call_slurm(struct pg_pool *pool, pg_pairs request)
{
    long long kind = pg_pairs_get_number(request, REQUEST, LOAD);
    uint32_t job_id = (uint32_t)pg_pairs_get_number(request, JOB_ID, 0);
    pg_strings report = pg_pairs_get_all(pool, request, REPORT);
    pg_pairs reply = {0};
    struct pg_error error;
    if (kind == UPDATE)
        pg_pairs_add_number(
            pool, &reply, CODE,
            pg_node_rpc_update(pool, job_id, pg_pairs_get(request, COMMENT), report));
    else if (kind == TRIAL)
        pg_pairs_add_number(pool, &reply, CODE, pg_node_rpc_trial(pool, report));
    else if (!pg_node_rpc_load(pool, job_id, &reply, &error))
        pg_pairs_add(pool, &reply, FAILURE, error.message);
    return reply;
}

struct pg_rpc pg_rpc_open(struct pg_pool *pool)
{
    return (struct pg_rpc){.call.pool = pool, .error.message = "slurmctld was not asked"};
}

void pg_rpc_close(struct pg_rpc *rpc)
{
    pg_forked_call_close(&rpc->call);
}

static pg_pairs request_for(const struct pg_rpc *rpc, enum request kind, uint32_t job_id)
{
    pg_pairs request = {0};
    pg_pairs_add_number(rpc->call.pool, &request, REQUEST, kind);
    pg_pairs_add_number(rpc->call.pool, &request, JOB_ID, job_id);
    return request;
}

static bool call(struct pg_rpc *rpc, pg_pairs request, pg_deadline deadline, pg_pairs *reply)
{
    struct pg_error error;
    const char *failure = pg_forked_call(&rpc->call, call_slurm, request, deadline, reply, &error)
                              ? pg_pairs_get(*reply, FAILURE)
                              : error.message;
    return !failure || pg_fail(rpc->call.pool, &rpc->error, "slurmctld: %s", failure);
}

void pg_rpc_load_early(struct pg_rpc *rpc, uint32_t job_id)
{
    pg_forked_call_early(&rpc->call, call_slurm, request_for(rpc, LOAD, job_id));
}

bool pg_rpc_load(struct pg_rpc *rpc, uint32_t job_id, pg_deadline deadline, pg_pairs *record)
{
    pg_pairs reply;
    bool loaded = call(rpc, request_for(rpc, LOAD, job_id), deadline, &reply);
    if (loaded)
        *record = reply;
    return loaded;
}

static int send_report(struct pg_rpc *rpc, pg_pairs request, pg_strings report,
                       pg_deadline deadline)
{
    pg_pairs reply;
    pg_pairs_add_all(rpc->call.pool, &request, REPORT, report);
    if (!call(rpc, request, deadline, &reply))
        return ETIMEDOUT;
    int code = (int)pg_pairs_get_number(reply, CODE, 0);
    if (code)
        pg_fail(rpc->call.pool, &rpc->error, "slurmctld: %s", pg_node_rpc_error(code));
    return code;
}

int pg_rpc_update(struct pg_rpc *rpc, uint32_t job_id, const char *admin_comment, pg_strings report,
                  pg_deadline deadline)
{
    pg_pairs request = request_for(rpc, UPDATE, job_id);
    pg_pairs_add(rpc->call.pool, &request, COMMENT, admin_comment);
    return send_report(rpc, request, report, deadline);
}

int pg_rpc_trial(struct pg_rpc *rpc, pg_strings report, pg_deadline deadline)
{
    return send_report(rpc, request_for(rpc, TRIAL, 0), report, deadline);
}
