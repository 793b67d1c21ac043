/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of slurmctld: it launches, updates and requeues jobs, and saves them every five seconds.
 * It never kills a launch that it has forgotten, which is the worst case.
 */
#include "tests/simulation/world.h"

#define SAVE_EVERY_MS (5 * PG_SECOND)
#define COMPLETION_RETRY_MS (15 * PG_SECOND)

bool sim_slurm_answers(void)
{
    return sim.is_up && sim.now >= sim.paused_until;
}

void sim_slurm_save(void)
{
    PG_EACH (job, sim.jobs)
        (*job)->saved = (*job)->record;
}

static void save_if_running(void *unused)
{
    sim.save_is_due = sim.is_up && !sim_slurm_answers();
    if (sim.save_is_due)
        sim_after(sim.paused_until - sim.now, NULL, save_if_running, unused);
    else if (sim.is_up)
        sim_slurm_save();
}

static void plan_save(void)
{
    if (!sim.save_is_due)
        sim_after(SAVE_EVERY_MS - sim.now % SAVE_EVERY_MS, NULL, save_if_running, NULL);
    sim.save_is_due = true;
}

/* slurmd refuses a second batch launch of a job that it still has. */
static bool can_take(const struct sim_node *node, const struct sim_job *job)
{
    PG_EACH (launch, job->launches)
        if (!job->steps && (*launch)->node == node && !(*launch)->is_over)
            return false;
    return node->stopped_until <= sim.now;
}

static struct sim_node *any_node(void)
{
    return sim.nodes.items[sim_random() % sim.nodes.count];
}

static struct sim_launch *launch_on(struct sim_node *node, struct sim_job *job, pg_millis delay)
{
    struct sim_launch *launch = PG_NEW(&sim.pool, struct sim_launch);
    *launch = (struct sim_launch){job,
                                  node,
                                  sim_random(),
                                  !sim_percent(sim.bad_percent),
                                  job->record.restarts,
                                  .caller = {.node = node, .owner = launch}};
    PG_PUSH(&sim.pool, &job->launches, launch);
    PG_PUSH(&sim.pool, &node->launches, launch);
    if (job->lock)
        PG_PUSH(&sim.pool, &job->lock->launches, launch);
    SIM_TRACE("Slurm launches job %u on %s as %04x, after %u restarts", job->id, node->name,
              (uint16_t)launch->id, job->record.restarts);
    sim_after(delay, node, sim_launch_begin, launch);
    return launch;
}

static void schedule(void *subject)
{
    struct sim_job *job = subject;
    struct sim_node *node = job->node ? job->node : any_node();
    if (job->record.state != SIM_PENDING)
        return;
    if (!sim_slurm_answers() || !can_take(node, job)) {
        sim_after(sim_between(500, 5 * PG_SECOND), NULL, schedule, job);
        return;
    }
    job->record.state = SIM_RUNNING;
    plan_save();
    if (!job->steps) {
        job->record.launch = launch_on(node, job, 2);
        return;
    }
    /* Steps come from the user's shell, so Slurm has no launch to repeat. */
    job->saved.state = SIM_RUNNING;
    for (unsigned step = 0; step < job->steps; step++)
        launch_on(any_node(), job, sim_between(1, sim_percent(70) ? 10 : 15 * PG_SECOND));
}

void sim_slurm_submit(struct sim_job *job, bool observe, pg_millis delay)
{
    job->record.tag = (struct pg_tag){.profile = "p", .observe = observe};
    job->record.comment = pg_tag_format(&sim.pool, &job->record.tag);
    job->saved = job->record;
    PG_PUSH(&sim.pool, &sim.jobs, job);
    job->id = (uint32_t)sim.jobs.count;
    job->key = sim_random();
    sim_after(delay, NULL, schedule, job);
}

static bool has_work_left(const struct sim_job *job)
{
    PG_EACH (launch, job->launches)
        if (!(*launch)->is_over && (job->steps || *launch == job->record.launch))
            return true;
    return false;
}

/* RequeueExit needs an exit code, which a job that has merely vanished from its node lacks. */
static void end_if_over(struct sim_job *job, bool has_exit_code)
{
    if (job->record.state != SIM_RUNNING || has_work_left(job))
        return;
    plan_save();
    if (has_exit_code && job->record.restarts < job->requeues) {
        job->record.state = SIM_PENDING;
        job->record.restarts++;
        sim_after(sim_between(1, 8 * PG_SECOND), NULL, schedule, job);
        return;
    }
    SIM_TRACE("job %u leaves the queue", job->id);
    job->record.state = SIM_ENDED;
    job->last_left_at = sim.now;
    if (!job->first_left_at)
        job->first_left_at = sim.now;
}

static void hear_completion(void *subject)
{
    struct sim_launch *launch = subject;
    if (!sim.is_up)
        sim_after(COMPLETION_RETRY_MS, NULL, hear_completion, launch);
    else if (!sim_slurm_answers())
        sim_after(sim.paused_until - sim.now, NULL, hear_completion, launch);
    else if (launch->job->steps || launch->job->record.launch == launch)
        end_if_over(launch->job, !launch->was_cut_short);
}

void sim_slurm_complete(struct sim_launch *launch)
{
    launch->is_over = true;
    sim_after(1, NULL, hear_completion, launch);
}

/* As job_submit/receive.c does. */
static struct pg_launch_reply update(const struct sim_request *request)
{
    struct pg_launch_heard heard = sim_controller_hear(&request->report);
    if (heard.reply.answer != PG_ANSWER_TAKEN || heard.is_outdated)
        return heard.reply;
    struct pg_report report = {.message = request->report.message,
                               .tag = request->report.tag,
                               .comment = request->comment};
    struct sim_job_record *record = &request->job->record;
    struct pg_tag tag;
    record->comment =
        pg_report_comment(&sim.pool, &report, heard.start.flags ? heard.start.node : NULL);
    SIM_TRACE("job %u is tagged %s", request->job->id, record->comment);
    pg_tag_read(&sim.pool, record->comment, &tag);
    sim_judge_comment(request->job, &tag);
    record->tag = tag;
    if (!pg_tag_has_start_mark(&tag))
        record->marked_by = NULL;
    else if (report.message.starts)
        record->marked_by = request->report.launch;
    plan_save();
    return heard.reply;
}

struct sim_response sim_slurm_serve(const struct sim_request *request)
{
    if (request->kind == SIM_LOAD)
        return (struct sim_response){SIM_SERVED, .record = request->job->record};
    if (request->kind == SIM_TRIAL)
        return (struct sim_response){SIM_SERVED,
                                     .reply = sim_controller_hear(&request->report).reply};
    if (request->job->record.state == SIM_ENDED)
        return (struct sim_response){.status = SIM_JOB_FINISHED};
    if (sim.now < sim.dbd_frozen_until)
        return (struct sim_response){.status = SIM_WAITS_FOR_DBD};
    return (struct sim_response){SIM_SERVED, .reply = update(request)};
}

void sim_slurm_stop(bool crashes)
{
    SIM_TRACE("the controller %s", crashes ? "crashes" : "saves its state and gives up control");
    if (!crashes)
        sim_slurm_save();
    PG_EACH (each, sim.jobs) {
        struct sim_job *job = *each;
        job->launch_was_forgotten |= job->saved.launch != job->record.launch;
        job->mark_was_forgotten |= job->saved.marked_by != job->record.marked_by;
        job->record = job->saved;
    }
    sim.is_up = false;
    sim.paused_until = 0;
    sim.crashes += crashes;
    sim_controller_stop(crashes);
}

static void find_vanished_jobs(void *unused)
{
    if (sim.is_up && !sim_slurm_answers())
        sim_after(sim.paused_until - sim.now, NULL, find_vanished_jobs, unused);
    PG_EACH (job, sim.jobs)
        if (sim_slurm_answers())
            end_if_over(*job, false);
}

void sim_slurm_start(pg_millis load_time)
{
    SIM_TRACE("a controller takes control");
    sim.is_up = true;
    sim_controller_start(load_time);
    PG_EACH (job, sim.jobs)
        if ((*job)->launches.count)
            sim_after(sim_between(1, 4 * PG_SECOND), NULL, schedule, *job);
    sim_after(2 * COMPLETION_RETRY_MS, NULL, find_vanished_jobs, NULL);
}
