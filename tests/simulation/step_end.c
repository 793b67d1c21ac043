/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of a task's life, and of spank/step_end.c, which holds back the news of its end. */
#include "tests/simulation/world.h"

#define LONGEST_WAIT_FOR_TAG_MS (2 * PG_MINUTE)
#define MIN_RUN_TIME_MS PG_SECOND

static void deliver(struct sim_launch *launch);

static bool waits(const struct sim_launch *launch)
{
    return !launch->job->steps && sim.options.without != SIM_DELIVERY_BEFORE_END;
}

static void report_short_run(void *subject)
{
    struct sim_launch *launch = subject;
    if (!launch->is_short || launch->ended_early) {
        sim_slurm_complete(launch);
        return;
    }
    launch->ended_early = true;
    launch->caller.report.message.moment = PG_AT_END;
    sim_outbox_put(&launch->caller.report);
    deliver(launch);
}

static void after_delivery(struct sim_launch *launch)
{
    sim_after(0, launch->node, report_short_run, launch);
}

static void attempt(void *subject);

static void after_attempt(void *subject)
{
    struct sim_launch *launch = subject;
    struct sim_sent sent = launch->caller.sent;
    if (sim_is_settled(sent))
        sim_outbox_remove(&launch->caller.report);
    if (sent.reply.answer == PG_ANSWER_NONE || sent.reply.answer == PG_ANSWER_AGAIN)
        launch->deadline = sim.now + LONGEST_WAIT_FOR_TAG_MS;
    if (sim.now >= launch->deadline && !sim_is_settled(sent)) {
        SIM_TRACE("%04x stops waiting for its tag", (uint16_t)launch->id);
        launch->left_untagged = true;
    }
    if (sim_is_settled(sent) || !waits(launch) || sent.job_has_ended ||
        sim.now >= launch->deadline) {
        after_delivery(launch);
        return;
    }
    pg_millis pause = sim_retry_pause(launch->failures++);
    pg_millis left = launch->deadline - sim.now;
    sim_after(pause < left ? pause : left, launch->node, attempt, launch);
}

static void attempt(void *subject)
{
    struct sim_launch *launch = subject;
    if (!sim_outbox_has(&launch->caller.report)) {
        after_delivery(launch);
    } else {
        sim_send(&launch->caller, NULL,
                 sim.now + (waits(launch) ? SIM_SEND_TIMEOUT_MS : SIM_REQUEST_TIMEOUT_MS),
                 after_attempt);
    }
}

static void deliver(struct sim_launch *launch)
{
    launch->failures = 0;
    launch->deadline = sim.now + LONGEST_WAIT_FOR_TAG_MS;
    attempt(launch);
}

static void end_task(void *subject)
{
    struct sim_launch *launch = subject;
    if (launch->report_is_owed)
        deliver(launch);
    else
        after_delivery(launch);
}

static void run(struct sim_launch *launch)
{
    pg_millis lasts = sim.now < sim.faults_end_at && sim_percent(40)
                          ? sim_between(MIN_RUN_TIME_MS, 30 * PG_SECOND)
                          : 100;
    launch->ran_at = sim.now;
    launch->is_short = launch->verdict && lasts < MIN_RUN_TIME_MS && launch->id % 2;
    sim_after(lasts, launch->node, end_task, launch);
}

void sim_run_as_step(struct sim_launch *launch)
{
    SIM_TRACE("%04x runs as a step", (uint16_t)launch->id);
    launch->is_noted = launch->has_record;
    run(launch);
}

/* spank/plugin.c's last look, at SLURM_RESTART_COUNT, for a node that never read the job. */
static bool is_refused_as_restarted(const struct sim_launch *launch)
{
    return !launch->has_record && launch->restart_count && !launch->job->may_repeat &&
           launch->admission.mode == PG_MODE_ENFORCE && launch->admission.message.starts;
}

void sim_run_task(struct sim_launch *launch)
{
    if (launch->job_has_ended) {
        SIM_TRACE("%04x is called off, since its job has ended", (uint16_t)launch->id);
        launch->was_cut_short = true;
        sim_slurm_complete(launch);
        return;
    }
    if (is_refused_as_restarted(launch)) {
        launch->admission.message.starts = false;
        launch->admission.obstacle = PG_OBSTACLE_START_UNKNOWN;
        launch->verdict = SIM_REFUSES;
        sim_update_report(launch);
        sim_outbox_put(&launch->caller.report);
    }
    SIM_TRACE("%04x %s%s", (uint16_t)launch->id,
              launch->admission.message.starts ? "STARTS" : "refuses",
              launch->is_unanswered ? ", with no answer" : "");
    if (launch->admission.message.starts)
        run(launch);
    else
        sim_after(1, launch->node, end_task, launch);
}
