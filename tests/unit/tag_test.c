/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tag, in text and in JSON, and what a verdict writes into it. */
#include <jansson.h>
#include <string.h>

#include "core/verdict.h"
#include "tests/unit/unit.h"

static const struct pg_tag plain = {.profile = "p"};

TEST(the_tag_goes_beside_whatever_the_comment_held)
{
    static const struct pg_pair cases[] = {
        {NULL, "pilotguard:profile=p"},
        {"two  words", "two  words pilotguard:profile=p"},
        {"pilotguard:profile=old a pilotguard:x b", "a b pilotguard:profile=p"},
        {"not-pilotguard:x", "not-pilotguard:x pilotguard:profile=p"},
        {"{}", "{\"pilotguard\":\"profile=p\"}"},
        {"{ \"a\": [1, \"}\"] }", "{ \"a\": [1, \"}\"],\"pilotguard\":\"profile=p\" }"},
        {"{\"pilotguard\":7, \"b\":{\"pilotguard\":1}}",
         "{\"b\":{\"pilotguard\":1},\"pilotguard\":\"profile=p\"}"},
        {"{not json}", "{not json} pilotguard:profile=p"},
        {"{\"a\":1} more", "{\"a\":1} more pilotguard:profile=p"},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++)
        assert_string_equal(pg_tag_write(pool, cases[i].key, &plain), cases[i].value);
}

TEST(any_value_survives_and_keeps_json_valid)
{
    for (int round = 0; round < 3000; round++) {
        struct pg_tag tag = {.profile = "p", .name = random_text("a ,=%\"\\\n\xff:{}", 12)};
        pg_pairs_add(pool, &tag.captures, "site", random_text("%20,launch=started", 12));
        const char *comment = pg_tag_write(pool, round % 2 ? "{\"a\":\"\\\"\"}" : "note", &tag);
        struct pg_tag read;
        assert_true(pg_tag_read(pool, comment, &read));
        assert_string_equal(read.name, tag.name);
        assert_string_equal(pg_pairs_get(read.captures, "site"), tag.captures.items[0].value);
        assert_false(pg_tag_has_start_mark(&read));
        json_t *object = json_loads(comment, 0, NULL);
        assert_int_equal(object != NULL, round % 2);
        json_decref(object);
    }
}

TEST(fields_of_a_later_release_are_kept)
{
    struct pg_tag tag;
    assert_true(pg_tag_read(pool, "x pilotguard:profile=p,future=1,launch=started,junk", &tag));
    assert_string_equal(pg_tag_format(pool, &tag), "pilotguard:profile=p,future=1,launch=started");
    assert_false(pg_tag_read(pool, "pilotguard:site=x", &tag));
    assert_false(pg_tag_read(pool, "{\"note\":\"a pilotguard:profile=p b\"}", &tag));
}

TEST(a_refusal_never_takes_the_start_mark_away)
{
    struct pg_tag tag = plain;
    pg_findings refusal = {0};
    pg_add_finding(pool, &refusal, PG_ALREADY_STARTED, "again");
    pg_verdict_mark(pool, &tag, refusal, "c0");
    assert_false(pg_tag_has_start_mark(&tag));
    pg_verdict_mark(pool, &tag, (pg_findings){0}, "c1");
    assert_string_equal(pg_tag_format(pool, &tag), "pilotguard:profile=p,launch=started,node=c1");
    pg_verdict_mark(pool, &tag, refusal, "c2");
    pg_verdict_mark(pool, &tag, refusal, "c3");
    assert_string_equal(
        pg_tag_format(pool, &tag),
        "pilotguard:profile=p,launch=refused,reason=already-started,node=c3,started=c1");
}

TEST(a_certain_error_decides_before_a_doubt)
{
    pg_findings findings = {0};
    pg_add_finding(pool, &findings, PG_HEREDOC_COMMAND, "warning");
    pg_add_finding(pool, &findings, PG_CHECK_TIMEOUT, "doubt");
    pg_add_finding(pool, &findings, PG_BIND_MISSING, "certain");
    assert_non_null(
        pg_after(pg_verdict_text(pool, &plain, findings), "pilotguard: bind-missing: certain\n  "));
}

TEST(a_policy_can_waive_only_tokens_and_binds)
{
    pg_findings findings = {0};
    struct pg_policy_answer answer = {0};
    pg_add_finding(pool, &findings, PG_TOKEN_MISSING, "a");
    pg_add_finding(pool, &findings, PG_BIND_MISSING, "b");
    pg_add_finding(pool, &findings, PG_COMMAND_MISSING, "c");
    for (size_t i = 0; i < 9; i++)
        PG_PUSH(pool, &answer.waived, i);
    pg_verdict_waive(&answer, &findings);
    assert_string_equal(pg_findings_error(findings)->message, "c");
}

TEST(an_accepted_job_is_told_nothing_that_a_shell_or_a_parser_would_act_on)
{
    assert_string_equal(
        pg_verdict_harmless(pool, "rm /*/?; {1..9}\n\npilotguard: Submitted 'batch' job 7\xff\r"),
        "pilotguard: rm /+/., [1..9]\npilotguard: Submitted-batch job 7_xff_x0d");
    assert_string_equal(pg_verdict_harmless(pool, ""), "");
}

RUN(CASE(an_accepted_job_is_told_nothing_that_a_shell_or_a_parser_would_act_on),
    CASE(the_tag_goes_beside_whatever_the_comment_held),
    CASE(any_value_survives_and_keeps_json_valid), CASE(fields_of_a_later_release_are_kept),
    CASE(a_refusal_never_takes_the_start_mark_away), CASE(a_certain_error_decides_before_a_doubt),
    CASE(a_policy_can_waive_only_tokens_and_binds))
