/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/send.h"

#include "base/text.h"
#include "launch/answer_code.h"
#include "launch/node/identify.h"

/* Slurm looks at time limits this often, and sends a --signal early rather than late. */
#define SIGNAL_LEAD_S 30

static void find_tag_unwritable(struct pg_pool *pool, struct pg_report *report,
                                const struct pg_rpc_reply *reply)
{
    const char *message = pg_format(pool, "%s cannot write the tag of job %u: slurmctld: %s",
                                    report->message.node, report->message.job_id, reply->error);
    PG_EACH (finding, report->findings)
        if (pg_equal(finding->message, message))
            return;
    struct pg_finding *finding =
        pg_add_finding(pool, &report->findings, PG_RECORD_LOST, "%s", message);
    finding->remedy = "Nothing is needed: `pilotguard why` has the verdict.";
    if (!reply->has_lua_plugin)
        return;
    finding->detail = "JobSubmitPlugins has lua, so slurm_job_modify in job_submit.lua sees each "
                      "verdict as an update from root, and may have refused it.";
    finding->remedy = PG_OTHER_PLUGIN_REMEDY;
}

/* Slurm writes AdminComment before it tests the job again, as against a partition turned inactive.
 */
static bool was_written(struct pg_io *io, const struct pg_rpc *update, const char *before,
                        pg_deadline deadline)
{
    struct pg_job_info info;
    return pg_identify_load(io, update->job_id, deadline, &info) && info.exists &&
           (pg_equal(info.admin_comment, update->admin_comment) ||
            !pg_equal(info.admin_comment, before));
}

/* Returns false if the report must go as a trial submission instead. */
static bool send_update(struct pg_io *io, struct pg_report *report, const struct pg_job_info *info,
                        pg_deadline deadline, struct pg_sent *sent)
{
    struct pg_report update = *report;
    update.comment = info->admin_comment;
    update.comment_read_at = info->read_at;
    update.tasks_to_say = info->tasks_to_say;
    /* The comment is composed here too, for a controller that has no plugin. */
    struct pg_rpc rpc = {PG_RPC_UPDATE, report->message.job_id, info->tasks_to_say,
                         pg_report_comment(io->pool, &update, NULL),
                         .report = pg_report_to_list(io->pool, &update)};
    struct pg_rpc_reply reply = pg_io_ask(io, &rpc, deadline);
    sent->reply = pg_answer_of_code((int)reply.code);
    if (reply.status == PG_RPC_DONE)
        sent->reply.answer = PG_ANSWER_TAKEN;
    if (sent->reply.answer != PG_ANSWER_NONE || reply.status == PG_RPC_SILENT)
        return true;
    sent->job_has_ended = reply.status == PG_RPC_JOB_ENDED;
    sent->tag_is_owed = reply.status == PG_RPC_NOT_YET;
    if (reply.status == PG_RPC_REFUSED && !was_written(io, &rpc, info->admin_comment, deadline))
        find_tag_unwritable(io->pool, report, &reply);
    return false;
}

struct pg_launch_reply pg_send_trial(struct pg_io *io, const struct pg_report *report,
                                     pg_deadline deadline)
{
    struct pg_rpc rpc = {PG_RPC_TRIAL, .report = pg_report_to_list(io->pool, report)};
    struct pg_rpc_reply reply = pg_io_ask(io, &rpc, deadline);
    struct pg_launch_reply answer = pg_answer_of_code((int)reply.code);
    /* A controller that died just now gives strange codes too, but answers no further request. */
    struct pg_job_info info;
    if (answer.answer == PG_ANSWER_NONE && reply.status != PG_RPC_SILENT &&
        pg_identify_load(io, report->message.job_id, deadline, &info)) {
        answer.answer = PG_ANSWER_BLOCKED;
        pg_fail(io->pool, &io->error, "no report reaches the controller's pilotguard plugin");
    }
    return answer;
}

/* Slurm keeps no record of a signal that a script may catch, but one is due near the limit. */
static bool was_told_to_end(const struct pg_report *report, const struct pg_job_info *info)
{
    time_t warning_s = (time_t)info->tag.signal_before;
    bool is_warned = warning_s && info->end_time && !info->has_ended &&
                     info->end_time - info->read_at <= warning_s + SIGNAL_LEAD_S;
    return info->was_killed || info->restarts > report->restarts || is_warned;
}

/*
 * Only Slurm can tell if a step is a pilot's, and if a pilot that ended badly was told to. A step's
 * own tag is its user's word, so the job's takes its place.
 */
static bool is_confirmed(struct pg_report *report, const struct pg_job_info *info, bool is_about)
{
    if (report->message.moment != PG_AT_STEP)
        return !(is_about && pg_report_end_reason(report) && was_told_to_end(report, info));
    if (!is_about || !info->tag.profile)
        return false;
    bool observe = report->tag.observe;
    report->tag = info->tag;
    report->tag.observe = observe;
    return true;
}

struct pg_sent pg_send_report(struct pg_io *io, struct pg_report *report,
                              const struct pg_job_info *info, pg_deadline deadline)
{
    struct pg_job_info read;
    struct pg_sent sent = {0};
    if (!info && !pg_identify_load(io, report->message.job_id, deadline, &read))
        return sent;
    info = info ? info : &read;
    sent.controller_is_up = true;
    bool is_about = pg_identify_is_about(report, info);
    sent.job_has_ended = is_about && info->has_ended;
    if (!is_confirmed(report, info, is_about)) {
        sent.reply.answer = PG_ANSWER_TAKEN;
        sent.is_dropped = true;
        return sent;
    }
    if (pg_report_end_reason(report)) {
        struct pg_rpc rpc = {PG_RPC_LOAD_NODE, .node = report->message.node};
        report->node_drains = pg_io_ask(io, &rpc, deadline).node_is_draining;
    }
    /* Back-off compares this time with the controller's own. */
    if (is_about && report->is_by_node_clock && !info->restarts) {
        report->submitted_by = info->submit_time;
        report->is_by_node_clock = false;
    }
    if (is_about && !sent.job_has_ended && send_update(io, report, info, deadline, &sent))
        return sent;
    /* The launch of a job that has ended is called off, so it has no verdict. */
    if (!(sent.job_has_ended && report->message.asks))
        sent.reply = pg_send_trial(io, report, deadline);
    return sent;
}

bool pg_sent_is_settled(struct pg_sent sent)
{
    return !sent.tag_is_owed &&
           (sent.reply.answer == PG_ANSWER_TAKEN || sent.reply.answer == PG_ANSWER_BLOCKED);
}
