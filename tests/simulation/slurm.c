/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of slurmctld: it launches, updates and requeues jobs, and saves them every five seconds.
 * It gives the id of a job that it has forgotten to the next, and never kills a launch that it has
 * forgotten, which is the worst case.
 */
#include <inttypes.h>

#include "launch/answer_code.h"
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
        (*job)->saved = (*job)->state;
    sim.saved_last_id = sim.last_id;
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
    PG_EACH (launch, node->launches)
        if (!job->steps && (*launch)->job->id == job->id && !(*launch)->is_over)
            return false;
    return node->stopped_until <= sim.now;
}

static struct sim_launch *launch_on(struct sim_node *node, struct sim_job *job, pg_millis delay)
{
    struct sim_launch *launch = PG_NEW(&sim.pool, struct sim_launch);
    launch->job = job;
    launch->node = node;
    launch->index = (uint16_t)sim.launches.count;
    launch->is_good = !sim_percent(sim.bad_percent);
    launch->restart_count = job->state.restarts;
    launch->node_count = 1;
    launch->process.node = node;
    launch->process.launch = launch;
    launch->process.body = sim_launch_live;
    PG_PUSH(&sim.pool, &sim.launches, launch);
    PG_PUSH(&sim.pool, &job->launches, launch);
    PG_PUSH(&sim.pool, &node->launches, launch);
    if (job->lock)
        PG_PUSH(&sim.pool, &job->lock->launches, launch);
    SIM_TRACE("Slurm launches job %u on %s as %u, after %u restarts", job->id, node->name,
              launch->index, job->state.restarts);
    sim_process_start(&launch->process, delay);
    return launch;
}

/* Steps are numbered as they begin. */
static void launch_steps(struct sim_job *job)
{
    pg_millis delay = 0;
    for (uint32_t step = 0; step < job->steps; step++) {
        size_t first = sim_random() % sim.nodes.count;
        uint32_t count = sim_percent(50) ? 1 : (uint32_t)sim_between(1, (pg_millis)sim.nodes.count);
        struct sim_launch *leader = NULL;
        delay += sim_between(1, sim_percent(70) ? 10 : 15 * PG_SECOND);
        for (size_t i = 0; i < count; i++) {
            struct sim_launch *launch =
                launch_on(sim.nodes.items[(first + i) % sim.nodes.count], job, delay);
            launch->step_id = step;
            launch->node_count = count;
            launch->leader = leader;
            leader = leader ? leader : launch;
            SIM_TRACE("%u is of step %u, whose first node has %u", launch->index, step,
                      leader->index);
        }
    }
}

static void schedule(void *subject)
{
    struct sim_job *job = subject;
    struct sim_node *node = job->node ? job->node : sim.nodes.items[sim_random() % sim.nodes.count];
    if (job->state.phase != SIM_PENDING || !job->site)
        return;
    if (!sim_slurm_answers() || !can_take(node, job)) {
        sim_after(sim_between(500, 5 * PG_SECOND), NULL, schedule, job);
        return;
    }
    job->state.phase = SIM_RUNNING;
    plan_save();
    if (!job->steps) {
        job->state.launch = launch_on(node, job, 2);
        return;
    }
    /* Steps come from the user's shell, so Slurm has no launch to repeat. */
    sim_slurm_save();
    launch_steps(job);
}

static void give_id(struct sim_job *job)
{
    job->id = ++sim.last_id;
    if (job->id > sim.by_id.count) {
        PG_PUSH(&sim.pool, &sim.by_id, job);
        return;
    }
    sim.by_id.items[job->id - 1]->heir = job;
    sim.by_id.items[job->id - 1] = job;
}

void sim_slurm_submit(struct sim_job *job, pg_millis delay)
{
    struct pg_tag *tag = &job->state.tag;
    job->submission = pg_format(&sim.pool, "%016" PRIx64, sim_random());
    if (job->site) {
        *tag = (struct pg_tag){.profile = "p", .observe = job->observe};
        pg_pairs_add(&sim.pool, &tag->captures, "site", job->site);
        if (!job->has_old_tag && sim.options.without != SIM_SUBMIT_ID)
            tag->submission = job->submission;
        job->first_comment = job->state.comment = pg_tag_format(&sim.pool, tag);
    }
    job->submitted_at = sim.now;
    job->state.submit_time = sim.now / PG_SECOND;
    job->state.phase = SIM_PENDING;
    PG_PUSH(&sim.pool, &sim.jobs, job);
    give_id(job);
    plan_save();
    sim_after(delay, NULL, schedule, job);
}

static bool has_work_left(const struct sim_job *job)
{
    PG_EACH (launch, job->launches)
        if (!(*launch)->is_over && (job->steps || *launch == job->state.launch))
            return true;
    return false;
}

static void leave_queue(struct sim_job *job)
{
    SIM_TRACE("job %u leaves the queue", job->id);
    job->last_left_at = sim.now;
    if (!job->first_left_at)
        job->first_left_at = sim.now;
}

/* RequeueExit needs an exit code, which a job that has merely vanished from its node lacks. */
static void end_if_over(struct sim_job *job, bool has_exit_code)
{
    if (job->state.phase != SIM_RUNNING || has_work_left(job))
        return;
    plan_save();
    if (has_exit_code && job->state.restarts < job->requeues) {
        job->state.phase = SIM_PENDING;
        job->state.restarts++;
        job->state.submit_time = sim.now / PG_SECOND;
        sim_after(sim_between(1, 8 * PG_SECOND), NULL, schedule, job);
        return;
    }
    job->state.phase = SIM_ENDED;
    leave_queue(job);
}

static void hear_completion(void *subject)
{
    struct sim_launch *launch = subject;
    if (!sim.is_up)
        sim_after(COMPLETION_RETRY_MS, NULL, hear_completion, launch);
    else if (!sim_slurm_answers())
        sim_after(sim.paused_until - sim.now, NULL, hear_completion, launch);
    else if (launch->job->steps || launch->job->state.launch == launch)
        end_if_over(launch->job, !launch->was_cut_short);
}

void sim_slurm_complete(struct sim_launch *launch)
{
    launch->is_over = true;
    sim_after(1, NULL, hear_completion, launch);
}

static struct pg_job_info describe(const struct sim_job *job)
{
    return (struct pg_job_info){.exists = true,
                                .admin_comment = job->state.comment,
                                .owner = job->user_id,
                                .restarts = job->state.restarts,
                                .is_batch = !job->steps,
                                .is_pending = job->state.phase == SIM_PENDING,
                                .has_ended = job->state.phase == SIM_ENDED,
                                .is_queued = job->state.phase != SIM_ENDED,
                                .submit_time = job->state.submit_time,
                                .read_at = sim.now / PG_SECOND};
}

static struct pg_rpc_reply refusal(enum pg_rpc_status status, const char *error)
{
    return (struct pg_rpc_reply){status, .error = error};
}

static struct pg_rpc_reply answer(struct pg_launch_reply reply)
{
    return (struct pg_rpc_reply){PG_RPC_REFUSED, (uint32_t)pg_answer_code(reply), .error = "ours"};
}

static void set_comment(struct sim_job *job, struct sim_launch *writer, const char *comment)
{
    struct pg_tag tag;
    SIM_TRACE("job %u is tagged %s", job->id, comment);
    pg_tag_read(&sim.pool, comment, &tag);
    sim_judge_comment(job, writer, &tag);
    if (!pg_tag_has_start_mark(&tag))
        job->state.marked_by = NULL;
    else if (writer && tag.launch == PG_LAUNCH_STARTED && pg_equal(tag.node, writer->node->name))
        job->state.marked_by = writer;
    job->state.comment = comment;
    job->state.tag = tag;
    plan_save();
}

static struct pg_rpc_reply update(struct sim_job *job, const struct pg_rpc *rpc)
{
    struct pg_report report;
    struct sim_launch *writer =
        pg_report_from_list(&sim.pool, rpc->report, &report) ? sim_launch_of(&report) : NULL;
    if (job->state.phase == SIM_ENDED)
        return refusal(PG_RPC_JOB_ENDED, "it has ended");
    if (sim.now < sim.dbd_frozen_until)
        return refusal(PG_RPC_NOT_YET, "slurmdbd does not know it yet");
    if (sim.now < sim.blocked_until) {
        if (writer)
            writer->was_blocked = true;
        return refusal(PG_RPC_REFUSED, "the site's script refuses");
    }
    struct pg_received received = {{PG_ANSWER_TAKEN, 0}, .comment = rpc->admin_comment};
    if (writer)
        received = sim_controller_receive(rpc->report, job);
    if (received.reply.answer != PG_ANSWER_TAKEN)
        return answer(received.reply);
    if (received.comment)
        set_comment(job, writer, received.comment);
    return sim.now < sim.inactive_until ? refusal(PG_RPC_REFUSED, "its partition is inactive")
                                        : (struct pg_rpc_reply){.status = PG_RPC_DONE};
}

struct pg_rpc_reply sim_slurm_serve(const struct pg_rpc *rpc)
{
    if (rpc->kind == PG_RPC_LOAD_NODE)
        return (struct pg_rpc_reply){.status = PG_RPC_DONE};
    if (rpc->kind == PG_RPC_TRIAL)
        return answer(sim_controller_receive(rpc->report, NULL).reply);
    struct sim_job *job = rpc->job_id <= sim.last_id ? sim.by_id.items[rpc->job_id - 1] : NULL;
    if (rpc->kind == PG_RPC_LOAD)
        return (struct pg_rpc_reply){PG_RPC_DONE,
                                     .info = job ? describe(job) : (struct pg_job_info){0}};
    return job ? update(job, rpc) : refusal(PG_RPC_REFUSED, "there is no such job");
}

static void restore(void)
{
    PG_EACH (each, sim.jobs) {
        struct sim_job *job = *each;
        job->launch_was_forgotten |= job->saved.launch != job->state.launch;
        job->mark_was_forgotten |= job->saved.marked_by != job->state.marked_by;
        if (job->saved.phase == SIM_UNKNOWN && job->state.phase != SIM_UNKNOWN)
            leave_queue(job);
        job->state = job->saved;
    }
    sim.last_id = sim.saved_last_id;
}

void sim_slurm_stop(bool crashes)
{
    SIM_TRACE("the controller %s", crashes ? "crashes" : "saves its state and gives up control");
    if (!crashes)
        sim_slurm_save();
    restore();
    sim.is_up = false;
    sim.paused_until = 0;
    sim.crashes += crashes;
    sim_controller_stop(crashes);
}

/* A step that has no copy of its tag cannot tell its job from another, so none may be left. */
void sim_slurm_wipe(void)
{
    PG_EACH (job, sim.jobs)
        if ((*job)->steps && has_work_left(*job))
            return;
    SIM_TRACE("its saved jobs are wiped");
    PG_EACH (job, sim.jobs)
        (*job)->saved = (struct sim_job_state){0};
    sim.saved_last_id = 0;
    sim.crashes++;
    restore();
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
