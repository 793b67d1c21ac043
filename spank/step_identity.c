/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/step_identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "os/random.h"

#define HET_JOB_ID "SLURM_JOB_ID_HET_GROUP_"
#define CLOCK_SKEW_S 1

bool pg_step_load_record(struct pg_guarded_step *guarded)
{
    bool loaded = pg_rpc_load(&guarded->rpc, guarded->step->job.job_id,
                              pg_launch_client_rpc_deadline(&guarded->client), &guarded->record);
    guarded->has_record |= loaded;
    return loaded;
}

static bool read_copy_of_tag(struct pg_guarded_step *guarded)
{
    return pg_tag_read(guarded->pool, pg_env_get(guarded->step->job.environment, PG_ENV_TAG),
                       &guarded->tag);
}

static void begin_report(struct pg_guarded_step *guarded, bool in_batch_job)
{
    const struct pg_step *step = guarded->step;
    guarded->report = (struct pg_report){
        .message = {.launch = pg_random(),
                    .job_id = step->job.job_id,
                    .node = step->node,
                    .is_shared = !in_batch_job,
                    .user_id = (uint32_t)step->job.user_id},
        .submission = pg_env_get(step->job.environment, PG_ENV_SUBMISSION),
        .array_task = step->array_task,
        .restarts = (uint32_t)pg_pairs_get_number(guarded->record, PG_JOB_RESTARTS, 0),
        .submitted_by = pg_pairs_get_number(guarded->record, PG_JOB_SUBMIT_TIME,
                                            guarded->began_at + CLOCK_SKEW_S),
    };
    guarded->report.message.job = pg_report_job_key(guarded->pool, &guarded->report);
}

/* Is the step in that job, or in another component of it? A new allocation inherits the variable
 * too. */
static bool is_in_job(struct pg_pool *pool, const struct pg_step *step, const char *job_id)
{
    const char *own = pg_format(pool, "%u", step->job.job_id);
    if (pg_equal(own, job_id))
        return true;
    if (!pg_equal(pg_env_get(step->job.environment, HET_JOB_ID "0"), job_id))
        return false;
    PG_EACH (variable, step->job.environment)
        if (pg_after(*variable, HET_JOB_ID) && pg_equal(pg_after(strchr(*variable, '='), "="), own))
            return true;
    return false;
}

bool pg_step_read_admission(struct pg_guarded_step *guarded)
{
    const struct pg_step *step = guarded->step;
    pg_strings parts =
        pg_split(guarded->pool, pg_env_get(step->job.environment, PG_ENV_ADMITTED), ':');
    if (step->is_batch || parts.count != 2 || !is_in_job(guarded->pool, step, parts.items[0]) ||
        !read_copy_of_tag(guarded))
        return false;
    guarded->role = PG_ROLE_STEP;
    guarded->tag_is_copy = true;
    begin_report(guarded, true);
    guarded->report.message.job = strtoull(parts.items[1], NULL, 16);
    return true;
}

pg_pairs pg_step_admission_variables(const struct pg_guarded_step *guarded)
{
    struct pg_pool *pool = guarded->pool;
    const struct pg_launch_message *message = &guarded->report.message;
    pg_pairs variables = {0};
    if (!guarded->step->is_batch)
        return variables;
    pg_pairs_add(pool, &variables, PG_ENV_ADMITTED,
                 pg_format(pool, "%u:%016" PRIx64, message->job_id, message->job));
    pg_pairs_add(pool, &variables, PG_ENV_TAG, pg_tag_format(pool, &guarded->tag));
    return variables;
}

/* A pilot of srun or salloc alone has no copy of its tag, so it waits for the record. */
static void await_record(struct pg_guarded_step *guarded)
{
    struct pg_launch_client *client = &guarded->client;
    if (guarded->step->is_batch || !client->seems_pilot || read_copy_of_tag(guarded))
        return;
    for (unsigned failures = 0;
         !guarded->has_record &&
         pg_deadline_pause(client->deadline, pg_launch_retry_pause(failures++ / 2, pg_random()));)
        guarded->has_record = pg_rpc_load(&guarded->rpc, guarded->step->job.job_id,
                                          client->deadline, &guarded->record);
    client->deadline = pg_deadline_in(client->timeout);
}

/*
 * A controller that calls a launching job pending has forgotten the launch, and perhaps the job:
 * the record may be that of a new one with its id. The admission reads it again, and tests that.
 */
static void drop_doubtful_record(struct pg_guarded_step *guarded)
{
    if (guarded->step->is_batch && pg_pairs_get_number(guarded->record, PG_JOB_IS_PENDING, 0) &&
        read_copy_of_tag(guarded)) {
        guarded->record = (pg_pairs){0};
        guarded->has_record = false;
    }
}

/*
 * AdminComment is the authority. The copy in the environment stands in when slurmctld does not
 * answer, and when a batch job's comment was overwritten: job_submit let no other copy through.
 */
bool pg_step_find_tag(struct pg_guarded_step *guarded)
{
    const struct pg_step *step = guarded->step;
    if (!pg_step_load_record(guarded))
        await_record(guarded);
    drop_doubtful_record(guarded);
    bool in_batch_job = step->is_batch || pg_pairs_get_number(guarded->record, PG_JOB_IS_BATCH, 1);
    guarded->tag_is_copy =
        !pg_tag_read(guarded->pool, pg_pairs_get(guarded->record, "admin_comment"), &guarded->tag);
    if (guarded->tag_is_copy && !(in_batch_job && read_copy_of_tag(guarded)))
        return false;
    if (!step->is_batch && (in_batch_job || pg_tag_has_start_mark(&guarded->tag)))
        guarded->role = PG_ROLE_STEP;
    else
        guarded->role = step->on_first_node ? PG_ROLE_LAUNCH : PG_ROLE_FOLLOWER;
    begin_report(guarded, in_batch_job);
    return true;
}

void pg_step_recall_start(struct pg_guarded_step *guarded)
{
    if (!pg_outbox_client_knows_start(&guarded->outbox, &guarded->report))
        return;
    if (!guarded->step->is_batch) {
        guarded->role = PG_ROLE_STEP;
        guarded->node_is_checked = true;
    } else if (!pg_tag_has_start_mark(&guarded->tag)) {
        guarded->tag.started = guarded->step->node;
    }
}
