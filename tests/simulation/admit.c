/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of spank/admit.c, around the real pg_admission. Each wait there is a callback here. */
#include "core/verdict.h"
#include "tests/simulation/world.h"

#define SUSPENSION_MS PG_SECOND

void sim_update_report(struct sim_launch *launch)
{
    struct sim_report *report = &launch->caller.report;
    struct pg_finding fault = {.reason = &pg_reasons[PG_TOKEN_MISSING], .severity = PG_ERROR};
    bool has_fault = !launch->is_good || !launch->admission.message.starts;
    *report = (struct sim_report){launch, launch->admission.message, .tag = launch->tag};
    report->tag.observe = launch->admission.mode != PG_MODE_ENFORCE;
    pg_verdict_mark(&sim.pool, &report->tag, (pg_findings){.items = &fault, .count = has_fault},
                    launch->node->name);
}

static void store(struct sim_launch *launch)
{
    launch->report_is_owed = true;
    sim_outbox_put(&launch->caller.report);
}

static void settle(struct sim_launch *launch)
{
    if (launch->report_is_owed)
        sim_outbox_remove(&launch->caller.report);
    launch->report_is_owed = false;
}

static void send_once(struct sim_launch *launch, pg_millis deadline, void (*then)(void *launch))
{
    sim_update_report(launch);
    sim_send(&launch->caller, launch->record_is_fresh ? &launch->record : NULL, deadline, then);
}

static void act(struct sim_launch *launch)
{
    launch->is_noted = launch->admission.message.starts;
    launch->note_is_synced = launch->is_unanswered;
    launch->has_reserved |= launch->is_noted;
    sim_run_task(launch);
}

static void after_report(void *subject)
{
    struct sim_launch *launch = subject;
    if (sim_is_settled(launch->caller.sent))
        settle(launch);
    launch->job_has_ended = launch->caller.sent.job_has_ended;
    act(launch);
}

static void conclude(struct sim_launch *launch)
{
    const struct pg_admission *admission = &launch->admission;
    if (launch->job_has_ended || admission->mode == PG_MODE_OFF ||
        admission->state == PG_ADMISSION_IS_STEP) {
        settle(launch);
        if (admission->state == PG_ADMISSION_IS_STEP)
            sim_run_as_step(launch);
        else
            sim_run_task(launch);
        return;
    }
    sim_update_report(launch);
    launch->verdict = admission->message.starts ? SIM_STARTS : SIM_REFUSES;
    if (admission->state != PG_ADMISSION_TO_REPORT && !launch->caller.sent.tag_is_owed) {
        settle(launch);
        act(launch);
        return;
    }
    store(launch);
    if (launch->is_unanswered || launch->caller.sent.tag_is_owed)
        after_report(launch);
    else
        send_once(launch, sim.now + SIM_REQUEST_TIMEOUT_MS, after_report);
}

static void ask(struct sim_launch *launch);

static void after_pause(void *subject)
{
    struct sim_launch *launch = subject;
    if (launch->deadline < sim.now - SUSPENSION_MS) {
        launch->deadline = sim.now + SIM_REQUEST_TIMEOUT_MS;
    } else if (launch->deadline <= sim.now) {
        launch->is_unanswered = true;
        pg_admission_give_up(&launch->admission);
    }
    ask(launch);
}

static void go_on(struct sim_launch *launch, bool was_answered)
{
    if (was_answered) {
        ask(launch);
        return;
    }
    pg_millis pause = sim_retry_pause(launch->failures++ / 2);
    pg_millis left = launch->deadline - sim.now;
    sim_after(pause < left ? pause : left, launch->node, after_pause, launch);
}

static void after_late_load(struct sim_caller *caller)
{
    struct sim_launch *launch = caller->owner;
    launch->has_record = launch->record_is_fresh = caller->response.status == SIM_SERVED;
    if (launch->has_record) {
        launch->record = caller->response.record;
        if (!launch->tag.started)
            launch->tag.started = pg_tag_start_node(&launch->record.tag);
        launch->admission.restarted = launch->record.restarts;
        pg_admission_begin(&launch->admission, launch->tag.started);
    }
    go_on(launch, launch->has_record);
}

static void after_holder_load(struct sim_caller *caller)
{
    struct sim_launch *launch = caller->owner;
    bool was_answered = caller->response.status == SIM_SERVED;
    if (was_answered)
        pg_admission_hear_of_holder(&launch->admission, caller->response.record.state == SIM_ENDED);
    go_on(launch, was_answered);
}

static void after_question(void *subject)
{
    struct sim_launch *launch = subject;
    struct pg_launch_reply reply = launch->caller.sent.reply;
    launch->record_is_fresh &= reply.answer > PG_ANSWER_AGAIN;
    launch->job_has_ended = launch->caller.sent.job_has_ended;
    pg_admission_hear(&launch->admission, reply);
    go_on(launch, launch->job_has_ended ||
                      (reply.answer != PG_ANSWER_NONE && reply.answer != PG_ANSWER_AGAIN));
}

static void ask(struct sim_launch *launch)
{
    const struct pg_admission *admission = &launch->admission;
    if (admission->state >= PG_ADMISSION_AGREED || launch->job_has_ended)
        conclude(launch);
    else if (!launch->has_record)
        sim_load(&launch->caller, launch->job, launch->deadline, after_late_load);
    else if (admission->state == PG_ADMISSION_NEEDS_HOLDER)
        sim_load(&launch->caller, sim.jobs.items[admission->holder - 1], launch->deadline,
                 after_holder_load);
    else
        send_once(launch, launch->deadline, after_question);
}

void sim_admit(struct sim_launch *launch)
{
    struct pg_admission *admission = &launch->admission;
    launch->record_is_fresh = launch->has_record;
    pg_admission_begin(admission, pg_tag_has_start_mark(&launch->tag));
    sim_update_report(launch);
    if (admission->state == PG_ADMISSION_ASKS && !admission->message.starts)
        store(launch);
    if (launch->deadline < sim.now + SIM_REQUEST_TIMEOUT_MS)
        launch->deadline = sim.now + SIM_REQUEST_TIMEOUT_MS;
    if (admission->message.lock || admission->restarted)
        admission->message.answer_by = launch->deadline / PG_SECOND + launch->node->clock_error_s;
    ask(launch);
}
