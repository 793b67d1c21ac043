/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/receive.h"

#include <string.h>

#include "base/text.h"
#include "core/config_digest.h"
#include "os/random.h"
#include "slurm/answer_code.h"
#include "slurm/daemon.h"

/*
 * A hook cannot read a job's AdminComment, so a report brings the text that its node read. This
 * table shows if someone has set another since. Jobs may share a slot, which costs a node one more
 * reading at worst. slurmctld runs job_modify under its job write lock, so there is no other lock.
 */
static struct comment_edit {
    time_t time;
    uint64_t text_hash;
} comment_edits[4093];

static struct comment_edit *edit_of(const void *record)
{
    return &comment_edits[(uintptr_t)record % PG_COUNT(comment_edits)];
}

static uint64_t hash_of(const char *comment)
{
    return pg_hash(comment ? comment : "", comment ? strlen(comment) : 0);
}

void pg_receive_note_comment(const struct pg_hook_call *call)
{
    if (call->descriptor->admin_comment)
        *edit_of(call->record) =
            (struct comment_edit){time(NULL), hash_of(call->descriptor->admin_comment)};
}

static bool was_edited_since(const void *record, const struct pg_report *report)
{
    const struct comment_edit *edit = edit_of(record);
    return edit->time && edit->time >= report->comment_read_at && edit->time <= time(NULL) &&
           edit->text_hash != hash_of(report->comment);
}

/* libslurm sends a request again to the next controller, which may have given its id to a new job.
 */
static bool was_read_from_earlier_controller(const struct pg_report *report)
{
    time_t since = pg_daemon_control_since();
    return report->comment_read_at <= since && since <= time(NULL);
}

/* Such a node has decided already, and has written its verdict into the update's comment. */
static bool complete_from_update(struct pg_pool *pool, const struct pg_job *update,
                                 struct pg_report *report)
{
    report->comment = pg_copy(pool, update->admin_comment);
    if (!pg_tag_read(pool, report->comment, &report->tag))
        return false;
    report->message.user_id = (uint32_t)update->user_id;
    report->message.launch = pg_random();
    report->message.job_id = update->job_id;
    report->message.node = report->tag.node ? report->tag.node : "unknown";
    report->message.starts = report->tag.launch != PG_LAUNCH_REFUSED;
    report->message.job = report->submission ? pg_report_job_key(pool, report) : 0;
    return true;
}

/* The report shares no memory with the descriptor. */
static bool read_report(struct pg_pool *pool, const struct pg_hook_call *call,
                        struct pg_report *report)
{
    if (call->caller != 0 && call->caller != pg_daemon_slurm_user())
        return false;
    struct pg_job job = pg_descriptor_view(call->descriptor);
    return pg_report_decode(pool, pg_report_from_list(pool, job.spank_job_env), report) &&
           (!report->is_from_first_release || complete_from_update(pool, &job, report));
}

static void compare_config(struct pg_pool *pool, const struct pg_hook_call *call,
                           struct pg_report *report)
{
    struct pg_policy *policy = call->services.policy;
    struct pg_health health = pg_recorder_health(call->services.recorder);
    time_t settled_by = report->config_read_at - PG_CONFIG_SETTLING_S;
    if (report->message.moment != PG_AT_LAUNCH || !report->config_digest ||
        call->config->loaded_at > settled_by || health.policy_loaded_at > settled_by)
        return;
    struct pg_launch_settings own = {
        call->config, pg_config_profile(call->config, report->tag.profile),
        .policy_hash = policy && policy->defines(policy, PG_HOOK_LAUNCH) ? health.policy_hash : 0};
    size_t count = report->findings.count;
    pg_config_digest_compare(pool, &own, report->message.node, report->config_digest,
                             &report->findings);
    if (report->findings.count > count)
        PG_PUSH(pool, &report->tag.warnings, pg_reasons[PG_CONFIG_DIFFERS].name);
}

static struct pg_launch_heard hear(struct pg_pool *pool, const struct pg_hook_call *call,
                                   struct pg_report *report)
{
    if (!call->services.recorder)
        return (struct pg_launch_heard){.reply.answer = PG_ANSWER_TAKEN};
    compare_config(pool, call, report);
    return pg_recorder_report(call->services.recorder, pool, call->config, report, time(NULL));
}

bool pg_receive_update(struct pg_pool *pool, struct pg_hook_call *call)
{
    struct pg_report report;
    if (!read_report(pool, call, &report))
        return false;
    struct pg_launch_heard heard = {.reply.answer = PG_ANSWER_AGAIN};
    if (report.is_from_first_release ||
        !(was_edited_since(call->record, &report) || was_read_from_earlier_controller(&report)))
        heard = hear(pool, call, &report);
    if (heard.reply.answer != PG_ANSWER_TAKEN) {
        call->result = pg_answer_code(heard.reply);
        return true;
    }
    const char *started_on =
        heard.start.flags && !report.is_from_first_release ? heard.start.node : NULL;
    pg_descriptor_only_comment(
        call->descriptor, heard.is_outdated ? NULL : pg_report_comment(pool, &report, started_on));
    return true;
}

bool pg_receive_trial(struct pg_pool *pool, struct pg_hook_call *call)
{
    struct pg_report report;
    if (!read_report(pool, call, &report))
        return false;
    call->result = pg_answer_code(hear(pool, call, &report).reply);
    return true;
}
