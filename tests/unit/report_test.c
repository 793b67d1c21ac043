/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's report as it travels, and what it does to the tag. */
#include "launch/report.h"
#include "unit.h"

#define TAG "pilotguard:profile=p"
#define STARTED TAG ",launch=started,node=c1"
#define REFUSED TAG ",launch=refused,reason=token-missing,node=c2"

/* Items are separated by "|". */
static bool decode(const char *list, struct pg_report *report)
{
    return pg_report_from_list(pool, pg_split(pool, list, '|'), report);
}

static const char *encode(const struct pg_report *report)
{
    return pg_join(pool, pg_report_to_list(pool, report), "|");
}

TEST(every_member_travels_under_its_lasting_name)
{
    struct pg_report report = {.message = {UINT64_MAX,
                                           2,
                                           3,
                                           UINT32_MAX,
                                           "c1",
                                           PG_AT_STEP,
                                           true,
                                           true,
                                           true,
                                           true,
                                           4,
                                           5,
                                           6,
                                           {21, 22, 23, true},
                                           24,
                                           true},
                               .tag.profile = "p",
                               .submission = "abc",
                               .array_task = "12_3",
                               .controller_silent = true,
                               .config_digest = "Profile=absent",
                               .config_read_at = 10,
                               .exit_code = 127,
                               .run_time_s = 11,
                               .restarts = 7,
                               .submitted_by = 8,
                               .comment = "a=b c",
                               .is_by_node_clock = true,
                               .comment_read_at = 9,
                               .tasks_to_say = 25};
    pg_add_finding(pool, &report.findings, PG_BIND_MISSING, "no /data")->remedy = "Mount it.";
    const char *list =
        "pilotguard.moment=step|pilotguard.launch=-1|pilotguard.job=2|pilotguard.lock=3|"
        "pilotguard.job_id=4294967295|pilotguard.node=c1|pilotguard.starts=1|pilotguard.asks=1|"
        "pilotguard.may_repeat=1|pilotguard.is_shared=1|pilotguard.replaces=4|"
        "pilotguard.answer_by=5|pilotguard.user_id=6|pilotguard.step=24|pilotguard.follows=1|"
        "pilotguard.rival.job=21|pilotguard.rival.job_id=22|pilotguard.rival.user_id=23|"
        "pilotguard.rival.is_sibling=1|pilotguard.submission=abc|"
        "pilotguard.array_task=12_3|pilotguard.controller_silent=1|"
        "pilotguard.config_digest=Profile=absent|pilotguard.config_read_at=10|"
        "pilotguard.exit_code=127|pilotguard.run_time=11|pilotguard.restarts=7|"
        "pilotguard.submitted_by=8|pilotguard.is_by_node_clock=1|pilotguard.comment=a=b c|"
        "pilotguard.comment_read_at=9|pilotguard.tasks_to_say=25|"
        "pilotguard.tag=" TAG "|pilotguard.finding=bind-missing|pilotguard.finding.severity=error|"
        "pilotguard.finding.message=no /data|pilotguard.finding.remedy=Mount it.";
    assert_string_equal(encode(&report), list);

    struct pg_report read;
    assert_true(decode(pg_concat(pool, "launch=0|pilotguard.of_a_later_release=1|", list), &read));
    assert_string_equal(encode(&read), list);
}

TEST(a_list_without_a_known_moment_a_launch_a_node_or_a_tag_is_no_report)
{
    static const char *const lists[] = {
        "",
        "moment=launch",
        "pilotguard.moment=later",
        "pilotguard.moment=launch|pilotguard.node=c1|pilotguard.tag=pilotguard:profile=p",
        "pilotguard.moment=launch|pilotguard.launch=1|pilotguard.node=c1",
        "pilotguard.moment=launch|pilotguard.launch=1|pilotguard.tag=pilotguard:profile=p",
    };
    for (size_t i = 0; i < PG_COUNT(lists); i++)
        assert_false(decode(lists[i], &(struct pg_report){0}));
}

static uint64_t key_of(const char *submission, const char *task, uint32_t job_id, time_t submitted)
{
    return pg_report_job_key(pool, &(struct pg_report){.message.job_id = job_id,
                                                       .submission = submission,
                                                       .array_task = task,
                                                       .submitted_by = submitted});
}

TEST(a_jobs_key_outlasts_a_requeue_and_is_not_that_of_a_later_job_with_its_id)
{
    assert_int_equal(key_of("a", NULL, 7, 100), key_of("a", NULL, 7, 200));
    assert_int_not_equal(key_of("a", NULL, 7, 100), key_of("b", NULL, 7, 100));
    assert_int_not_equal(key_of("a", NULL, 7, 100), key_of("a", NULL, 8, 100));
    assert_int_not_equal(key_of(NULL, NULL, 7, 100), key_of(NULL, NULL, 7, 200));
    assert_int_equal(key_of("a", "7_1", 8, 100), key_of("a", "7_1", 9, 100));
    assert_int_not_equal(key_of("a", "7_1", 8, 100), key_of("a", "7_2", 8, 100));
}

static const char *compose(enum pg_moment moment, const char *comment, const char *verdict,
                           const char *started_on)
{
    struct pg_report report = {.message.moment = moment, .comment = comment};
    assert_true(pg_tag_read(pool, verdict, &report.tag));
    if (moment == PG_AT_STEP)
        pg_add_finding(pool, &report.findings, PG_BIND_MISSING, "no /data");
    return pg_report_comment(pool, &report, started_on);
}

TEST(a_verdict_replaces_the_tag_and_keeps_the_rest_of_the_comment)
{
    assert_string_equal(compose(PG_AT_LAUNCH, "ticket 5 " TAG, STARTED, NULL), "ticket 5 " STARTED);
    assert_string_equal(compose(PG_AT_LAUNCH, NULL, REFUSED, NULL), REFUSED);
}

TEST(a_refusal_keeps_the_start_mark_of_the_comment_or_else_gets_the_records)
{
    assert_string_equal(compose(PG_AT_LAUNCH, STARTED, REFUSED, "c3"), REFUSED ",started=c1");
    assert_string_equal(compose(PG_AT_LAUNCH, TAG, REFUSED, "c3"), REFUSED ",started=c3");
}

TEST(a_refused_step_adds_one_warning_to_the_tag_of_its_launch)
{
    const char *warned = STARTED ",warn=bind-missing";
    assert_string_equal(compose(PG_AT_STEP, STARTED, TAG, NULL), warned);
    assert_string_equal(compose(PG_AT_STEP, warned, TAG, NULL), warned);
    assert_string_equal(compose(PG_AT_STEP, TAG, TAG, "c1"), warned);
}

TEST(a_step_never_writes_the_tag_that_it_brings)
{
    assert_string_equal(compose(PG_AT_STEP, "ticket 5", STARTED, NULL), "ticket 5");
    assert_string_equal(compose(PG_AT_STEP, TAG, TAG ",bind=/mine", NULL),
                        TAG ",warn=bind-missing");
}

TEST(an_early_end_gives_its_reason_only_to_a_launch_that_has_none)
{
    const char *observed = TAG ",mode=observe,launch=started,reason=token-missing,node=c1";
    assert_string_equal(compose(PG_AT_END, TAG, STARTED, NULL),
                        TAG ",launch=started,reason=short-run,node=c1");
    assert_string_equal(compose(PG_AT_END, observed, STARTED, NULL), observed);
}

RUN(CASE(every_member_travels_under_its_lasting_name),
    CASE(a_list_without_a_known_moment_a_launch_a_node_or_a_tag_is_no_report),
    CASE(a_jobs_key_outlasts_a_requeue_and_is_not_that_of_a_later_job_with_its_id),
    CASE(a_verdict_replaces_the_tag_and_keeps_the_rest_of_the_comment),
    CASE(a_refusal_keeps_the_start_mark_of_the_comment_or_else_gets_the_records),
    CASE(a_refused_step_adds_one_warning_to_the_tag_of_its_launch),
    CASE(a_step_never_writes_the_tag_that_it_brings),
    CASE(an_early_end_gives_its_reason_only_to_a_launch_that_has_none))
