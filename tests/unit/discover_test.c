/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which jobs discover takes for pilots, and the profiles that it writes for them. */
#include <string.h>

#include "cli/check/shadow.h"
#include "cli/discover/proposal.h"
#include "core/glob.h"
#include "core/profile.h"
#include "tests/unit/config_text.h"

#define HOUR_S 3600
#define NOW ((pg_unix_time)20000 * 24 * HOUR_S)
#define USER 70001 /* has no name */

static struct pg_census *census;
static uint32_t last_id;
static const char *next_script;

static void begin(void)
{
    census = pg_census_create(pool, (struct pg_span){NOW - 7 * 24 * HOUR_S, NOW});
}

static struct pg_queued_job job_of(uint32_t user_id, const char *name, pg_seconds age)
{
    last_id++;
    return (struct pg_queued_job){.id = last_id,
                                  .label = pg_format(pool, "%u", last_id),
                                  .user_id = user_id,
                                  .name = name,
                                  .state = "COMPLETED",
                                  .nodes = "c1",
                                  .submitted = NOW - age,
                                  .started = NOW - age,
                                  .ended = NOW - age + 600};
}

static void account(uint32_t user_id, const char *name, pg_seconds age)
{
    struct pg_queued_job job = job_of(user_id, name, age);
    pg_census_add_accounted(census, &job, 0);
}

/* `count` jobs with a number after the prefix, the last one `age` ago. */
static void account_family(uint32_t user_id, const char *prefix, int count, pg_seconds age,
                           pg_seconds apart)
{
    for (int i = 0; i < count; i++)
        account(user_id, pg_format(pool, "%s%d", prefix, i), age + i * apart);
}

static const char *read_script(struct pg_pool *scratch, uint32_t job_id)
{
    (void)scratch, (void)job_id;
    return next_script;
}

static void enqueue(const char *name, const char *script)
{
    struct pg_queued_job job = job_of(USER, name, 0);
    next_script = script;
    pg_census_add_queued(census, &job, read_script);
}

static const char *discovered(void)
{
    struct pg_census_result result = pg_census_finish(census);
    struct pg_proposals proposals = pg_propose(pool, &result);
    struct pg_text text = {.pool = pool};
    PG_EACH (profile, proposals.profiles)
        pg_text_add(&text, pg_proposal_text(pool, profile));
    return pg_text_string(&text);
}

static const char *profile_of(const struct pg_config *config, const char *name)
{
    const struct pg_job job = {.name = name, .user_id = USER};
    const struct pg_profile *profile = pg_profile_find(pool, config, &job, &(pg_pairs){0});
    return profile ? profile->name : "none";
}

static const char *pattern_of(const char *one, const char *other)
{
    struct pg_name_shape shape = pg_name_shape_of(pool, one);
    assert_string_equal(pg_name_skeleton(pool, other), shape.skeleton);
    pg_name_shape_add(&shape, other);
    return pg_name_shape_pattern(pool, &shape);
}

TEST(a_pattern_keeps_the_words_that_never_change)
{
    assert_string_equal(pattern_of("glide-RAL-17", "glide-RAL-230"), "glide-RAL-[0-9]*");
    assert_string_equal(pattern_of("glide-RAL-1f", "glide-CERN-22"), "glide-*-*");
    assert_string_equal(pattern_of("worker7", "worker10"), "worker[0-9]*");
    assert_string_equal(pattern_of("gl_AbCdEf.sh", "gl_x9YzQq.sh"), "gl_*.sh");
    assert_string_equal(pattern_of("a3f9-agent", "77b0-agent"), "*-agent");
    assert_string_equal(pattern_of("run.2026.1", "run.2026.2"), "run.[0-9]*.[0-9]*");
    assert_string_equal(pattern_of("my job #1", "my job #2"), "my?job??[0-9]*");
}

TEST(any_names_of_one_shape_give_a_plain_pattern_that_matches_them)
{
    static const char *const alphabets[] = {"ax1-", "abz019-_ \"#\\,={}[]*?\n\r\x1b\xc2\xa0\xff",
                                            "xxxxxxxxxxxxxxxxxxxx1111111111-"};
    for (size_t i = 0; i < 6000; i++) {
        char *one = pg_copy(pool, random_text(alphabets[i % 3], i % 2 ? 300 : 20));
        char *other = pg_copy(pool, one);
        if (*other)
            other[random_below(strlen(other))] = "x7-"[random_below(3)];
        struct pg_name_shape shape = pg_name_shape_of(pool, one);
        if (!pg_equal(pg_name_skeleton(pool, other), shape.skeleton))
            other = one;
        pg_name_shape_add(&shape, other);

        const char *pattern = pg_name_shape_pattern(pool, &shape);
        assert_true(pg_glob_valid(pool, pattern, &(struct pg_error){0}));
        assert_int_equal(strspn(pattern, "abxz0179-_*?[]"), strlen(pattern));
        assert_true(pg_glob_match(pool, pattern, one, &(pg_pairs){0}));
        assert_true(pg_glob_match(pool, pattern, other, &(pg_pairs){0}));
    }
}

TEST(a_program_is_known_by_its_hours_or_by_its_present_burst)
{
    begin();
    account_family(USER, "burst-", 20, 0, 1);
    account_family(USER, "daily-", 24, 0, 8 * HOUR_S);
    for (int i = 0; i < 20; i++)
        account(USER, "glidein", i * HOUR_S);
    const char *text = discovered();
    assert_contains(text, "person's loop?\n# 20 jobs: 0 requeued, 0 ended within a minute.\n"
                          "Profile=burst MatchName=burst-[0-9]* MatchUser=70001 Mode=observe\n");
    assert_contains(text, "24 different hours.\n# 24 jobs");
    assert_contains(text, "Profile=glidein MatchName=glidein MatchUser=70001 Mode=observe\n");
}

TEST(peoples_jobs_stay_out)
{
    begin();
    account_family(USER, "few-", 19, 0, HOUR_S);
    account_family(USER, "sweep-", 500, 48 * HOUR_S, 1);
    account_family(USER, "", 100, 0, HOUR_S);
    for (uint32_t i = 0; i < 70; i++) {
        account(USER, "train.sh", (i / 10 * 24 + i % 10) * HOUR_S); /* in working hours */
        account(USER, "wrap", i * HOUR_S);
        account(USER + i, pg_format(pool, "course-%u", i), 0);
    }
    uint32_t array = last_id + 1;
    for (uint32_t i = 0; i < 100; i++) {
        struct pg_queued_job task = job_of(USER, pg_format(pool, "array-%u", i), 0);
        task.label = pg_format(pool, "%u_%u", array, i);
        pg_census_add_accounted(census, &task, 0);
    }
    assert_string_equal(discovered(), "");
}

TEST(numbered_jobs_of_office_hours_or_of_a_few_names_stay_out)
{
    begin();
    for (int i = 0; i < 60; i++) {
        account(USER, pg_format(pool, "exp-%d", i), (i / 12 * 24 + i % 12 + 3) * HOUR_S);
        account(USER, pg_format(pool, "night-%d", i), (i / 9 * 24 + i % 9 + 20) * HOUR_S);
        account(USER, pg_format(pool, "train_v%d", i % 3), (i / 15 * 24 + i % 15) * HOUR_S);
        account(USER, pg_format(pool, "fit%d", i % 2), i);
    }
    assert_string_equal(discovered(), "");
}

TEST(a_dispatcher_may_rest_at_night_or_use_its_names_again)
{
    begin();
    for (int i = 0; i < 600; i++) {
        account(USER, pg_format(pool, "day-%d", i % 100), (i / 14 * 24 + i % 14 + 2) * HOUR_S);
        account(USER, pg_format(pool, "slot-%d", i % 4), i * HOUR_S);
    }
    const char *text = discovered();
    assert_contains(text, "MatchName=day-[0-9]* ");
    assert_contains(text, "MatchName=slot-[0-9]* ");
}

TEST(a_hash_that_follows_the_stem_at_once_makes_one_family)
{
    begin();
    account(USER, "pilotdeadbeef", 0);
    account(USER, "nodefeed-RAL-1", 0);
    account(USER, "nodefeed-CERN-1", 0);
    for (uint32_t i = 1; i < 2000; i++)
        account(USER, pg_format(pool, "pilot%08x", i * 2654435761U), i);
    for (uint32_t i = 1; i < 20; i++)
        account(USER, pg_format(pool, "node%04x-RAL-%u", i * 2654435761U >> 16, i), 0);
    account_family(USER, "work", 20, 0, 1);
    account_family(USER, "workb", 20, 0, 1);
    const char *text = discovered();
    assert_contains(text, "# 2000 jobs: 0 requeued, 0 ended within a minute.\n"
                          "Profile=pilot MatchName=pilot* ");
    assert_contains(text, "# 21 jobs: 0 requeued, 0 ended within a minute.\n"
                          "Profile=node MatchName=node*-*-[0-9]* ");
    assert_int_equal(good_config(text)->profiles.count, 5); /* with work, workb and opt-in */
}

TEST(a_pattern_comes_before_any_that_would_take_its_jobs)
{
    begin();
    account_family(USER, "pilot x", 90, 0, 1);
    account_family(USER, "pilot-x", 20, 0, 1);
    account_family(USER, "job ", 90, 0, 1);
    account_family(USER, "job-", 20, 0, 1);
    const struct pg_config *config = good_config(discovered());
    PG_EACH (profile, config->profiles)
        assert_null(pg_shadow_find(config, profile));
    assert_string_not_equal(profile_of(config, "pilot-x5"), profile_of(config, "pilot x5"));
    assert_string_not_equal(profile_of(config, "job-5"), profile_of(config, "job 5"));
}

TEST(a_job_counts_once_and_a_second_run_is_a_requeue)
{
    begin();
    struct pg_queued_job job = job_of(USER, "parsl.a.block-0", 0);
    pg_census_add_queued(census, &job, NULL);
    pg_census_add_accounted(census, &job, 0);
    job.state = "RESIZING";
    pg_census_add_accounted(census, &job, 0);

    job = job_of(USER, "parsl.a.block-1", 0);
    pg_census_add_accounted(census, &job, 0);
    job.ended = job.started + 59;
    pg_census_add_accounted(census, &job, 0);

    job = job_of(USER, "parsl.a.block-2", 0);
    job.ended = job.started;
    job.nodes = NULL;
    pg_census_add_accounted(census, &job, 0);
    assert_contains(discovered(), "# 3 jobs: 1 requeued, 1 ended within a minute.\n"
                                  "Profile=parsl Preset=parsl MatchUser=70001\n");
}

TEST(workflow_engines_tasks_stay_out_however_they_are_known)
{
    begin();
    account_family(USER, "nf-ALIGN_(", 30, 0, HOUR_S);
    account_family(USER, "snakejob.align.", 30, 0, HOUR_S);
    account_family(USER, "scripted-", 29, 0, HOUR_S);
    enqueue("scripted-99", "python -m snakemake --snakefile /x/Snakefile");
    for (int i = 0; i < 30; i++) {
        struct pg_queued_job task = job_of(USER, pg_format(pool, "noted-%d", i), i * HOUR_S);
        task.comment = "rule_align";
        pg_census_add_accounted(census, &task, 0);
        account(USER, pg_format(pool, "run_%08x-4b1d-4c2a-9f00-0123456789ab", i / 10), i * HOUR_S);
        account(USER, pg_format(pool, "drone-%08x-4b1d-4c2a-9f00-0123456789ab", i), i * HOUR_S);
    }
    struct pg_census_result result = pg_census_finish(census);
    struct pg_proposals proposals = pg_propose(pool, &result);
    assert_int_equal(proposals.tasks_left_out, 150);
    assert_int_equal(proposals.profiles.count, 1);
    assert_string_equal(proposals.profiles.items[0].name, "drone");
}

/* Two cores and a GPU, for an hour. */
static struct pg_queued_job block(const char *state, pg_seconds age)
{
    struct pg_queued_job job = job_of(USER, "parsl.a.block-0", age);
    job.state = state;
    job.allocated = "billing=9,cpu=2,gres/gpu:a100=1,gres/gpu=1,gres/gpumem=8G,node=1";
    job.run_time_s = HOUR_S;
    job.ended = job.started + HOUR_S;
    return job;
}

TEST(each_run_is_paid_for_once_and_only_within_the_period)
{
    begin();
    struct pg_queued_job last = block("FAILED", 2 * HOUR_S);
    struct pg_queued_job first = block("PREEMPTED", 4 * HOUR_S);
    first.id = last.id;
    pg_census_add_queued(census, &last, NULL);
    pg_census_add_accounted(census, &last, 0);
    pg_census_add_accounted(census, &first, 0);
    struct pg_queued_job job = block("TIMEOUT", 7 * 24 * HOUR_S + HOUR_S / 2);
    pg_census_add_accounted(census, &job, PG_SECOND);
    job = block("TIMEOUT", HOUR_S);
    pg_census_add_accounted(census, &job, 5 * PG_MINUTE);
    job = block("COMPLETED", HOUR_S);
    job.allocated = "cpu=2,node=2";
    pg_census_add_accounted(census, &job, PG_SECOND);
    assert_contains(discovered(),
                    "# 9.0 core-hours: 2.0 failed, 0 short, 1.0 idle, 2.0 preempted.\n"
                    "# 3.5 GPU-hours: 1.0 failed, 0 short, 0.5 idle, 1.0 preempted.\n");
}

TEST(a_script_in_the_queue_speaks_for_its_family_in_accounting)
{
    begin();
    enqueue("gridjob-1", "# SLURM batch job script built by arex");
    account_family(USER, "gridjob-", 30, 0, HOUR_S);
    enqueue("dask-worker", "echo no worker");
    account(USER, "dask-worker", 0);
    enqueue("wrap", "glidein_startup.sh");
    account(USER, "wrap", 0);
    const char *text = discovered();
    assert_contains(text, "31 jobs: 0 requeued, 0 ended within a minute.\n"
                          "# The preset goes by the script; 30 counted by name alone.\n"
                          "Profile=arc-ce ");
    assert_contains(text, "# 1 job: 0 requeued, 0 ended within a minute.\nProfile=glideinwms ");
    assert_int_equal(good_config(text)->profiles.count, 3); /* with opt-in */
}

TEST(a_name_alone_proposes_a_preset_only_if_it_is_the_systems_own)
{
    begin();
    enqueue("pilot.0001", "./bootstrap_0.sh");
    account(USER, "cmq1", 0);
    account(USER, "crew-schedule", 0);
    account(USER, "jobagent_test_1", 0);
    assert_string_equal(discovered(), "");

    begin();
    account(USER, "cmq7313", 0);
    account(USER, "crew-worker-big-0a1b2c3d", 0);
    account(USER, "pilot.0001", 0);
    const char *text = discovered();
    assert_contains(text, "Profile=clustermq Preset=clustermq MatchUser=");
    assert_contains(text, "Profile=crew Preset=crew MatchUser=");
    assert_contains(text, "Profile=radical-pilot Preset=radical-pilot MatchUser=");
}

TEST(every_preset_loads_and_a_ce_comes_after_what_it_wraps)
{
    pg_presets presets = pg_presets_load(pool);
    PG_EACH (preset, presets) {
        good_config(pg_format(pool, "Profile=p Preset=%s%s", preset->name, preset->settings));
        assert_true(pg_profile_has_match(preset->profile));
    }
    assert_string_equal(
        pg_presets_match(pool, presets, "bl_x", "# stgcmd =\nglidein_startup.sh")->name,
        "glideinwms");
}

TEST(profiles_have_names_of_their_own_and_none_hides_another)
{
    begin();
    account_family(USER, "pilot-x", 90, 0, 1);
    account_family(USER, "pilot-RAL-", 20, 0, 1);
    account_family(USER + 1, "Pilot-", 20, 0, 1);
    account_family(USER, "default", 20, 0, 1);
    const struct pg_config *config = good_config(discovered());
    PG_EACH (profile, config->profiles)
        assert_null(pg_shadow_find(config, profile));
    assert_string_equal(profile_of(config, "pilot-RAL-5"), "pilot");
    assert_string_equal(profile_of(config, "pilot-x5"), "pilot-2");
    assert_string_equal(profile_of(config, "default5"), "default-2");
    assert_string_equal(profile_of(config, "Pilot-5"), "none");
}

TEST(a_preset_with_many_users_is_for_anyone)
{
    begin();
    for (uint32_t i = 0; i < 21; i++)
        account(USER + i, "dask-worker", 0);
    assert_contains(discovered(), "21 users, so the profile is for anyone.\n"
                                  "Profile=dask Preset=dask\n");
}

TEST(one_users_random_names_crowd_out_no_family_and_the_largest_are_kept)
{
    begin();
    for (int i = 0; i < 2500; i++)
        account(USER - 1,
                pg_format(pool, "x%c%c%c", 'a' + i % 26, 'a' + i / 26 % 26, 'a' + i / 676), 0);
    for (uint32_t i = 0; i < 103; i++)
        account_family(USER + i, "p", i < 3 ? 20 : 21, 0, 1);
    struct pg_census_result result = pg_census_finish(census);
    struct pg_proposals proposals = pg_propose(pool, &result);
    assert_int_equal(result.unsorted_jobs, 500);
    assert_int_equal(proposals.families_left_out, 3);
    PG_EACH (profile, proposals.profiles)
        assert_int_equal(profile->evidence->jobs, 21);
}

RUN(CASE(a_pattern_keeps_the_words_that_never_change),
    CASE(any_names_of_one_shape_give_a_plain_pattern_that_matches_them),
    CASE(a_program_is_known_by_its_hours_or_by_its_present_burst), CASE(peoples_jobs_stay_out),
    CASE(numbered_jobs_of_office_hours_or_of_a_few_names_stay_out),
    CASE(a_dispatcher_may_rest_at_night_or_use_its_names_again),
    CASE(a_hash_that_follows_the_stem_at_once_makes_one_family),
    CASE(a_pattern_comes_before_any_that_would_take_its_jobs),
    CASE(a_job_counts_once_and_a_second_run_is_a_requeue),
    CASE(workflow_engines_tasks_stay_out_however_they_are_known),
    CASE(each_run_is_paid_for_once_and_only_within_the_period),
    CASE(a_script_in_the_queue_speaks_for_its_family_in_accounting),
    CASE(a_name_alone_proposes_a_preset_only_if_it_is_the_systems_own),
    CASE(every_preset_loads_and_a_ce_comes_after_what_it_wraps),
    CASE(profiles_have_names_of_their_own_and_none_hides_another),
    CASE(a_preset_with_many_users_is_for_anyone),
    CASE(one_users_random_names_crowd_out_no_family_and_the_largest_are_kept))
