/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/unforked.h"

#include "base/pairs_codec.h"
#include "core/verdict.h"
#include "launch/node/worker_protocol.h"
#include "os/random.h"
#include "slurm/daemon.h"
#include "spank/launch_request.h"
#include "spank/step_identity.h"

/* Only the record has the names of the files. */
static bool await_record(struct pg_guarded_step *guarded)
{
    pg_deadline deadline = pg_deadline_in(guarded->client.timeout);
    for (unsigned failures = 0; !pg_step_find_tag(guarded) || !guarded->has_record; failures++)
        if (guarded->has_record ||
            !pg_deadline_pause(deadline, pg_launch_retry_pause(failures, pg_random())))
            return false;
    return guarded->record.count && !pg_pairs_get_number(guarded->record, PG_JOB_HAS_ENDED, 0);
}

static pg_findings check_output(struct pg_guarded_step *guarded)
{
    guarded->node_is_checked = true; /* so that the worker of an earlier release checks nothing */
    guarded->role = PG_ROLE_STEP;
    pg_pairs request = pg_launch_request(guarded);
    pg_pairs_add(guarded->pool, &request, PG_SAY_ONLY_OUTPUT, "");
    guarded->client.deadline = pg_deadline_in(guarded->client.timeout);
    if (!pg_launch_client_consult(&guarded->client, &guarded->rpc, request, &guarded->verdict))
        return (pg_findings){0};
    return pg_findings_decode(guarded->pool, guarded->verdict);
}

/* The pilot did not start, even if it was only observed. */
static pg_pairs refuse(struct pg_guarded_step *guarded)
{
    struct pg_pool *pool = guarded->pool;
    struct pg_report *report = &guarded->report;
    report->tag = guarded->tag;
    report->tag.observe = false;
    pg_verdict_mark(pool, &report->tag, report->findings, guarded->step->node);
    pg_daemon_log_text(pool, PG_LOG_INFO, pg_verdict_text(pool, &report->tag, report->findings));
    report->tag.observe = guarded->tag.observe ||
                          pg_launch_client_term(&guarded->client, PG_SAY_MODE) == PG_MODE_OBSERVE;

    pg_pairs result = {0};
    pg_pairs_nest(pool, &result, PG_RESULT_REPORT, pg_report_encode(pool, report));
    pg_pairs_add_number(pool, &result, PG_RESULT_REPORT_IS_OWED, true);
    pg_pairs_add_number(pool, &result, PG_RESULT_REPORT_IS_STORED,
                        pg_outbox_client_put(&guarded->outbox, report));
    return result;
}

pg_pairs pg_unforked_explain(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_guarded_step guarded = {.pool = pool,
                                      .step = step,
                                      .began_at = time(NULL),
                                      .rpc = pg_rpc_open(pool),
                                      .outbox.call = &guarded.rpc.call};
    pg_launch_client_open(pool, &guarded.client, step, false);
    pg_launch_client_await_config(&guarded.client, step);
    if (await_record(&guarded))
        guarded.report.findings = check_output(&guarded);
    pg_pairs result = pg_findings_error(guarded.report.findings) ? refuse(&guarded) : (pg_pairs){0};
    pg_launch_client_close(&guarded.client);
    pg_rpc_close(&guarded.rpc);
    return result;
}
