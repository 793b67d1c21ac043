/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One step on one node, from slurmstepd's first hook to its last, as spank/plugin.c calls them. */
#include "launch/node/finish.h"
#include "launch/node/guard.h"
#include "launch/node/identify.h"
#include "tests/simulation/world.h"

struct sim_launch *sim_launch_of(const struct pg_report *report)
{
    return sim.launches.items[report->message.launch & SIM_INDEX_MASK];
}

static void set(pg_strings *environment, const char *name, const char *value)
{
    PG_PUSH(&sim.pool, environment, pg_format(&sim.pool, "%s=%s", name, value));
}

static struct pg_step describe(const struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    struct pg_step step = {.job = pg_job_unset(),
                           .id = launch->step_id,
                           .node_count = launch->node_count,
                           .is_batch = !job->steps,
                           .on_first_node = !launch->leader,
                           .node = launch->node->name};
    step.job.job_id = job->id;
    step.job.user_id = job->user_id;
    if (step.is_batch) {
        set(&step.job.environment, PG_ENV_TAG, job->first_comment);
        set(&step.job.environment, PG_ENV_SUBMISSION, job->submission);
    }
    return step;
}

static void tell_judge(struct sim_launch *launch, const struct pg_step_result *result)
{
    enum sim_phase phase = launch->job->state.phase;
    bool is_called_off = result->exit_code && !result->report.message.launch &&
                         (phase == SIM_ENDED || phase == SIM_UNKNOWN);
    launch->was_cut_short |= is_called_off;
    launch->is_observed |= result->report.tag.observe;
    if (result->exit_code && !is_called_off)
        launch->refusal = result->text;
    if (result->report.message.launch)
        launch->verdict = result->exit_code ? SIM_REFUSES : SIM_STARTS;
    if (!result->exit_code)
        launch->ran_at = sim.now;
    SIM_TRACE("%u %s%s", launch->index, result->exit_code ? "refuses" : "RUNS",
              launch->verdict ? "" : ", with no verdict of its own");
}

void sim_launch_live(struct sim_process *process)
{
    struct sim_launch *launch = process->launch;
    struct pg_step step = describe(launch);
    launch->began_at = sim.now;
    struct pg_step_result result = pg_guard_step(&process->io, &step);
    result = pg_step_result_decode(&sim.pool, pg_step_result_encode(&sim.pool, &result));

    struct pg_task_end end = {0};
    if (launch->restart_count)
        set(&step.job.environment, PG_ENV_RESTART_COUNT, "1");
    pg_step_result_settle(&result, pg_identify_restart(step.job.environment), &end);
    tell_judge(launch, &result);
    bool lasts = launch->ran_at && sim.now < sim.faults_end_at && sim_percent(40);
    sim_process_wait(lasts ? sim_between(PG_SECOND, 30 * PG_SECOND) : 100);
    end.at = process->io.now();
    launch->ended_early =
        launch->verdict == SIM_STARTS && sim.now - launch->ran_at < launch->job->min_run_time;

    process->io.disk_is_hung = false; /* slurmstepd is another process */
    pg_finish_launch(&process->io, &result, &end,
                     step.is_batch && sim.options.without != SIM_DELIVERY_BEFORE_END);
    sim_slurm_complete(launch);
}
