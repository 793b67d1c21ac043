/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/reports.h"

#include "core/config_digest.h"
#include "launch/answer_code.h"
#include "launch/controller/receive.h"
#include "slurm/daemon.h"

static void compare_config(struct pg_pool *pool, const struct pg_hook_call *call,
                           struct pg_report *report)
{
    struct pg_policy *policy = call->services.policy;
    struct pg_health health = pg_recorder_health(call->services.recorder);
    time_t settled_by = report->config_read_at - PG_CONFIG_SETTLING_S;
    if (report->message.moment != PG_AT_LAUNCH || !report->config_digest ||
        call->config->loaded_at > settled_by || health.policy.loaded_at > settled_by)
        return;
    struct pg_launch_settings own = {
        call->config, pg_config_profile(call->config, report->tag.profile),
        .policy_hash = policy && policy->defines(policy, PG_HOOK_LAUNCH) ? health.policy.hash : 0};
    size_t count = report->findings.count;
    pg_config_digest_compare(pool, &own, report->message.node, report->config_digest,
                             &report->findings);
    if (report->findings.count > count)
        PG_PUSH(pool, &report->tag.warnings, pg_reasons[PG_CONFIG_DIFFERS].name);
}

static struct pg_launch_heard hear(struct pg_pool *pool, struct pg_report *report, void *context)
{
    const struct pg_hook_call *call = context;
    if (!call->services.recorder)
        return (struct pg_launch_heard){.reply.answer = PG_ANSWER_TAKEN};
    compare_config(pool, call, report);
    return pg_recorder_report(call->services.recorder, pool, call->config, report, time(NULL));
}

static struct pg_receipt receipt_of(struct pg_hook_call *call)
{
    static struct pg_comment_edits edits;
    return (struct pg_receipt){&edits, call->record, time(NULL), pg_daemon_control_since(),
                               hear,   call};
}

bool pg_reports_take(struct pg_pool *pool, struct pg_hook_call *call)
{
    if (call->caller != 0 && call->caller != pg_daemon_slurm_user())
        return false;
    struct pg_receipt receipt = receipt_of(call);
    struct pg_received received =
        pg_receive_report(pool, &receipt, pg_descriptor_view(call->descriptor).spank_job_env);
    if (call->record && received.reply.answer == PG_ANSWER_TAKEN)
        pg_descriptor_only_comment(call->descriptor, received.comment, received.tasks_to_say);
    else if (received.reply.answer != PG_ANSWER_NONE)
        call->result = pg_answer_code(received.reply);
    return received.reply.answer != PG_ANSWER_NONE;
}

void pg_reports_note_comment(struct pg_hook_call *call)
{
    struct pg_receipt receipt = receipt_of(call);
    if (call->descriptor->admin_comment)
        pg_receive_comment(&receipt, call->descriptor->admin_comment);
}
