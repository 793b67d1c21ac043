/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/identify.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/size_limits.h"

#define HET_JOB_ID "SLURM_JOB_ID_HET_GROUP_"
#define LONGEST_COPY ((size_t)64 << 10)
#define MOST_CAPTURES 256
#define SUBMISSION_DIGITS 16
/* Each of the two clocks gives whole seconds. */
#define ROUNDING_S 1

enum pg_trigger pg_identify_trigger(const struct pg_step *step)
{
    pg_strings environment = step->job.environment;
    if (pg_env_get(environment, PG_ENV_PROFILE) || !pg_empty(pg_env_get(environment, PG_ENV_TAG)))
        return PG_TRIGGER_YES;
    if (step->is_batch || pg_equal(pg_env_get(environment, "ENVIRONMENT"), "BATCH"))
        return PG_TRIGGER_NO;
    return step->has_pilot_option ? PG_TRIGGER_YES : PG_TRIGGER_GUESS;
}

void pg_identify_job(struct pg_job *job)
{
    job->name = pg_env_get(job->environment, "SLURM_JOB_NAME");
    job->account = pg_env_get(job->environment, "SLURM_JOB_ACCOUNT");
    job->partition = pg_env_get(job->environment, "SLURM_JOB_PARTITION");
    job->qos = pg_env_get(job->environment, "SLURM_JOB_QOS");
    if (!job->work_dir)
        job->work_dir = pg_env_get(job->environment, "SLURM_SUBMIT_DIR");
}

/* One request for a step is no more than Slurm's own. The first node takes no user's word. */
bool pg_identify_may_ask(const struct pg_step *step)
{
    uint64_t no_pilot = 0;
    pg_parse_number(pg_env_get(step->job.environment, PG_ENV_NO_PILOT), UINT32_MAX, &no_pilot);
    return step->node_count == 1 ||
           (step->id == 0 && (step->on_first_node || no_pilot != step->job.job_id));
}

bool pg_identify_restart(pg_strings environment)
{
    return pg_env_get(environment, PG_ENV_RESTART_COUNT);
}

static bool are_few_and_short(pg_strings paths)
{
    PG_EACH (path, paths)
        if (strlen(*path) > PG_JOB_PATH_MAX_BYTES)
            return false;
    return paths.count <= PG_JOB_MAX_PATHS;
}

static const char *as_submission(const char *text)
{
    return text && strspn(text, "0123456789abcdef") == SUBMISSION_DIGITS && !text[SUBMISSION_DIGITS]
               ? text
               : NULL;
}

/* Gives an empty tag for none. */
static struct pg_tag read_tag(struct pg_pool *pool, const char *text)
{
    struct pg_tag tag;
    bool is_sound = pg_tag_read(pool, text, &tag) && are_few_and_short(tag.tokens) &&
                    are_few_and_short(tag.binds) && are_few_and_short(tag.addresses) &&
                    tag.captures.count <= MOST_CAPTURES &&
                    tag.submission == as_submission(tag.submission);
    return is_sound ? tag : (struct pg_tag){0};
}

static struct pg_tag read_copy_of_tag(const struct pg_guarded_step *guarded)
{
    const char *text = pg_env_get(guarded->step->job.environment, PG_ENV_TAG);
    return read_tag(guarded->pool, text && strlen(text) <= LONGEST_COPY ? text : NULL);
}

static pg_pairs read_carried(const struct pg_guarded_step *guarded)
{
    const char *text = pg_env_get(guarded->step->job.environment, PG_ENV_CARRIED);
    pg_pairs carried = guarded->tag.carried;
    if (!carried.count && text && strlen(text) <= LONGEST_COPY)
        carried = pg_tag_read_fields(guarded->pool, text);
    size_t bytes = 0;
    PG_EACH (setting, carried)
        if (!pg_equal(setting->key, PG_CARRIED_TIMEOUT) || setting > carried.items)
            bytes += pg_tag_field_size(setting->key, setting->value);
    return bytes <= PG_CARRIED_MAX_BYTES ? carried : (pg_pairs){0};
}

bool pg_identify_load(struct pg_io *io, uint32_t job_id, pg_deadline deadline,
                      struct pg_job_info *info)
{
    struct pg_rpc_reply reply =
        pg_io_ask(io, &(struct pg_rpc){PG_RPC_LOAD, .job_id = job_id}, deadline);
    if (reply.status != PG_RPC_DONE)
        return false;
    *info = reply.info;
    info->tag = read_tag(io->pool, info->admin_comment);
    return true;
}

static bool has_same_source(const struct pg_tag *one, const struct pg_tag *other)
{
    PG_EACH (capture, one->captures)
        if (!pg_equal(capture->value, pg_pairs_get(other->captures, capture->key)))
            return false;
    return pg_equal(one->profile, other->profile);
}

/*
 * The tags' submissions settle it. Without them there is only the source and the submit time, which
 * a requeue sets anew. After a crash, a task's id may go to another task of its array.
 */
bool pg_identify_is_about(const struct pg_report *report, const struct pg_job_info *info)
{
    if (!info->exists || info->owner != report->message.user_id ||
        (report->array_task && !pg_equal(report->array_task, info->array_task)))
        return false;
    if (!report->tag.profile)
        return true;
    if (info->tag.submission)
        return pg_equal(info->tag.submission, report->tag.submission);
    if (info->tag.profile && !has_same_source(&report->tag, &info->tag))
        return false;
    if (info->restarts > report->restarts)
        return true;
    /* A job that has yet to start is not the one launched, even if it is as old. */
    if (!info->tag.profile && info->is_pending)
        return false;
    time_t lead = report->is_by_node_clock ? info->clock_lead_s + ROUNDING_S : 0;
    return info->submit_time <= report->submitted_by + lead;
}

bool pg_identify_reload(struct pg_guarded_step *guarded, pg_deadline deadline)
{
    struct pg_report *report = &guarded->report;
    if (!pg_identify_load(guarded->io, guarded->step->job.job_id, deadline, &guarded->info))
        return false;
    if (!pg_identify_is_about(report, &guarded->info))
        guarded->info = (struct pg_job_info){0};
    if (guarded->info.exists && report->is_by_node_clock) {
        report->restarts = guarded->info.restarts;
        report->submitted_by = guarded->info.submit_time;
        report->is_by_node_clock = false;
    }
    guarded->has_info = true;
    return true;
}

uint64_t pg_identify_job_key(struct pg_pool *pool, uint32_t job_id, const struct pg_job_info *info)
{
    struct pg_report report = {.message = {.job_id = job_id, .is_shared = !info->is_batch},
                               .submission = info->tag.submission,
                               .array_task = info->array_task,
                               .submitted_by = info->submit_time};
    return info->is_batch && !report.submission ? 0 : pg_report_job_key(pool, &report);
}

static void begin_report(struct pg_guarded_step *guarded, bool in_batch_job)
{
    const struct pg_step *step = guarded->step;
    const struct pg_job_info *info = &guarded->info;
    const char *submission = guarded->tag.submission;
    if (!submission && in_batch_job)
        submission = as_submission(pg_env_get(step->job.environment, PG_ENV_SUBMISSION));
    guarded->report = (struct pg_report){
        .message = {.launch = guarded->io->random(),
                    .job_id = step->job.job_id,
                    .node = step->node,
                    .is_shared = !in_batch_job,
                    .user_id = (uint32_t)step->job.user_id},
        .tag = guarded->tag,
        .submission = submission,
        .array_task = step->array_task,
        .restarts = info->restarts,
        .submitted_by = info->exists ? info->submit_time : guarded->began_at,
        .is_by_node_clock = !info->exists,
    };
    struct pg_launch_message *message = &guarded->report.message;
    message->job = pg_report_job_key(guarded->pool, &guarded->report);
    if (!in_batch_job && step->node_count > 1)
        message->step = message->job + 1 + step->id;
    guarded->carried = read_carried(guarded);
}

/* In that job, or in another component of it? A new allocation inherits the variable too. */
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

bool pg_identify_admitted(struct pg_guarded_step *guarded)
{
    const struct pg_step *step = guarded->step;
    pg_strings parts =
        pg_split(guarded->pool, pg_env_get(step->job.environment, PG_ENV_ADMITTED), ':');
    if (step->is_batch || parts.count != 2 || !is_in_job(guarded->pool, step, parts.items[0]))
        return false;
    guarded->tag = read_copy_of_tag(guarded);
    guarded->tag_is_copy = true;
    guarded->role = PG_ROLE_STEP;
    begin_report(guarded, true);
    guarded->report.message.job = strtoull(parts.items[1], NULL, 16);
    return guarded->tag.profile;
}

pg_pairs pg_identify_admission_variables(const struct pg_guarded_step *guarded)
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

/* A pilot of srun or salloc alone has no copy of its tag, so it waits for the info. */
static void await_info(struct pg_guarded_step *guarded)
{
    struct pg_checks *checks = &guarded->checks;
    struct pg_retry retry = {checks->deadline, 0};
    while (pg_io_retry(guarded->io, &retry) && !pg_identify_reload(guarded, retry.deadline))
        continue;
    checks->deadline = pg_io_deadline_in(guarded->io, checks->timeout);
}

/*
 * AdminComment is the authority. The copy in the environment stands in when slurmctld does not
 * answer, and when a batch job's comment was overwritten: job_submit let no other copy through.
 */
bool pg_identify_pilot(struct pg_guarded_step *guarded)
{
    const struct pg_step *step = guarded->step;
    const struct pg_job_info *info = &guarded->info;
    struct pg_tag copy = read_copy_of_tag(guarded);
    /* Only a batch step's copy can tell its job from another with its id. */
    guarded->tag = step->is_batch ? copy : (struct pg_tag){0};
    begin_report(guarded, true);
    if (!pg_identify_reload(guarded, pg_guarded_rpc_deadline(guarded)) && !step->is_batch &&
        !copy.profile && guarded->checks.seems_pilot)
        await_info(guarded);

    bool in_batch_job = step->is_batch || info->is_batch || !info->exists;
    guarded->tag_is_copy = !info->tag.profile;
    guarded->tag = guarded->tag_is_copy && in_batch_job ? copy : info->tag;
    if (!step->is_batch && (in_batch_job || pg_tag_has_start_mark(&guarded->tag)))
        guarded->role = PG_ROLE_STEP;
    else
        guarded->role = step->on_first_node ? PG_ROLE_LAUNCH : PG_ROLE_FOLLOWER;
    begin_report(guarded, in_batch_job);
    return guarded->tag.profile;
}
