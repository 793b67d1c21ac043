/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The modify hook: receive the nodes' reports, and keep pilots from becoming requeueable. */

#include "job_submit/job_submit_lua/hook.h"
#include "job_submit/reports.h"

static bool needs_decision(const struct pg_hook_call *call, const struct pg_job *update)
{
    struct pg_policy *policy = call->services.policy;
    return call->config->mode != PG_MODE_OFF &&
           (pg_update_turns_requeue_on(update) ||
            (policy && policy->defines(policy, PG_HOOK_MODIFY)));
}

void pg_hook_modify(struct pg_pool *pool, void *context)
{
    struct pg_hook_call *call = context;
    if (pg_reports_take(pool, call) || !pg_hook_has_config(pool, call) ||
        !pg_job_submit_lua_hook(pool, call))
        return;
    pg_reports_note_comment(call);
    struct pg_job update = pg_descriptor_view(call->descriptor);
    if (!needs_decision(call, &update))
        return;

    const char *marker = NULL;
    struct pg_tag tag;
    struct pg_request request = {.config = call->config,
                                 .policy = call->services.policy,
                                 .job = &update,
                                 .now = time(NULL),
                                 .tag = &tag};
    if (!pg_descriptor_identify(pool, call->record, PG_ENV_TAG, &marker, &update.job_id))
        request.tag = NULL;
    else if (!pg_tag_read(pool, marker, &tag))
        return;

    struct pg_decision decision = pg_decide_update(pool, &request);
    if (pg_hook_postpone(pool, call, &decision))
        return;
    if (call->services.recorder && request.tag && decision.findings.count)
        pg_recorder_update(call->services.recorder, &request, &decision);
    pg_hook_announce(pool, call, &decision);
    if (!decision.rejected)
        pg_descriptor_edit(pool, call->descriptor, decision.edits);
}
