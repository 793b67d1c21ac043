/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/decide.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "core/address.h"
#include "core/credential_text.h"
#include "core/profile.h"
#include "core/size_limits.h"
#include "core/verdict.h"

/* A decision in the making. */
struct work {
    struct pg_pool *pool;
    const struct pg_request *request;
    struct pg_decision decision;
    struct pg_job matched; /* the job, in the partition where it will really run */
    bool policy_accepts;   /* so far; once it has not, it is asked nothing more */
    bool policy_postponed, was_crowded_out;
    pg_millis policy_spent, policy_waited;
};

static bool policy_defines(const struct work *work, enum pg_hook hook)
{
    struct pg_policy *policy = work->request->policy;
    return policy && work->policy_accepts && policy->defines(policy, hook);
}

static struct pg_policy_answer ask_policy(struct work *work, enum pg_hook hook)
{
    struct pg_decision *decision = &work->decision;
    struct pg_policy_call call = {.hook = hook,
                                  .now = work->request->now,
                                  .job = work->request->job,
                                  .spent = work->policy_spent,
                                  .waited = work->policy_waited};
    if (hook != PG_HOOK_CLASSIFY) {
        call.profile = decision->profile->name;
        call.captures = decision->tag.captures;
    }
    struct pg_policy *policy = work->request->policy;
    struct pg_policy_answer answer = policy->call(policy, work->pool, &call);
    PG_EACH (notice, answer.notices)
        PG_PUSH(work->pool, &decision->notices, *notice);
    work->policy_accepts = pg_verdict_hear_policy(work->pool, &answer, &decision->findings);
    work->policy_spent = answer.spent;
    work->policy_waited = answer.waited;
    work->policy_postponed = answer.is_postponed;
    work->was_crowded_out = answer.was_crowded_out;
    decision->slurm_error = answer.slurm_error;
    return answer;
}

/* Gives the job a profile that it did not match, with whatever that profile's patterns capture. */
static void adopt(struct work *work, const struct pg_profile *profile)
{
    work->decision.profile = profile;
    pg_profile_describes(work->pool, profile, &work->matched, &work->decision.tag.captures);
}

static bool keeps_the_guard(const struct pg_profile *chosen, const struct pg_profile *matched)
{
    return !matched || chosen == matched ||
           (matched->state == PG_STATE_NONE && chosen->mode <= matched->mode &&
            chosen->requeue <= matched->requeue);
}

static void classify(struct work *work)
{
    struct pg_policy_answer answer = ask_policy(work, PG_HOOK_CLASSIFY);
    if (!work->policy_accepts || !answer.profile)
        return;
    const struct pg_profile *chosen = pg_config_profile(work->request->config, answer.profile);
    const char *fault = NULL;
    if (!chosen)
        fault = "does not exist";
    else if (!pg_profile_admits(chosen, &work->matched))
        fault = "is not for this user";
    else if (!keeps_the_guard(chosen, work->decision.profile))
        fault = "would undo the mode, the no-requeue or the state check of the one that matched";
    if (fault)
        pg_add_finding(work->pool, &work->decision.findings, PG_POLICY_ERROR,
                       "pilot_classify chose profile \"%s\", which %s", answer.profile, fault);
    else
        adopt(work, chosen);
}

/* The profile that --pilot names: "" for none in particular, NULL without any such option. */
static const char *opted_profile(const struct pg_job *job)
{
    const char *name = pg_env_get(job->spank_job_env, PG_OPTION_PILOT);
    if (name)
        return pg_equal(name, "(null)") ? "" : name; /* how sbatch spells an absent argument */
    bool has_paths = pg_env_get(job->spank_job_env, PG_OPTION_TOKEN) ||
                     pg_env_get(job->spank_job_env, PG_OPTION_BIND);
    return has_paths ? "" : NULL;
}

/* The options only add checks, so a profile that the job has already stands. */
static void opt_in(struct work *work, const char *name)
{
    struct pg_decision *decision = &work->decision;
    const struct pg_config *config = work->request->config;
    const struct pg_profile *named = pg_config_profile(config, *name ? name : PG_OPT_IN_PROFILE);
    if (decision->profile) {
        if (*name && named != decision->profile)
            PG_PUSH(work->pool, &decision->notices,
                    pg_format(work->pool, "pilotguard: this job has profile \"%s\" already",
                              decision->profile->name));
        return;
    }
    if (named && pg_profile_admits(named, &work->matched)) {
        adopt(work, named);
        return;
    }
    decision->profile = pg_config_profile(config, PG_OPT_IN_PROFILE);
    struct pg_finding *finding = pg_add_finding(work->pool, &decision->findings, PG_PROFILE_DENIED,
                                                named ? "profile \"%s\" is not for this user"
                                                      : "there is no profile \"%.64s\"",
                                                named ? named->name : name);
    if (config->is_default)
        finding->severity = PG_WARNING;
}

/* MatchEnv can capture a token, and all can read the tag. */
static void drop_credentials(pg_pairs *captures)
{
    size_t kept = 0;
    PG_EACH (capture, *captures)
        if (!capture->value || !pg_credential_find(capture->value))
            captures->items[kept++] = *capture;
    captures->count = kept;
}

static void choose_profile(struct work *work)
{
    const struct pg_request *request = work->request;
    struct pg_decision *decision = &work->decision;
    if (request->tag) {
        decision->tag = *request->tag;
        decision->tag.captures = (pg_pairs){0};
        PG_EACH (capture, request->tag->captures)
            PG_PUSH(work->pool, &decision->tag.captures, *capture);
        decision->tag.tokens = pg_strings_copy(work->pool, request->tag->tokens);
        decision->tag.binds = pg_strings_copy(work->pool, request->tag->binds);
        decision->tag.addresses = pg_strings_copy(work->pool, request->tag->addresses);
        decision->profile = pg_config_profile_or_opt_in(request->config, request->tag->profile);
        return;
    }
    decision->profile =
        pg_profile_find(work->pool, request->config, &work->matched, &decision->tag.captures);
    if (policy_defines(work, PG_HOOK_CLASSIFY))
        classify(work);
    const char *opted = opted_profile(request->job);
    if (opted)
        opt_in(work, opted);
}

/* The paths go into the tag, which all can read: hence the test for a token given as its path. */
static bool add_paths(struct pg_pool *pool, pg_strings *have, pg_strings more)
{
    if (more.count)
        *have = pg_strings_copy(pool, *have);
    PG_EACH (path, more) {
        if (pg_strings_have(*have, *path))
            continue;
        if (have->count >= PG_JOB_MAX_PATHS || strlen(*path) > PG_JOB_PATH_MAX_BYTES ||
            pg_after(pg_path_name(*path), "eyJ") || pg_credential_find(*path))
            return false;
        PG_PUSH(pool, have, *path);
    }
    return true;
}

/* Adds all of them or, with an error, none. */
static bool add_job_paths(struct pg_pool *pool, struct pg_tag *tag, pg_strings tokens,
                          pg_strings binds, struct pg_error *error)
{
    pg_strings all_tokens = tag->tokens;
    pg_strings all_binds = tag->binds;
    if (!add_paths(pool, &all_tokens, tokens) || !add_paths(pool, &all_binds, binds))
        return pg_fail(
            pool, error,
            "a job takes up to %d token paths and as many bind paths, of up to %d bytes each, "
            "and never a token itself",
            PG_JOB_MAX_PATHS, PG_JOB_PATH_MAX_BYTES);
    tag->tokens = all_tokens;
    tag->binds = all_binds;
    return true;
}

static bool add_addresses(struct pg_pool *pool, struct pg_tag *tag, pg_strings addresses,
                          struct pg_error *error)
{
    struct pg_address ignored;
    PG_EACH (address, addresses)
        if (!pg_address_parse(pool, *address, &ignored, error))
            return false;
    return add_paths(pool, &tag->addresses, addresses) ||
           pg_fail(pool, error, "a job takes up to %d addresses", PG_JOB_MAX_PATHS);
}

static pg_strings option_paths(const struct work *work, const char *option)
{
    return pg_split(work->pool, pg_env_get(work->request->job->spank_job_env, option), ',');
}

static void add_option_paths(struct work *work)
{
    struct pg_error error;
    if (!add_job_paths(work->pool, &work->decision.tag, option_paths(work, PG_OPTION_TOKEN),
                       option_paths(work, PG_OPTION_BIND), &error))
        pg_add_finding(work->pool, &work->decision.findings, PG_PROFILE_DENIED, "%s",
                       error.message);
}

/* What pilotguard sets itself is not the policy's to edit. */
static bool is_reserved(const struct work *work, const char *key, enum pg_hook hook)
{
    if (pg_equal(key, "requeue"))
        return work->decision.profile->requeue == PG_REQUEUE_NEVER;
    if (pg_equal(key, "admin_comment"))
        return hook == PG_HOOK_MODIFY;
    return pg_tag_is_marker(pg_after(key, PG_EDIT_ENV));
}

static pg_pairs *edit_list(struct pg_decision *decision)
{
    return decision->tag.observe ? &decision->withheld : &decision->edits;
}

/* Validates the policy's edits and paths, and adds the paths to the tag if all is well. */
static bool accept_additions(struct work *work, enum pg_hook hook,
                             const struct pg_policy_answer *answer, struct pg_error *error)
{
    size_t total_bytes = 0;
    PG_EACH (edit, answer->edits)
        if (!pg_size_count_edit(work->pool, *edit, &total_bytes, error))
            return false;

    struct pg_job job = *work->request->job;
    struct pg_tag tag = work->decision.tag;
    if (!pg_job_edit(work->pool, &job, answer->edits, error) ||
        !add_job_paths(work->pool, &tag, answer->tokens, answer->binds, error) ||
        !add_addresses(work->pool, &tag, answer->addresses, error))
        return false;
    bool changes_comment =
        hook == PG_HOOK_SUBMIT &&
        (answer->tokens.count || answer->binds.count || answer->addresses.count ||
         job.admin_comment != work->request->job->admin_comment);
    if (changes_comment && !pg_size_check_tag(work->pool, &tag, job.admin_comment, error))
        return false;
    work->decision.tag = tag;
    return true;
}

static void run_policy(struct work *work, enum pg_hook hook)
{
    if (!policy_defines(work, hook))
        return;
    struct pg_policy_answer answer = ask_policy(work, hook);
    if (!work->policy_accepts)
        return;
    struct pg_error error;
    if (!accept_additions(work, hook, &answer, &error))
        pg_add_finding(work->pool, &work->decision.findings, PG_POLICY_ERROR, "%s", error.message);
    else
        PG_EACH (edit, answer.edits)
            if (!is_reserved(work, edit->key, hook))
                PG_PUSH(work->pool, edit_list(&work->decision), *edit);
}

static void refuse_reruns(struct work *work)
{
    const struct pg_job *job = work->request->job;
    struct pg_decision *decision = &work->decision;
    if (job->from_scrontab && decision->profile->requeue == PG_REQUEUE_NEVER)
        pg_add_finding(
            work->pool, &decision->findings, PG_CRON_PILOT,
            "this is a pilot of profile \"%s\", and scrontab would run the same job again",
            decision->profile->name);
    if (!work->request->tag && job->het_job_offset != 0 && job->het_job_offset != PG_NO_VAL)
        pg_add_finding(work->pool, &decision->findings, PG_MIXED_HETJOB,
                       "component %u is a pilot of profile \"%s\", but the first component is not",
                       (unsigned)job->het_job_offset, decision->profile->name);
}

/* srun and salloc do not send their environment, so the tag is all that their job carries. */
static void carry_in_tag(struct work *work, const char *comment)
{
    if (work->request->job->script || work->request->tag)
        return;
    struct pg_tag tag = work->decision.tag;
    struct pg_error too_large;
    tag.carried = work->decision.profile->carried;
    if (pg_size_check_tag(work->pool, &tag, comment, &too_large))
        work->decision.tag = tag;
}

/* By hand, since printf would be a good part of the hook's time. */
static const char *as_hexadecimal(struct pg_pool *pool, uint64_t number)
{
    size_t digits = 2 * sizeof number;
    char *text = pg_alloc(pool, digits + 1, 1);
    for (; digits-- > 0; number >>= 4)
        text[digits] = "0123456789abcdef"[number & 15];
    return text;
}

static bool overrides_requeue(const struct work *work)
{
    return work->decision.profile->requeue == PG_REQUEUE_NEVER && !work->decision.tag.observe &&
           pg_update_turns_requeue_on(work->request->job);
}

static void write_guard(struct work *work)
{
    struct pg_decision *decision = &work->decision;
    const char *comment = work->request->job->admin_comment;
    decision->tag.signal_before = work->request->job->warn_time;
    PG_EACH (edit, decision->edits)
        if (pg_equal(edit->key, "admin_comment"))
            comment = edit->value;
        else if (pg_equal(edit->key, "warn_time"))
            pg_parse_number(edit->value ? edit->value : "0", UINT16_MAX,
                            &decision->tag.signal_before);
    if (decision->profile->requeue == PG_REQUEUE_NEVER)
        pg_pairs_add(work->pool, edit_list(decision), "requeue", "0");
    if (work->request->submission)
        decision->submission = as_hexadecimal(work->pool, work->request->submission);
    if (!work->request->tag) {
        decision->tag.submission = decision->submission;
        decision->tag.asked_requeue = overrides_requeue(work);
    }
    carry_in_tag(work, comment);
    decision->tag_text = pg_tag_format(work->pool, &decision->tag);
    pg_pairs_add(work->pool, &decision->edits, "admin_comment",
                 comment ? pg_tag_write(work->pool, comment, &decision->tag) : decision->tag_text);
}

static struct pg_decision conclude(struct work *work)
{
    struct pg_decision *decision = &work->decision;
    pg_verdict_soften(work->request->config, decision->profile, &decision->findings);
    decision->rejected = pg_verdict_refusal(&decision->tag, decision->findings);
    decision->may_retry = decision->rejected && work->policy_postponed;
    PG_EACH (finding, decision->findings)
        decision->may_retry &=
            finding->severity != PG_ERROR || finding->reason == &pg_reasons[PG_POLICY_ERROR];
    return *decision;
}

static bool is_guarded(struct work *work)
{
    struct pg_decision *decision = &work->decision;
    if (!decision->profile)
        return false;
    enum pg_mode mode = pg_verdict_mode(decision->profile, &decision->tag);
    decision->tag.observe = mode == PG_MODE_OBSERVE;
    return mode != PG_MODE_OFF;
}

struct pg_decision pg_decide_submit(struct pg_pool *pool, const struct pg_request *request)
{
    if (request->config->mode == PG_MODE_OFF)
        return (struct pg_decision){0};
    struct work work = {pool, request, .matched = *request->job, .policy_accepts = true};
    if (!work.matched.partition)
        work.matched.partition = request->default_partition;

    choose_profile(&work);
    /*
     * A job that pilot_classify had no time for may be a pilot. A moment later it will have,
     * whereas a policy that has lost its workers must not hold up ordinary jobs.
     */
    if (!is_guarded(&work))
        return (struct pg_decision){
            .findings = work.decision.findings,
            .may_retry = work.was_crowded_out && request->config->mode == PG_MODE_ENFORCE &&
                         request->config->on_policy_error == PG_DOUBT_REFUSE};
    work.decision.tag.profile = work.decision.profile->name;
    if (work.decision.profile->uses_name && !work.decision.tag.name)
        work.decision.tag.name = request->job->name;

    drop_credentials(&work.decision.tag.captures);
    refuse_reruns(&work);
    add_option_paths(&work);
    pg_size_fit_tag(pool, &work.decision.tag, request->job->admin_comment, &work.decision.findings);
    run_policy(&work, PG_HOOK_SUBMIT);
    write_guard(&work);
    struct pg_decision decision = conclude(&work);
    /* Dispatchers search sbatch's output for a number or "error", and ARC runs it as shell. */
    if (overrides_requeue(&work) && !decision.rejected)
        PG_PUSH(pool, &decision.notices,
                "pilotguard: --requeue is overridden: a preempted pilot ends for good");
    return decision;
}

bool pg_update_turns_requeue_on(const struct pg_job *update)
{
    return update->requeue != 0 && update->requeue != PG_NO_VAL16;
}

/* Any job might be a pilot, so while a profile forbids requeue, no job may turn it on. */
static struct pg_decision decide_blind(struct pg_pool *pool, const struct pg_request *request)
{
    struct pg_decision decision = {0};
    if (!pg_update_turns_requeue_on(request->job))
        return decision;
    PG_EACH (profile, request->config->profiles)
        if (profile->mode == PG_MODE_ENFORCE && profile->requeue == PG_REQUEUE_NEVER)
            decision.profile = profile;
    decision.rejected = decision.profile;
    if (decision.rejected)
        pg_add_finding(
            pool, &decision.findings, PG_REQUEUE_DENIED,
            "this Slurm does not let pilotguard tell pilots from other jobs in an update")
            ->remedy = "Submit the job with --requeue instead.";
    return decision;
}

struct pg_decision pg_decide_update(struct pg_pool *pool, const struct pg_request *request)
{
    struct work work = {pool, request, .policy_accepts = true};
    if (!request->tag)
        return decide_blind(pool, request);
    choose_profile(&work);
    if (!is_guarded(&work))
        return (struct pg_decision){0};

    if (pg_update_turns_requeue_on(request->job) &&
        work.decision.profile->requeue == PG_REQUEUE_NEVER)
        pg_add_finding(pool, &work.decision.findings, PG_REQUEUE_DENIED,
                       "job %u is a pilot of profile \"%s\", which must not run twice",
                       request->job->job_id, request->tag->profile);
    run_policy(&work, PG_HOOK_MODIFY);
    return conclude(&work);
}
