/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/report_send.h"

#include "base/text.h"
#include "slurm/answer_code.h"

/* A step's own tag proves nothing, since its user may have changed it. */
static bool has_other_source(struct pg_pool *pool, const struct pg_report *report, pg_pairs record)
{
    struct pg_tag tag;
    if (report->message.moment == PG_AT_STEP ||
        !pg_tag_read(pool, pg_pairs_get(record, "admin_comment"), &tag))
        return false;
    PG_EACH (capture, report->tag.captures)
        if (!pg_equal(capture->value, pg_pairs_get(tag.captures, capture->key)))
            return true;
    return !pg_equal(tag.profile, report->tag.profile);
}

/*
 * A requeue sets a new submit time. After a crash, a task's id may go to another task. Times are in
 * seconds and by two clocks, so the source is compared too.
 */
bool pg_report_is_about(struct pg_pool *pool, const struct pg_report *report, pg_pairs record)
{
    return pg_pairs_get_number(record, PG_JOB_OWNER, -1) == report->message.user_id &&
           !has_other_source(pool, report, record) &&
           (!report->array_task ||
            pg_equal(report->array_task, pg_pairs_get(record, PG_JOB_ARRAY_TASK))) &&
           (pg_pairs_get_number(record, PG_JOB_RESTARTS, 0) > report->restarts ||
            pg_pairs_get_number(record, PG_JOB_SUBMIT_TIME, 0) <= report->submitted_by);
}

static pg_strings as_list(struct pg_pool *pool, const struct pg_report *report)
{
    return pg_report_to_list(pool, pg_report_encode(pool, report));
}

static void find_tag_unwritable(struct pg_rpc *rpc, struct pg_report *report, bool by_plugin)
{
    struct pg_pool *pool = rpc->call.pool;
    const char *message = pg_format(
        pool, "%s cannot write the tag of job %u: %s%s", report->message.node,
        report->message.job_id,
        by_plugin ? "a plugin before pilotguard in JobSubmitPlugins refused the update: " : "",
        rpc->error.message);
    PG_EACH (finding, report->findings)
        if (pg_equal(finding->message, message))
            return;
    struct pg_finding *finding =
        pg_add_finding(pool, &report->findings, PG_RECORD_LOST, "%s", message);
    if (!by_plugin)
        return;
    finding->detail =
        "slurm_job_modify in job_submit.lua sees each verdict as an update from root.";
    finding->remedy = PG_OTHER_PLUGIN_REMEDY;
}

/* Returns false if the report must go as a trial submission instead. */
static bool send_update(struct pg_rpc *rpc, struct pg_report *report, pg_pairs record,
                        pg_deadline deadline, struct pg_sent *sent)
{
    struct pg_pool *pool = rpc->call.pool;
    struct pg_report update = *report;
    update.comment = pg_pairs_get(record, "admin_comment");
    update.comment_read_at = pg_pairs_get_number(record, PG_JOB_READ_AT, 0);
    /* The comment is composed here too, for a controller whose plugin is older or absent. */
    int code = pg_rpc_update(rpc, report->message.job_id, pg_report_comment(pool, &update, NULL),
                             as_list(pool, &update), deadline);
    sent->reply =
        code ? pg_answer_of_code(code) : (struct pg_launch_reply){.answer = PG_ANSWER_TAKEN};
    enum pg_rpc_failure failure = pg_node_rpc_failure(code);
    if (sent->reply.answer != PG_ANSWER_NONE || failure == PG_RPC_SILENT)
        return true;
    sent->job_has_ended = failure == PG_RPC_JOB_ENDED;
    sent->tag_is_owed = failure == PG_RPC_NOT_YET;
    if (failure == PG_RPC_NO_UPDATE || failure == PG_RPC_REFUSED)
        find_tag_unwritable(rpc, report, failure == PG_RPC_REFUSED);
    return false;
}

static struct pg_launch_reply send_trial(struct pg_rpc *rpc, const struct pg_report *report,
                                         pg_deadline deadline)
{
    int code = pg_rpc_trial(rpc, as_list(rpc->call.pool, report), deadline);
    struct pg_launch_reply reply = pg_answer_of_code(code);
    if (reply.answer != PG_ANSWER_NONE || pg_node_rpc_failure(code) == PG_RPC_SILENT)
        return reply;
    /* A controller that died just now gives strange codes too, but answers no further request. */
    pg_pairs record;
    if (pg_rpc_load(rpc, report->message.job_id, deadline, &record)) {
        reply.answer = PG_ANSWER_BLOCKED;
        pg_fail(rpc->call.pool, &rpc->error,
                "no report reaches the controller's pilotguard plugin");
    }
    return reply;
}

/* Only the record shows if a step is a pilot's, and if a pilot that ended badly was told to. */
static bool is_mistaken(struct pg_pool *pool, const struct pg_report *report, pg_pairs record)
{
    struct pg_tag tag;
    if (report->message.moment == PG_AT_STEP)
        return !pg_tag_read(pool, pg_pairs_get(record, "admin_comment"), &tag);
    return pg_report_end_reason(report) &&
           (pg_pairs_get_number(record, PG_JOB_WAS_KILLED, 0) ||
            pg_pairs_get_number(record, PG_JOB_RESTARTS, 0) > report->restarts);
}

struct pg_sent pg_report_send(struct pg_rpc *rpc, struct pg_report *report, const pg_pairs *record,
                              pg_deadline deadline)
{
    pg_pairs read;
    struct pg_sent sent = {0};
    if (record)
        read = *record;
    else if (!pg_rpc_load(rpc, report->message.job_id, deadline, &read))
        return sent;
    sent.controller_is_up = true;
    bool is_about = pg_report_is_about(rpc->call.pool, report, read);
    sent.job_has_ended = is_about && pg_pairs_get_number(read, PG_JOB_HAS_ENDED, 0);
    if (is_about && is_mistaken(rpc->call.pool, report, read)) {
        sent.reply.answer = PG_ANSWER_TAKEN;
        return sent;
    }
    if (is_about && !sent.job_has_ended && send_update(rpc, report, read, deadline, &sent))
        return sent;
    /* The launch of a job that has ended is called off, so it has no verdict. */
    if (!(sent.job_has_ended && report->message.asks))
        sent.reply = send_trial(rpc, report, deadline);
    return sent;
}

bool pg_report_is_settled(struct pg_sent sent)
{
    return !sent.tag_is_owed &&
           (sent.reply.answer == PG_ANSWER_TAKEN || sent.reply.answer == PG_ANSWER_BLOCKED);
}
