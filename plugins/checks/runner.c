/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/runner.h"

#include "base/pairs_codec.h"
#include "launch/node/worker_protocol.h"
#include "os/cgroup.h"

#define ROW "row"
#define PART "part"
#define DEADLINE "deadline"
#define FACT "fact."

struct first_task {
    const struct pg_launch *launch;
    const struct pg_task *task;
};

enum pg_queued pg_check_ask_if_queued(struct pg_pool *pool, const struct pg_launch *launch,
                                      struct pg_holder holder)
{
    pg_pairs question = {0};
    pg_pairs answer;
    struct pg_error error;
    pg_pairs_add_number(pool, &question, PG_SAY_IS_QUEUED, holder.job_id);
    if (holder.user_id)
        pg_pairs_add_number(pool, &question, PG_SAY_OWNER, holder.user_id);
    pg_pairs_add(pool, &question, PG_SAY_SUBMISSION, holder.submission);
    if (!pg_channel_ask(pool, PG_WORKER_CHANNEL, question, &answer, launch->deadline, &error))
        return PG_QUEUED_UNKNOWN;
    return (enum pg_queued)pg_pairs_get_number(answer, PG_SAY_IS_QUEUED, PG_QUEUED_UNKNOWN);
}

static pg_pairs run_task(struct pg_pool *pool, struct pg_launch launch, const struct pg_task *task)
{
    launch.deadline = task->deadline;
    launch.job_is_queued = pg_check_ask_if_queued;
    struct pg_check check = {pool, &launch, task->part, .facts = task->facts,
                             .channel = PG_WORKER_CHANNEL};
    struct pg_error error;
    if (task->row->as_user && !pg_user_become(pool, &launch.user, &error))
        pg_add_finding(pool, &check.findings, PG_CHECK_FAILED, "%s", error.message);
    else
        task->row->run(&check);

    pg_pairs result = {0};
    pg_findings_encode(pool, &result, check.findings);
    if (check.spares_node)
        pg_pairs_add(pool, &result, PG_CHECK_SPARES_NODE, "");
    size_t known = task->facts.count;
    if (check.facts.count > known)
        pg_pairs_nest(pool, &result, FACT,
                      (pg_pairs){check.facts.items + known, check.facts.count - known, 0});
    return result;
}

static void run_tasks(struct pg_pool *pool, void *context)
{
    const struct first_task *first = context;
    struct pg_task task = *first->task;
    struct pg_error error;
    pg_pairs next;
    while (pg_channel_ask(pool, PG_WORKER_CHANNEL, run_task(pool, *first->launch, &task), &next,
                          PG_NEVER, &error))
        task = (struct pg_task){task.rows, .row = task.rows + pg_pairs_get_number(next, ROW, 0),
                                .part = (size_t)pg_pairs_get_number(next, PART, 0),
                                .deadline = pg_pairs_get_number(next, DEADLINE, 0),
                                .facts = pg_runner_facts(pool, next)};
}

bool pg_runner_give(struct pg_pool *pool, struct pg_runner *runner, const struct pg_launch *launch,
                    const struct pg_task *task, struct pg_error *error)
{
    runner->is_user = task->row->as_user;
    if (!runner->worker.running)
        return pg_worker_fork(pool, &runner->worker, run_tasks, &(struct first_task){launch, task},
                              error);
    pg_pairs message = {0};
    pg_pairs_add_number(pool, &message, ROW, task->row - task->rows);
    pg_pairs_add_number(pool, &message, PART, (long long)task->part);
    pg_pairs_add_number(pool, &message, DEADLINE, task->deadline);
    pg_pairs_nest(pool, &message, FACT, task->facts);
    return pg_channel_send(pool, runner->worker.channel, message, task->deadline, error);
}

bool pg_runner_serve(struct pg_pool *pool, const struct pg_runner *runner,
                     const struct pg_launch *launch, pg_pairs message)
{
    const struct pg_worker *worker = &runner->worker;
    struct pg_holder holder = {(uint32_t)pg_pairs_get_number(message, PG_SAY_IS_QUEUED, 0),
                               (uint32_t)pg_pairs_get_number(message, PG_SAY_OWNER, 0),
                               pg_pairs_get(message, PG_SAY_SUBMISSION)};
    pg_pairs answer = {0};
    struct pg_error error;
    if (holder.job_id)
        pg_pairs_add_number(pool, &answer, PG_SAY_IS_QUEUED,
                            launch->job_is_queued(pool, launch, holder));
    else if (!pg_pairs_get(message, PG_CHECK_ENTER_JOB))
        return false;
    else if (!pg_cgroups_move(pool, launch->job_cgroups, worker->pid, &error))
        pg_pairs_add(pool, &answer, PG_CHECK_ENTER_JOB, error.message);
    pg_channel_send(pool, worker->channel, answer, launch->deadline, &error);
    return true;
}

pg_pairs pg_runner_facts(struct pg_pool *pool, pg_pairs result)
{
    return pg_pairs_nested(pool, result, FACT);
}
