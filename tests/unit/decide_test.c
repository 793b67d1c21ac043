/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decisions on submissions and updates, against a policy that answers as each test tells it. */
#include <string.h>

#include "core/decide.h"
#include "core/size_limits.h"
#include "tests/unit/config_text.h"

static struct pg_policy_answer answers[PG_HOOK_COUNT];
static pg_millis last_spent;

static bool defines(struct pg_policy *self, enum pg_hook hook)
{
    (void)self, (void)hook;
    return true;
}

static struct pg_policy_answer call(struct pg_policy *self, struct pg_pool *memory,
                                    const struct pg_policy_call *asked)
{
    (void)self, (void)memory;
    struct pg_policy_answer answer = answers[asked->hook];
    answer.spent += last_spent = asked->spent;
    return answer;
}

static struct pg_policy policy = {defines, call};

static const char profiles[] =
    "Profile=gateway MatchName=pilot-{site}\n"
    "Profile=lax Requeue=allow\n"
    "Profile=other\n"
    "Profile=private MatchUser=7 MatchName=never\n"
    "Profile=state MatchUser=1000 MatchName=work State=file StateSource=/s\n";

static struct pg_request request_for(const char *name, const char *more_settings)
{
    struct pg_job *job = PG_NEW(pool, struct pg_job);
    *job = pg_job_unset();
    job->name = name;
    job->user_id = 1000;
    for (size_t i = 0; i < PG_HOOK_COUNT; i++)
        answers[i] = (struct pg_policy_answer){0};
    return (struct pg_request){good_config(pg_format(pool, "%s%s", profiles, more_settings)),
                               &policy, .job = job};
}

static const char *outcome(struct pg_decision decision)
{
    struct pg_text text = {.pool = pool};
    PG_EACH (finding, decision.findings)
        pg_text_format(&text, "%s ", finding->reason->name);
    PG_EACH (edit, decision.edits)
        pg_text_format(&text, "%s=%s ", edit->key, edit->value);
    return decision.rejected ? "rejected" : pg_trim(pool, pg_text_string(&text));
}

#define GUARDED "requeue=0 admin_comment=pilotguard:profile=gateway,site=A"

TEST(the_policy_cannot_undo_no_requeue_the_tag_or_the_trigger)
{
    struct pg_request request = request_for("pilot-A", "");
    pg_pairs *edits = &answers[PG_HOOK_SUBMIT].edits;
    pg_pairs_add(pool, edits, "requeue", "1");
    pg_pairs_add(pool, edits, PG_EDIT_ENV PG_ENV_PROFILE, NULL);
    pg_pairs_add(pool, edits, "admin_comment", "x pilotguard:profile=lax");
    assert_string_equal(outcome(pg_decide_submit(pool, &request)),
                        "admin_comment=x pilotguard:profile=lax "
                        "requeue=0 admin_comment=x pilotguard:profile=gateway,site=A");
}

TEST(one_bad_edit_voids_them_all)
{
    struct pg_request request = request_for("pilot-A", "OnPolicyError=allow");
    pg_pairs_add(pool, &answers[PG_HOOK_SUBMIT].edits, "partition", "grid");
    pg_pairs_add(pool, &answers[PG_HOOK_SUBMIT].edits, "user_id", "0");
    PG_PUSH(pool, &answers[PG_HOOK_SUBMIT].binds, "/x");
    assert_string_equal(outcome(pg_decide_submit(pool, &request)), "policy-error " GUARDED);
}

TEST(a_failing_policy_follows_on_policy_error_and_never_costs_another_job)
{
    static const char *const cases[][3] = {
        {"pilot-A", "OnPolicyError=allow", "policy-error " GUARDED},
        {"pilot-A", "", "rejected"},
        {"analysis", "OnPolicyError=refuse", "policy-error"},
        {"pilot-A", "OnPolicyError=refuse Mode=observe",
         "policy-error admin_comment=pilotguard:profile=gateway,site=A,mode=observe"},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++) {
        struct pg_request request = request_for(cases[i][0], cases[i][1]);
        answers[PG_HOOK_CLASSIFY].verdict = PG_POLICY_FAILS;
        assert_string_equal(outcome(pg_decide_submit(pool, &request)), cases[i][2]);
    }
}

TEST(classify_chooses_a_profile_unless_that_weakens_the_guard)
{
    static const char *const cases[][3] = {
        {"analysis", "lax", "lax"},       {"pilot-A", "other", "other"},
        {"pilot-A", "lax", "gateway"},    {"work", "other", "state"},
        {"pilot-A", "absent", "gateway"}, {"analysis", "private", "none"},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++) {
        struct pg_request request = request_for(cases[i][0], "");
        answers[PG_HOOK_CLASSIFY].profile = cases[i][1];
        struct pg_decision decision = pg_decide_submit(pool, &request);
        assert_string_equal(decision.profile ? decision.profile->name : "none", cases[i][2]);
    }
}

TEST(every_pattern_of_a_list_matches_however_they_start)
{
    static const char *const names[] = {"glide", "glidein-1", "glow", "a-very-long-name-for-a-job",
                                        "x"};
    for (size_t i = 0; i < PG_COUNT(names); i++) {
        struct pg_request request =
            request_for(names[i], "Profile=a MatchName=glidein-*,glide,gl[o]w\n"
                                  "Profile=b MatchName=a-very-long-name-for-a-job\n"
                                  "Profile=c MatchName=\\x\n");
        assert_non_null(pg_decide_submit(pool, &request).profile);
    }
}

TEST(both_hooks_share_one_policy_timeout)
{
    struct pg_request request = request_for("pilot-A", "");
    answers[PG_HOOK_CLASSIFY].spent = 20;
    pg_decide_submit(pool, &request);
    assert_int_equal(last_spent, 20);
}

TEST(a_pilot_that_only_waited_for_the_policy_may_try_again)
{
    struct pg_request request = request_for("pilot-A", "");
    answers[PG_HOOK_SUBMIT].verdict = PG_POLICY_FAILS;
    assert_false(pg_decide_submit(pool, &request).may_retry);
    answers[PG_HOOK_SUBMIT].is_postponed = true;
    assert_true(pg_decide_submit(pool, &request).may_retry);

    request = request_for("analysis", "");
    answers[PG_HOOK_CLASSIFY] = (struct pg_policy_answer){PG_POLICY_FAILS, .is_postponed = true};
    assert_false(pg_decide_submit(pool, &request).may_retry);
    answers[PG_HOOK_CLASSIFY].was_crowded_out = true;
    assert_true(pg_decide_submit(pool, &request).may_retry);

    request = request_for("pilot-A", "OnPolicyError=allow");
    answers[PG_HOOK_SUBMIT] = (struct pg_policy_answer){PG_POLICY_FAILS, .is_postponed = true};
    assert_false(pg_decide_submit(pool, &request).may_retry);
}

TEST(scrontab_is_rejected_unless_the_profile_allows_requeue)
{
    struct pg_request request = request_for("again", "Profile=cron MatchName=again Requeue=allow");
    struct pg_job job = *request.job;
    job.from_scrontab = true;
    request.job = &job;
    assert_string_equal(outcome(pg_decide_submit(pool, &request)),
                        "admin_comment=pilotguard:profile=cron");
    job.name = "pilot-A";
    assert_string_equal(outcome(pg_decide_submit(pool, &request)), "rejected");
}

TEST(a_job_that_cannot_be_identified_may_not_turn_requeue_on)
{
    struct pg_request request = request_for(NULL, "");
    struct pg_job update = *request.job;
    request.job = &update;
    assert_string_equal(outcome(pg_decide_update(pool, &request)), "");
    update.requeue = 1;
    assert_string_equal(outcome(pg_decide_update(pool, &request)), "rejected");
    request.config = request_for(NULL, "Mode=observe").config;
    assert_string_equal(outcome(pg_decide_update(pool, &request)), "");
}

static const char *repeated(char byte, size_t count)
{
    return memset(pg_alloc(pool, count + 1, 1), byte, count);
}

static const char *name_capturing(char byte, size_t count)
{
    return pg_concat(pool, "pilot-", repeated(byte, count));
}

TEST(the_largest_tag_with_every_verdict_fits_the_accounting_column)
{
    size_t most = PG_TAG_MAX_BYTES - strlen(",site=");
    struct pg_request request = request_for(name_capturing('a', most + 1), "");
    assert_string_equal(outcome(pg_decide_submit(pool, &request)), "rejected");

    request = request_for(name_capturing('a', most), "");
    struct pg_decision decision = pg_decide_submit(pool, &request);
    assert_int_equal(decision.findings.count, 0);
    struct pg_tag tag = decision.tag;
    tag.profile = repeated('p', 64);
    tag.observe = true;
    tag.launch = PG_LAUNCH_REFUSED;
    tag.reason = tag.node = tag.started = repeated('n', 255);
    for (size_t i = 0; i < PG_REASON_COUNT; i++)
        PG_PUSH(pool, &tag.warnings, pg_reasons[i].name);
    assert_true(strlen(pg_tag_format(pool, &tag)) <= UINT16_MAX);
}

TEST(no_mix_of_large_values_passes_the_limit_in_any_mode)
{
    static const char *const settings[] = {
        "", "Mode=observe", "OnPolicyError=allow\nProfile=w MatchEnv=A={a} Warn=tag-too-large"};
    for (size_t round = 0; round < 90; round++) {
        struct pg_request request =
            request_for(round % 3 == 2 ? "other" : name_capturing('+', 1 + random_below(30000)),
                        settings[round % 3]);
        struct pg_job job = *request.job;
        request.job = &job;
        job.admin_comment = repeated('c', random_below(20000));
        PG_PUSH(pool, &job.environment,
                pg_concat(pool, "A=", repeated('+', 1 + random_below(30000))));
        struct pg_text option = {.pool = pool};
        pg_text_add(&option, PG_OPTION_BIND "=");
        for (size_t i = random_below(17); i; i--) {
            const char *path = pg_format(pool, "/%zu%s", i, repeated('+', 1000));
            pg_text_format(&option, "%s,", path);
            PG_PUSH(pool, &answers[PG_HOOK_SUBMIT].tokens, path);
        }
        PG_PUSH(pool, &job.spank_job_env, pg_text_string(&option));

        struct pg_decision decision = pg_decide_submit(pool, &request);
        struct pg_pair comment = decision.edits.items[decision.edits.count - 1];
        assert_string_equal(comment.key, "admin_comment");
        assert_true(strlen(comment.value) < PG_TAG_MAX_BYTES + 100);
        assert_true(round % 3 == 0 || !decision.rejected);
    }
}

TEST(a_policys_paths_that_do_not_fit_are_its_error_and_cost_the_job_nothing)
{
    struct pg_request request =
        request_for(name_capturing('a', PG_TAG_MAX_BYTES - 100), "OnPolicyError=allow");
    PG_PUSH(pool, &answers[PG_HOOK_SUBMIT].binds, repeated('/', 200));
    struct pg_decision decision = pg_decide_submit(pool, &request);
    assert_true(pg_after(outcome(decision), "policy-error requeue=0") != NULL);
    assert_int_equal(decision.tag.captures.count, 1);
    assert_int_equal(decision.tag.binds.count, 0);
}

TEST(a_policys_edits_have_a_limit_in_all_which_leaves_the_script_out)
{
    struct pg_request request = request_for("pilot-A", "OnPolicyError=allow");
    pg_pairs *edits = &answers[PG_HOOK_SUBMIT].edits;
    pg_pairs_add(pool, edits, "script", repeated('#', 2 * PG_ALL_EDITS_MAX_BYTES));
    for (int i = 0; i < 5; i++)
        pg_pairs_add(pool, edits, pg_format(pool, PG_EDIT_ENV "V%d", i), repeated('x', 100000));
    assert_int_equal(pg_decide_submit(pool, &request).findings.count, 0);
    pg_pairs_add(pool, edits, PG_EDIT_ENV "LAST", repeated('x', 100000));
    assert_string_equal(outcome(pg_decide_submit(pool, &request)), "policy-error " GUARDED);
}

static void parse_and_decide(struct pg_pool *limited, void *context)
{
    struct pg_request request = *(struct pg_request *)context;
    pg_strings errors = {0};
    struct pg_fileset *sources = pg_fileset_create(limited, (struct pg_trust){0});
    request.config =
        pg_config_parse(limited, &sources->reader, scratch_path("pilotguard.conf"), &errors);
    if (!errors.count)
        assert_string_equal(outcome(pg_decide_submit(limited, &request)), GUARDED);
}

TEST(running_out_of_memory_anywhere_is_survived)
{
    struct pg_request request = request_for("pilot-A", "");
    size_t failures = 0;
    for (size_t limit = 1; limit < 65536; limit += 61) {
        struct pg_pool limited = {.limit = limit};
        failures += !pg_pool_try(&limited, parse_and_decide, &request);
        pg_pool_clear(&limited);
    }
    assert_between(failures, 10, 65536 / 61 - 10);
}

RUN(CASE(the_policy_cannot_undo_no_requeue_the_tag_or_the_trigger),
    CASE(one_bad_edit_voids_them_all),
    CASE(a_failing_policy_follows_on_policy_error_and_never_costs_another_job),
    CASE(classify_chooses_a_profile_unless_that_weakens_the_guard),
    CASE(every_pattern_of_a_list_matches_however_they_start),
    CASE(both_hooks_share_one_policy_timeout),
    CASE(a_pilot_that_only_waited_for_the_policy_may_try_again),
    CASE(scrontab_is_rejected_unless_the_profile_allows_requeue),
    CASE(a_job_that_cannot_be_identified_may_not_turn_requeue_on),
    CASE(the_largest_tag_with_every_verdict_fits_the_accounting_column),
    CASE(no_mix_of_large_values_passes_the_limit_in_any_mode),
    CASE(a_policys_paths_that_do_not_fit_are_its_error_and_cost_the_job_nothing),
    CASE(a_policys_edits_have_a_limit_in_all_which_leaves_the_script_out),
    CASE(running_out_of_memory_anywhere_is_survived))
