/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-launch: reads the configuration and judges one launch for the node plugin. */

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/pairs_codec.h"
#include "checks/engine.h"
#include "checks/runner.h"
#include "core/profile.h"
#include "core/verdict.h"
#include "launch/node/worker_protocol.h"
#include "os/cgroup.h"
#include "os/file.h"
#include "os/worker.h"
#include "policy/service.h"
#include "slurm/compat.h"
#include "spank/workers/guess.h"
#include "spank/workers/last_good.h"
#include "spank/workers/node_settings.h"
#include "store/config_load.h"

#define LARGEST_SCRIPT (16 * PG_MIB)

static pg_strings job_cgroups;

static void say(struct pg_pool *pool, pg_pairs message)
{
    struct pg_error ignored;
    pg_channel_send(pool, PG_WORKER_CHANNEL, message, PG_NEVER, &ignored);
}

static void log_line(enum pg_log_level level, const char *line)
{
    struct pg_pool pool = {0};
    pg_pairs message = {0};
    pg_pairs_add(&pool, &message, PG_SAY_LOG, line);
    if (level <= PG_LOG_INFO)
        say(&pool, message);
    pg_pool_clear(&pool);
}

/* The spooled script is in a folder that its user may write, so it may have become a link. */
static const char *read_script(struct pg_pool *pool, const char *path, uid_t user)
{
    struct pg_file file;
    struct pg_error error;
    bool read = path && pg_file_read(pool, path, LARGEST_SCRIPT, &file, &error);
    return read && file.status.st_uid == user ? file.bytes : NULL;
}

static pg_ids read_groups(struct pg_pool *pool, pg_pairs request)
{
    pg_ids groups = {0};
    uint64_t group;
    PG_EACH (pair, request)
        if (pg_equal(pair->key, PG_SAY_GROUP) && pg_parse_number(pair->value, UINT32_MAX, &group))
            PG_PUSH(pool, &groups, (uint32_t)group);
    return groups;
}

static struct pg_launch read_launch(struct pg_pool *pool, pg_pairs request, struct pg_job *job)
{
    *job = pg_job_unset();
    pg_job_decode(pool, request, job);
    job->script = read_script(pool, pg_pairs_get(request, PG_SAY_SCRIPT_PATH), (uid_t)job->user_id);
    return (struct pg_launch){
        .job = job,
        .script_path = "the job script",
        .later_setup = pg_pairs_get(request, PG_SAY_LATER_SETUP),
        .user = {.uid = (uid_t)job->user_id,
                 .gid = (gid_t)job->group_id,
                 .groups = read_groups(pool, request)},
        .cluster = pg_pairs_get(request, PG_SAY_CLUSTER),
        .node = pg_pairs_get(request, PG_SAY_NODE),
        .restart_count = (uint32_t)pg_pairs_get_number(request, PG_SAY_RESTART_COUNT, 0),
        .now = time(NULL),
        .end_time = pg_pairs_get_number(request, PG_SAY_END_TIME, 0),
        .deadline = pg_deadline_in(pg_pairs_get_number(request, PG_SAY_TIME_LEFT, 0)),
        .is_step = pg_pairs_get_number(request, PG_SAY_IS_STEP, 0),
        .is_admitted = pg_pairs_get_number(request, PG_SAY_IS_ADMITTED, 0),
        .node_is_checked = pg_pairs_get_number(request, PG_SAY_NODE_IS_CHECKED, 0),
        .checks_work_dir = pg_pairs_get_number(request, PG_SAY_MAY_LACK_WORK_DIR, 0),
        .slurm_release = PG_SLURM_YYMM,
        .array_task = pg_pairs_get(request, PG_SAY_ARRAY_TASK),
        .claim_owner = pg_pairs_get(request, PG_SAY_CLAIM_OWNER),
        .start_key = pg_pairs_get(request, PG_SAY_START_KEY),
        .tag_is_copy = pg_pairs_get_number(request, PG_SAY_TAG_IS_COPY, 0),
        .job_cgroups = job_cgroups,
        .job_is_queued = pg_check_ask_if_queued,
    };
}

/* Anyone can put a tag in an environment, so a copy counts only for those whom it could be for. */
static enum pg_mode mode_of(struct pg_pool *pool, const struct pg_launch *launch,
                            const struct pg_tag *tag)
{
    if (launch->tag_is_copy && !launch->node_is_checked) {
        struct pg_profile profile = *launch->profile;
        pg_strings unknown = {0};
        pg_accounts_resolve(pool, &profile, &unknown);
        if (!unknown.count && !pg_profile_admits(&profile, launch->job))
            return PG_MODE_OFF;
    }
    return pg_verdict_mode(launch->profile, tag);
}

/* A pilot is shown as idle before it is ended. */
static pg_millis idle_after(const struct pg_profile *profile)
{
    pg_millis half = (profile->max_idle + 1) / 2;
    return half && (!profile->idle_after || half < profile->idle_after) ? half
                                                                        : profile->idle_after;
}

static void say_terms(struct pg_pool *pool, const struct pg_launch *launch, enum pg_mode mode)
{
    const struct pg_profile *profile = launch->profile;
    pg_pairs terms = {0};
    pg_pairs_add_number(pool, &terms, PG_SAY_MODE, mode);
    pg_pairs_add_number(pool, &terms, PG_SAY_DOUBT_ALLOWS, profile->on_unknown == PG_DOUBT_ALLOW);
    pg_pairs_add_number(pool, &terms, PG_SAY_REQUEUE_ALLOWED, profile->requeue == PG_REQUEUE_ALLOW);
    pg_pairs_add_number(pool, &terms, PG_SAY_MIN_RUN_TIME, profile->min_run_time);
    pg_pairs_add_number(pool, &terms, PG_SAY_IDLE_AFTER, idle_after(profile));
    pg_pairs_add_number(pool, &terms, PG_SAY_MAX_IDLE, profile->max_idle);
    for (const struct pg_reason *reason = pg_reasons; reason < pg_reasons + PG_REASON_COUNT;
         reason++)
        if (pg_verdict_only_warns(launch->config, profile, reason))
            pg_pairs_add(pool, &terms, PG_SAY_ONLY_WARNS, reason->name);
    say(pool, terms);
}

/* A pilot does not wait on a hung DataDir: its policy then does without a last good version. */
static struct pg_policy_service *start_policy(const struct pg_config *config, struct pg_trust trust,
                                              bool data_dir_answers)
{
    struct pg_keeper_setup setup = {trust, log_line, .keeps_last_good = data_dir_answers};
    struct pg_policy_service *service = config->policy ? pg_policy_service_create(&setup) : NULL;
    if (service)
        pg_policy_service_load(service, config);
    return service;
}

/* It must come before the checks, since a launch that will be refused may take no claim. */
static pg_findings find_state_lacking(struct pg_pool *pool, const struct pg_config_file *file,
                                      const struct pg_launch *launch)
{
    pg_findings findings = {0};
    pg_add_finding(
        pool, &findings, PG_STATE_UNKNOWN,
        "%s needs profile \"%s\" in its own %s to check State=, which a job cannot carry",
        launch->node, launch->profile->name, file->path)
        ->remedy = "Give every node the controller's pilotguard.conf, or set OnUnknown=allow.";
    pg_verdict_soften(launch->config, launch->profile, &findings);
    return findings;
}

static pg_pairs verdict_with(struct pg_pool *pool, pg_findings findings)
{
    pg_pairs verdict = {0};
    pg_pairs_add(pool, &verdict, PG_SAY_VERDICT, "");
    pg_findings_encode(pool, &verdict, findings);
    return verdict;
}

/* 0 if it has no credential that expires. */
static long long first_expiry(pg_pairs facts)
{
    uint64_t first = 0;
    uint64_t time;
    PG_EACH (fact, facts)
        if ((pg_equal(fact->key, PG_FACT_EXPIRY) || pg_equal(fact->key, PG_FACT_TOKEN "exp")) &&
            fact->value && pg_parse_number(fact->value, UINT32_MAX, &time) &&
            (!first || time < first))
            first = time;
    return (long long)first;
}

static void judge(struct pg_pool *pool, const struct pg_config_file *file, pg_pairs request)
{
    struct pg_job job;
    struct pg_tag tag;
    struct pg_launch launch = read_launch(pool, request, &job);
    if (!pg_tag_read(pool, pg_pairs_get(request, PG_SAY_TAG), &tag))
        return;
    struct pg_node_settings settings = pg_node_settings_choose(pool, file, &tag, launch.node);
    launch.submission = tag.submission;
    launch.config = settings.config;
    launch.profile = settings.profile;
    launch.profile_is_from_job =
        settings.is_carried && pg_pairs_get_number(request, PG_SAY_USER_CARRIES, 0);
    enum pg_mode mode = mode_of(pool, &launch, &tag);
    /* Mode=off must become the last good version too, and the terms are then the last word. */
    if (mode == PG_MODE_OFF)
        pg_last_good_keep(pool, file, log_line);
    say_terms(pool, &launch, mode);
    if (mode == PG_MODE_OFF)
        return;
    bool only_output = pg_pairs_get(request, PG_SAY_ONLY_OUTPUT);
    if (only_output || pg_launch_needs_account(pool, &launch))
        pg_user_look_up(pool, &launch.user);
    if (only_output) {
        say(pool, verdict_with(pool, pg_launch_check_output(pool, &launch)));
        return;
    }

    pg_findings of_state = {0};
    if (settings.lacks_state && !launch.is_step)
        of_state = find_state_lacking(pool, file, &launch);
    launch.dry_run = mode == PG_MODE_OBSERVE || pg_findings_error(of_state);
    struct pg_policy_service *service = NULL;
    if (launch.config->policy && !launch.node_is_checked)
        service = start_policy(launch.config, file->on_disk->trust,
                               pg_last_good_keep(pool, file, log_line));
    else
        pg_last_good_keep_as_chore(&launch, file);
    const char *digest =
        launch.is_step ? NULL : pg_node_settings_digest(pool, &settings, file, service);
    struct pg_launch_result outcome =
        pg_launch_run(pool, launch, &tag, service ? &service->policy : NULL);
    pg_last_good_log_chore(pool, outcome.facts, log_line);
    PG_EACH (finding, of_state)
        PG_PUSH(pool, &outcome.findings, *finding);
    PG_EACH (finding, settings.findings)
        PG_PUSH(pool, &outcome.findings, *finding);

    pg_pairs verdict = verdict_with(pool, outcome.findings);
    pg_pairs_add_all(pool, &verdict, PG_SAY_NOTICE, outcome.notices);
    if (mode == PG_MODE_ENFORCE)
        pg_pairs_nest(pool, &verdict, PG_SAY_SET, outcome.environment);
    pg_pairs_add_number(pool, &verdict, PG_SAY_LOCK, (long long)outcome.lock.key);
    pg_pairs_add(pool, &verdict, PG_SAY_LOCK_NAME, outcome.lock.name);
    pg_pairs_add_number(pool, &verdict, PG_SAY_LOCK_IS_COUNTED, outcome.lock.is_counted);
    pg_pairs_add(pool, &verdict, PG_SAY_CONFIG_DIGEST, digest);
    pg_pairs_add_number(pool, &verdict, PG_SAY_CREDENTIAL_UNTIL, first_expiry(outcome.facts));
    say(pool, verdict);
    pg_policy_service_destroy(service);
}

static void remember(struct pg_pool *pool, const struct pg_config_file *file)
{
    bool data_dir_answers = pg_last_good_keep(pool, file, log_line);
    if (file->absent && !file->in_force) {
        log_line(PG_LOG_INFO,
                 "there is no pilotguard.conf, so pilots are checked by what they carry");
        return;
    }
    PG_EACH (error, file->errors)
        log_line(PG_LOG_ERROR, *error);
    pg_policy_service_destroy(start_policy(file->config, file->on_disk->trust, data_dir_answers));
}

static struct pg_guess guess_pilot(struct pg_pool *pool, const struct pg_config_file *file,
                                   pg_pairs opening)
{
    struct pg_job job = pg_job_unset();
    pg_job_decode(pool, opening, &job);
    bool may_read_job = pg_pairs_get_number(opening, PG_SAY_MAY_READ_JOB, 0);
    struct pg_guess guess =
        pg_guess_pilot(pool, file, &job, read_groups(pool, opening),
                       pg_pairs_get_number(opening, PG_SAY_IS_ALONE, 0), may_read_job);
    /* With no file, only the job's tag can tell. */
    guess.may_be_pilot |= file->absent && may_read_job;
    return guess;
}

static bool needs_state(const struct pg_profile *profile)
{
    return profile && profile->mode == PG_MODE_ENFORCE && profile->state != PG_STATE_NONE &&
           profile->on_unknown != PG_DOUBT_ALLOW &&
           !pg_strings_have(profile->warn, pg_reasons[PG_STATE_UNKNOWN].name);
}

static bool any_needs_state(const struct pg_config *config)
{
    PG_EACH (profile, config->profiles)
        if (needs_state(profile))
            return true;
    return false;
}

/* False if the plugin will say no more. */
static bool say_hello(struct pg_pool *pool, const struct pg_config_file *file, pg_pairs opening)
{
    bool guesses = pg_pairs_get(opening, PG_SAY_GUESS);
    struct pg_guess guess = guesses ? guess_pilot(pool, file, opening) : (struct pg_guess){0};
    bool no_pilot = guesses && !guess.may_be_pilot;
    pg_pairs hello = {0};
    pg_pairs_add_number(pool, &hello, PG_SAY_TIMEOUT, file->config->launch_timeout);
    pg_pairs_add_number(pool, &hello, PG_SAY_FILE_IS_ABSENT, file->absent);
    pg_pairs_add(pool, &hello, PG_SAY_NO_PILOT, no_pilot ? "" : NULL);
    pg_pairs_add_number(pool, &hello, PG_SAY_SEEMS_PILOT, !guesses || guess.profile);
    pg_pairs_add_number(pool, &hello, PG_SAY_MAY_NEED_STATE,
                        guesses ? needs_state(guess.profile) : any_needs_state(file->config));
    pg_pairs_add_number(pool, &hello, PG_SAY_EXPECTED_MODE,
                        guess.profile ? guess.profile->mode : file->config->mode);
    say(pool, hello);
    return !no_pilot;
}

/*
 * Inside, the job's memory limit could kill the policy, and a check that a dead mount makes
 * unkillable would keep the job from ending. Returns what went wrong, or NULL.
 */
static const char *leave_job_cgroups(struct pg_pool *pool)
{
    struct pg_cgroups cgroups = pg_cgroups_of_this_process(pool);
    struct pg_error error;
    job_cgroups = cgroups.inside;
    return pg_cgroups_move(pool, cgroups.outside, getpid(), &error) ? NULL : error.message;
}

static void serve(struct pg_pool *pool, pg_pairs opening)
{
    const char *cgroup_fault =
        pg_pairs_get_number(opening, PG_SAY_IS_PLACED, 0) ? leave_job_cgroups(pool) : NULL;
    const char *path = pg_pairs_get(opening, PG_SAY_CONFIG);
    struct pg_trust trust = {.slurm_user =
                                 (uid_t)pg_pairs_get_number(opening, PG_SAY_SLURM_USER, 0)};
    struct pg_config_file file = pg_config_file_load(pool, path ? path : "", trust);
    if (!say_hello(pool, &file, opening))
        return;
    if (cgroup_fault)
        log_line(PG_LOG_ERROR,
                 pg_format(pool, "%s, so the checks count against the job", cgroup_fault));

    struct pg_error error;
    pg_pairs request;
    if (pg_pairs_get(opening, PG_SAY_REMEMBER))
        remember(pool, &file);
    else if (pg_channel_receive(pool, PG_WORKER_CHANNEL, &request, PG_NEVER, &error))
        judge(pool, &file, request);
}

int main(void)
{
    struct pg_pool pool = {0};
    struct pg_error error;
    pg_pairs opening;
    pg_worker_enter();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    bool opened =
        pg_channel_receive(&pool, PG_WORKER_CHANNEL, &opening, pg_deadline_in(PG_MINUTE), &error);
    if (opened)
        serve(&pool, opening);
    pg_pool_clear(&pool);
    return !opened;
}
