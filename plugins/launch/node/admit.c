/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/admit.h"

#include "base/text.h"
#include "core/verdict.h"
#include "launch/node/identify.h"
#include "launch/node/outbox.h"
#include "launch/node/send.h"

/* A wait that overruns its deadline by more than this was suspended, not left unanswered. */
#define SUSPENSION_MS PG_SECOND

struct admitting {
    struct pg_guarded_step *guarded;
    struct pg_admission admission;
    bool info_is_fresh;
    struct pg_sent sent;
};

static bool only_warns(const struct pg_guarded_step *guarded, enum pg_reason_id reason)
{
    return pg_strings_have(guarded->checks.only_warns, pg_reasons[reason].name);
}

static struct pg_admission describe(const struct pg_guarded_step *guarded)
{
    struct pg_admission admission = {
        .message = guarded->report.message,
        .mode = guarded->tag.observe ? PG_MODE_OBSERVE : PG_MODE_ENFORCE,
        .restarted = guarded->report.restarts,
        .lock_is_counted = guarded->checks.lock_is_counted,
        .has_siblings = guarded->info.het_job_id && guarded->report.message.is_shared,
        .claimed_warns = only_warns(guarded, PG_ALREADY_CLAIMED),
        .unknown_warns = only_warns(guarded, PG_STATE_UNKNOWN),
    };
    admission.message.starts = !pg_findings_error(guarded->report.findings);
    admission.message.lock = guarded->checks.lock;
    admission.message.may_repeat =
        guarded->checks.requeue_allowed || only_warns(guarded, PG_ALREADY_STARTED);
    return admission;
}

/* Brings the report and its tag into line with the admission and the findings. */
static void update_report(struct admitting *admitting)
{
    struct pg_guarded_step *guarded = admitting->guarded;
    struct pg_report *report = &guarded->report;
    guarded->tag.observe = admitting->admission.mode != PG_MODE_ENFORCE;
    report->message = admitting->admission.message;
    report->tag = guarded->tag;
    pg_verdict_mark(guarded->pool, &report->tag, report->findings, guarded->step->node);
}

/* The checks ran on the copy of the tag, which shows neither a restart nor a start. */
static void read_info_late(struct admitting *admitting, pg_deadline deadline)
{
    struct pg_guarded_step *guarded = admitting->guarded;
    admitting->info_is_fresh = pg_identify_reload(guarded, deadline);
    if (!guarded->info.exists)
        return;
    if (!guarded->tag.started)
        guarded->tag.started = pg_tag_start_node(&guarded->info.tag);
    admitting->admission.restarted = guarded->info.restarts;
    pg_admission_begin(&admitting->admission, guarded->tag.started);
}

static bool look_up_holder(struct admitting *admitting, pg_deadline deadline)
{
    const struct pg_guarded_step *guarded = admitting->guarded;
    struct pg_admission *admission = &admitting->admission;
    struct pg_job_info info;
    if (!pg_identify_load(guarded->io, admission->holder, deadline, &info))
        return false;
    struct pg_rival rival = {.job = pg_identify_job_key(guarded->pool, admission->holder, &info),
                             .job_id = admission->holder,
                             .user_id = info.owner,
                             .is_sibling = admission->has_siblings &&
                                           info.het_job_id == guarded->info.het_job_id};
    pg_admission_hear_of_holder(admission, rival, admission->holder && !info.is_queued);
    return true;
}

static void send_once(struct admitting *admitting, pg_deadline deadline)
{
    struct pg_guarded_step *guarded = admitting->guarded;
    update_report(admitting);
    admitting->sent = pg_send_report(guarded->io, &guarded->report,
                                     admitting->info_is_fresh ? &guarded->info : NULL, deadline);
    admitting->info_is_fresh &= admitting->sent.reply.answer > PG_ANSWER_AGAIN;
}

/* Takes the admission one request further. False if that brought no answer. */
static bool ask_once(struct admitting *admitting, pg_deadline deadline)
{
    struct pg_guarded_step *guarded = admitting->guarded;
    struct pg_admission *admission = &admitting->admission;
    if (!guarded->has_info) {
        read_info_late(admitting, deadline);
        return guarded->has_info;
    }
    if (admission->state == PG_ADMISSION_NEEDS_HOLDER)
        return look_up_holder(admitting, deadline);
    send_once(admitting, deadline);
    enum pg_answer answer = admitting->sent.reply.answer;
    guarded->job_has_ended = admitting->sent.job_has_ended;
    guarded->is_unanswered = answer == PG_ANSWER_BLOCKED;
    if (answer == PG_ANSWER_BLOCKED && admitting->sent.tag_is_owed)
        return false;
    pg_admission_hear(admission, admitting->sent.reply);
    return guarded->job_has_ended || (answer != PG_ANSWER_NONE && answer != PG_ANSWER_AGAIN);
}

/* The answer gets what the checks have left of LaunchTimeout, and at least a quarter. */
static void ask(struct admitting *admitting)
{
    struct pg_guarded_step *guarded = admitting->guarded;
    struct pg_admission *admission = &admitting->admission;
    struct pg_io *io = guarded->io;
    struct pg_retry retry = {pg_guarded_rpc_deadline(guarded), 0};
    if (retry.deadline < guarded->checks.deadline)
        retry.deadline = guarded->checks.deadline;
    if (admission->message.lock || admission->restarted)
        admission->message.answer_by =
            io->date() + guarded->info.clock_lead_s + pg_io_left_ms(io, retry.deadline) / PG_SECOND;
    while (admission->state < PG_ADMISSION_AGREED && !guarded->job_has_ended) {
        if (ask_once(admitting, retry.deadline) || pg_io_retry(io, &retry))
            continue;
        if (retry.deadline < pg_io_deadline_in(io, -SUSPENSION_MS)) {
            retry.deadline = pg_guarded_rpc_deadline(guarded);
            io->expect_within(io, guarded->checks.timeout);
        } else {
            guarded->is_unanswered = true;
            pg_admission_give_up(admission);
        }
    }
}

static bool has_reason(pg_findings findings, enum pg_reason_id reason)
{
    PG_EACH (finding, findings)
        if (finding->reason == &pg_reasons[reason])
            return true;
    return false;
}

static void find_obstacle(const struct admitting *admitting)
{
    struct pg_guarded_step *guarded = admitting->guarded;
    const struct pg_admission *admission = &admitting->admission;
    struct pg_pool *pool = guarded->pool;
    pg_findings *findings = &guarded->report.findings;
    const char *lock = guarded->checks.lock_name;
    const char *node = guarded->step->node;
    uint32_t job_id = admission->message.job_id;
    size_t count = findings->count;

    if (admission->obstacle == PG_OBSTACLE_STARTED && !has_reason(*findings, PG_ALREADY_STARTED))
        pg_verdict_find_started(pool, findings, job_id, pg_tag_start_node(&guarded->tag), node);
    else if (admission->obstacle == PG_OBSTACLE_CLAIMED)
        pg_verdict_find_claimed(pool, findings, lock, admission->lock_is_counted,
                                admission->holder ? pg_format(pool, "job %u", admission->holder)
                                                  : "another job");
    else if (admission->obstacle == PG_OBSTACLE_START_UNKNOWN)
        pg_verdict_find_mark_unknown(pool, findings, job_id, node);
    else if (admission->obstacle == PG_OBSTACLE_LOCK_UNKNOWN)
        pg_add_finding(pool, findings, PG_STATE_UNKNOWN, "%s cannot learn whether %s is free: %s",
                       node, lock, guarded->io->error.message)
            ->remedy =
            "Make sure that slurmctld answers, or set ClaimDir= to decide locks without it.";

    if (findings->count > count && admission->message.starts && admission->mode == PG_MODE_ENFORCE)
        findings->items[count].severity = PG_WARNING;
    guarded->report.controller_silent |= admission->obstacle >= PG_OBSTACLE_START_UNKNOWN;
}

static void find_unrecorded(struct pg_guarded_step *guarded)
{
    pg_add_finding(guarded->pool, &guarded->report.findings, PG_RECORD_LOST,
                   "%s could not record the launch of job %u yet: %s", guarded->step->node,
                   guarded->step->job.job_id, guarded->io->error.message)
        ->remedy = "Nothing is needed: the node tells slurmctld once that answers.";
}

static void store(struct pg_guarded_step *guarded)
{
    guarded->report_is_owed = true;
    guarded->report_is_stored = pg_outbox_store(guarded->io, &guarded->report);
}

static void settle(struct pg_guarded_step *guarded)
{
    if (guarded->report_is_owed)
        pg_outbox_drop(guarded->io, &guarded->report);
    guarded->report_is_owed = false;
}

/* For an outcome that the controller has not agreed to, or whose tag it could not write yet. */
static void report_outcome(struct admitting *admitting)
{
    struct pg_guarded_step *guarded = admitting->guarded;
    bool may_answer = !guarded->is_unanswered && !admitting->sent.tag_is_owed;
    find_obstacle(admitting);
    if (guarded->is_unanswered && admitting->sent.reply.answer != PG_ANSWER_BLOCKED)
        find_unrecorded(guarded);
    update_report(admitting);
    store(guarded);
    if (may_answer)
        send_once(admitting, pg_guarded_rpc_deadline(guarded));
    if (pg_sent_is_settled(admitting->sent))
        settle(guarded);
    else if (may_answer)
        find_unrecorded(guarded);
    guarded->job_has_ended = admitting->sent.job_has_ended;
}

bool pg_admit_launch(struct pg_guarded_step *guarded)
{
    struct admitting admitting = {guarded, describe(guarded), .info_is_fresh = guarded->has_info};
    struct pg_admission *admission = &admitting.admission;
    if (guarded->info.exists && guarded->tag_is_copy)
        pg_add_finding(guarded->pool, &guarded->report.findings, PG_RECORD_LOST,
                       "the tag of job %u is gone from its AdminComment",
                       guarded->step->job.job_id);
    pg_admission_begin(admission, pg_tag_has_start_mark(&guarded->tag));
    update_report(&admitting);
    if (admission->state == PG_ADMISSION_ASKS && !admission->message.starts)
        store(guarded);
    ask(&admitting);

    guarded->is_off = admission->mode == PG_MODE_OFF;
    if (guarded->job_has_ended || guarded->is_off || admission->state == PG_ADMISSION_IS_STEP) {
        settle(guarded);
        guarded->tag.observe |= guarded->is_off;
        return admission->state != PG_ADMISSION_IS_STEP;
    }
    update_report(&admitting);
    if (admission->state == PG_ADMISSION_TO_REPORT || admitting.sent.tag_is_owed)
        report_outcome(&admitting);
    else
        settle(guarded);
    if (admission->message.starts)
        pg_outbox_remember_start(guarded->io, &guarded->report, guarded->is_unanswered);
    return true;
}

void pg_admit_step(struct pg_guarded_step *guarded)
{
    struct pg_report *report = &guarded->report;
    report->tag = guarded->tag;
    if (!pg_verdict_refusal(&report->tag, report->findings) && !guarded->node_is_checked)
        pg_outbox_remember_start(guarded->io, report, false);
    if (guarded->role != PG_ROLE_STEP || !pg_findings_error(report->findings))
        return;
    report->message.moment = PG_AT_STEP;
    store(guarded);
    if (pg_sent_is_settled(pg_send_report(guarded->io, report,
                                          guarded->has_info ? &guarded->info : NULL,
                                          pg_guarded_rpc_deadline(guarded))))
        settle(guarded);
}
