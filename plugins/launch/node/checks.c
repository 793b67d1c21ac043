/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/checks.h"

#include <inttypes.h>
#include <string.h>

#include "base/members.h"
#include "base/pairs_codec.h"
#include "launch/node/identify.h"
#include "launch/node/worker_protocol.h"

/* The worker keeps the deadline itself, and gets this long after it to say what it found. */
#define GRACE_MS 500
/* All that a dead mount or a stuck name service may cost a step that is no pilot's. */
#define FIRST_WAIT_MS PG_SECOND
#define REMEMBER_TIMEOUT_MS (2 * PG_SECOND)
/* Where Slurm puts a task that cannot enter its working folder. */
#define SLURM_FALLBACK_FOLDER "/tmp"

#define SAID(key, member) PG_MEMBER(struct pg_checks, PG_SAY_##key, member)
static const struct pg_member said[] = {SAID(TIMEOUT, timeout),
                                        SAID(FILE_IS_ABSENT, file_is_absent),
                                        SAID(SEEMS_PILOT, seems_pilot),
                                        SAID(MAY_NEED_STATE, may_need_state),
                                        SAID(EXPECTED_MODE, expected_mode),
                                        SAID(MODE, mode),
                                        SAID(DOUBT_ALLOWS, doubt_allows),
                                        SAID(REQUEUE_ALLOWED, requeue_allowed),
                                        SAID(MIN_RUN_TIME, min_run_time),
                                        SAID(IDLE_AFTER, idle_after),
                                        SAID(MAX_IDLE, max_idle),
                                        SAID(CREDENTIAL_UNTIL, credential_until),
                                        SAID(CONFIG_DIGEST, config_digest),
                                        SAID(LOCK, lock),
                                        SAID(LOCK_NAME, lock_name),
                                        SAID(LOCK_IS_COUNTED, lock_is_counted),
                                        {0}};

#define OF_STEP(key, member) PG_MEMBER(struct pg_step, PG_SAY_##key, member)
static const struct pg_member of_step[] = {
    OF_STEP(CONFIG, config_path),    OF_STEP(SLURM_USER, slurm_user),
    OF_STEP(IS_PLACED, is_placed),   OF_STEP(SCRIPT_PATH, script_path),
    OF_STEP(CLUSTER, cluster),       OF_STEP(NODE, node),
    OF_STEP(ARRAY_TASK, array_task), {0}};

static bool tell(struct pg_guarded_step *guarded, pg_pairs message, pg_deadline deadline)
{
    const struct pg_step *step = guarded->step;
    struct pg_checks *checks = &guarded->checks;
    pg_members_encode(guarded->pool, &message, of_step, step);
    PG_EACH (group, step->groups)
        pg_pairs_add_number(guarded->pool, &message, PG_SAY_GROUP, *group);
    checks->is_running = guarded->io->tell_worker(guarded->io, message, deadline, &checks->error);
    return checks->is_running;
}

static bool hear(struct pg_guarded_step *guarded, pg_pairs *message, pg_deadline deadline)
{
    struct pg_checks *checks = &guarded->checks;
    checks->is_running = guarded->io->hear_worker(guarded->io, message, deadline, &checks->error);
    if (checks->is_running)
        pg_members_decode(*message, said, checks);
    return checks->is_running;
}

/* Returns false if the worker says that the step is no pilot's. */
static bool hear_hello(struct pg_guarded_step *guarded)
{
    struct pg_checks *checks = &guarded->checks;
    pg_pairs hello;
    if (!hear(guarded, &hello, checks->deadline))
        return true;
    checks->has_hello = true;
    checks->deadline = pg_io_deadline_in(guarded->io, checks->timeout);
    return !pg_pairs_get(hello, PG_SAY_NO_PILOT);
}

static pg_pairs describe_for_guess(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_job as_submitted = step->job;
    as_submitted.environment = (pg_strings){0};
    pg_pairs opening = {0};
    pg_pairs_add(pool, &opening, PG_SAY_GUESS, "");
    pg_pairs_add_number(pool, &opening, PG_SAY_IS_ALONE, step->id == 0 && step->node_count == 1);
    pg_pairs_add_number(pool, &opening, PG_SAY_MAY_READ_JOB, pg_identify_may_ask(step));
    pg_job_encode(pool, &opening, &as_submitted);
    return opening;
}

bool pg_checks_open(struct pg_guarded_step *guarded, bool guess)
{
    struct pg_io *io = guarded->io;
    struct pg_checks *checks = &guarded->checks;
    io->stop_worker(io);
    *checks = (struct pg_checks){.timeout = PG_DEFAULT_LAUNCH_TIMEOUT_MS,
                                 .deadline = pg_io_deadline_in(io, PG_DEFAULT_LAUNCH_TIMEOUT_MS)};
    pg_pairs opening = guess ? describe_for_guess(guarded->pool, guarded->step) : (pg_pairs){0};
    return !tell(guarded, opening, checks->deadline) ||
           !io->worker_speaks_by(io, pg_io_deadline_in(io, FIRST_WAIT_MS)) || hear_hello(guarded);
}

void pg_checks_await_config(struct pg_guarded_step *guarded)
{
    struct pg_checks *checks = &guarded->checks;
    /* A late guess that this is no pilot is wrong, as it has a tag, and has ended the worker. */
    while (checks->is_running && !checks->has_hello && !hear_hello(guarded))
        pg_checks_open(guarded, false);

    const char *text = pg_pairs_get(guarded->carried, PG_CARRIED_TIMEOUT);
    pg_millis timeout;
    if (!checks->file_is_absent || !text || !pg_parse_duration(text, &timeout) ||
        timeout > PG_LONGEST_LAUNCH_TIMEOUT_MS)
        return;
    checks->timeout = timeout;
    checks->deadline = pg_io_deadline_in(guarded->io, timeout);
}

static void tell_if_queued(struct pg_guarded_step *guarded, pg_pairs question)
{
    struct pg_io *io = guarded->io;
    struct pg_checks *checks = &guarded->checks;
    uint32_t job_id = (uint32_t)pg_pairs_get_number(question, PG_SAY_IS_QUEUED, 0);
    const char *submission = pg_pairs_get(question, PG_SAY_SUBMISSION);
    /* The check that asks must still have time to hear the answer. */
    struct pg_retry retry = {pg_io_deadline_in(io, pg_io_left_ms(io, checks->deadline) * 7 / 8), 0};
    struct pg_job_info info = {0};
    while (!checks->controller_silent && !pg_identify_load(io, job_id, retry.deadline, &info))
        checks->controller_silent = !pg_io_retry(io, &retry);

    bool is_other = info.owner != pg_pairs_get_number(question, PG_SAY_OWNER, info.owner) ||
                    (submission && info.tag.profile && !pg_equal(submission, info.tag.submission));
    enum pg_queued queued = info.is_queued && !is_other ? PG_QUEUED_YES : PG_QUEUED_NO;
    pg_pairs answer = {0};
    pg_pairs_add_number(guarded->pool, &answer, PG_SAY_IS_QUEUED,
                        checks->controller_silent ? PG_QUEUED_UNKNOWN : queued);
    io->tell_worker(io, answer, checks->deadline, &checks->error);
}

static bool serve(struct pg_guarded_step *guarded, pg_deadline end)
{
    struct pg_pool *pool = guarded->pool;
    struct pg_checks *checks = &guarded->checks;
    for (pg_pairs message; hear(guarded, &message, end);) {
        const char *line = pg_pairs_get(message, PG_SAY_LOG);
        if (pg_pairs_get(message, PG_SAY_VERDICT)) {
            checks->findings = pg_findings_decode(pool, message);
            checks->notices = pg_pairs_get_all(pool, message, PG_SAY_NOTICE);
            checks->variables = pg_pairs_nested(pool, message, PG_SAY_SET);
            return true;
        }
        if (line)
            guarded->io->log(PG_LOG_INFO, line); /* an error would go to the job's stderr too */
        else if (pg_pairs_get(message, PG_SAY_IS_QUEUED))
            tell_if_queued(guarded, message);
        else
            checks->only_warns = pg_pairs_get_all(pool, message, PG_SAY_ONLY_WARNS);
    }
    return false;
}

/*
 * A claim is its own to take again: a batch job's for one launch, and another's for all its steps,
 * in all its components.
 */
static uint64_t claim_owner(const struct pg_guarded_step *guarded)
{
    const struct pg_launch_message *message = &guarded->report.message;
    const char *submission = guarded->tag.submission;
    if (!message->is_shared)
        return message->launch;
    return guarded->info.het_job_id && submission ? pg_hash(submission, strlen(submission))
                                                  : message->job;
}

static pg_pairs describe(const struct pg_guarded_step *guarded)
{
    struct pg_pool *pool = guarded->pool;
    const struct pg_step *step = guarded->step;
    struct pg_job job = step->job;
    struct pg_tag tag = guarded->tag;
    pg_job_decode(pool, guarded->info.fields, &job);
    tag.carried = guarded->carried;

    pg_pairs launch = {0};
    pg_job_encode(pool, &launch, &job);
    pg_pairs_add(pool, &launch, PG_SAY_TAG, pg_tag_format(pool, &tag));
    pg_pairs_add(pool, &launch, PG_SAY_CLAIM_OWNER,
                 pg_format(pool, "%016" PRIx64, claim_owner(guarded)));
    if (step->is_batch)
        pg_pairs_add(pool, &launch, PG_SAY_START_KEY,
                     pg_format(pool, "%016" PRIx64, guarded->report.message.job));
    pg_pairs_add(pool, &launch, PG_SAY_LATER_SETUP, step->later_setup);
    pg_pairs_add_number(pool, &launch, PG_SAY_END_TIME, guarded->info.end_time);
    pg_pairs_add_number(pool, &launch, PG_SAY_TAG_IS_COPY, guarded->tag_is_copy);
    pg_pairs_add_number(pool, &launch, PG_SAY_USER_CARRIES,
                        !step->is_batch && (guarded->tag_is_copy || !guarded->tag.carried.count));
    pg_pairs_add_number(pool, &launch, PG_SAY_IS_STEP, guarded->role != PG_ROLE_LAUNCH);
    pg_pairs_add_number(pool, &launch, PG_SAY_IS_ADMITTED, guarded->role == PG_ROLE_STEP);
    pg_pairs_add_number(pool, &launch, PG_SAY_NODE_IS_CHECKED, guarded->node_is_checked);
    pg_pairs_add_number(pool, &launch, PG_SAY_RESTART_COUNT, guarded->report.restarts);
    pg_pairs_add_number(pool, &launch, PG_SAY_MAY_LACK_WORK_DIR,
                        step->is_batch && pg_equal(step->job.work_dir, SLURM_FALLBACK_FOLDER));
    return launch;
}

bool pg_checks_consult(struct pg_guarded_step *guarded, bool only_output)
{
    pg_pairs launch = describe(guarded);
    pg_millis left = pg_io_left_ms(guarded->io, guarded->checks.deadline);
    pg_deadline end = pg_io_deadline_in(guarded->io, left + GRACE_MS);
    pg_pairs_add(guarded->pool, &launch, PG_SAY_ONLY_OUTPUT, only_output ? "" : NULL);
    pg_pairs_add_number(guarded->pool, &launch, PG_SAY_TIME_LEFT, left);
    return guarded->checks.is_running && tell(guarded, launch, end) && serve(guarded, end);
}

void pg_checks_remember(struct pg_io *io, const struct pg_step *settings)
{
    struct pg_guarded_step guarded = {io->pool, io, settings, .began_at = 0};
    pg_deadline deadline = pg_io_deadline_in(io, REMEMBER_TIMEOUT_MS);
    pg_pairs opening = {0};
    pg_pairs_add(io->pool, &opening, PG_SAY_REMEMBER, "");
    if (tell(&guarded, opening, deadline))
        serve(&guarded, deadline);
    else
        io->log(PG_LOG_ERROR, guarded.checks.error.message);
}
