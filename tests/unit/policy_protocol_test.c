/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What crosses the channel to the policy's worker, and what is believed of its answer. */
#include <string.h>

#include "policy/protocol.h"
#include "tests/unit/unit.h"

static struct pg_job job;
static struct pg_policy_call call;

static pg_pairs question(const struct pg_facts_read *facts_read)
{
    call = (struct pg_policy_call){.hook = PG_HOOK_SUBMIT, .job = &job};
    return pg_policy_wire_question(pool, &call, facts_read);
}

/* "key=value key=value" */
static pg_pairs message_of(const char *words)
{
    pg_pairs message = {0};
    pg_strings pairs = pg_split(pool, words, ' ');
    PG_EACH (pair, pairs) {
        const char *value = strchr(*pair, '=');
        pg_pairs_add(pool, &message, pg_copy_bytes(pool, *pair, strcspn(*pair, "=")),
                     value ? value + 1 : NULL);
    }
    return message;
}

static struct pg_policy_answer answer_to(const char *words)
{
    call = (struct pg_policy_call){.hook = PG_HOOK_LAUNCH, .job = &job};
    pg_add_finding(pool, &call.findings, PG_BIND_MISSING, "/scratch");
    return pg_policy_wire_answer(pool, &call, message_of(words));
}

static const char *repeated(const char *word, size_t times)
{
    struct pg_text text = {.pool = pool};
    while (times-- > 0)
        pg_text_add(&text, word);
    return pg_text_string(&text);
}

TEST(a_field_is_sent_unasked_only_once_it_has_been_read)
{
    struct pg_facts_read facts_read = {0};
    job = (struct pg_job){.name = "pilot", .account = "physics"};
    assert_null(pg_pairs_get(question(&facts_read), "name"));
    assert_string_equal(pg_pairs_get(pg_policy_wire_fact(pool, &job, "name", &facts_read), "name"),
                        "pilot");
    assert_string_equal(pg_pairs_get(question(&facts_read), "name"), "pilot");
    assert_null(pg_pairs_get(question(&facts_read), "account"));
}

TEST(a_long_script_or_environment_is_never_sent_unasked)
{
    struct pg_facts_read facts_read = {0};
    job = (struct pg_job){.script = repeated("#", 100000)};
    for (int i = 0; i < 5000; i++)
        PG_PUSH(pool, &job.environment, pg_format(pool, "V%d=%d", i, i));
    assert_ptr_equal(pg_pairs_get(pg_policy_wire_fact(pool, &job, "script", &facts_read), "script"),
                     job.script);
    assert_int_equal(pg_policy_wire_fact(pool, &job, "environment", &facts_read).count, 5001);
    pg_policy_wire_fact(pool, &job, "environment.V77", &facts_read);

    pg_pairs sent = question(&facts_read);
    assert_null(pg_pairs_get(sent, "script"));
    assert_string_equal(pg_pairs_get(sent, "environment.V77"), "77");
    assert_between(sent.count, 1, 5);
}

TEST(asking_for_ever_more_facts_does_not_grow_the_question_without_end)
{
    struct pg_facts_read facts_read = {0};
    job = pg_job_unset();
    pg_policy_wire_fact(pool, &job, repeated("x", 500), &facts_read);
    assert_int_equal(facts_read.count, 0);
    for (int i = 0; i < 1000; i++)
        pg_policy_wire_fact(pool, &job, pg_format(pool, "environment.V%d", i), &facts_read);
    assert_between(question(&facts_read).count, 1, PG_COUNT(facts_read.facts) + 5);
}

TEST(an_answer_carries_edits_paths_and_waivers)
{
    struct pg_policy_answer answer =
        answer_to("edit.time_limit=5 edit.comment token=/t bind=/b waive=0 verdict=accept");
    assert_int_equal(answer.verdict, PG_POLICY_ACCEPTS);
    assert_int_equal(answer.edits.count, 2);
    assert_string_equal(pg_pairs_get(answer.edits, "time_limit"), "5");
    assert_true(pg_strings_have(answer.tokens, "/t") && pg_strings_have(answer.binds, "/b"));
    assert_int_equal(answer.waived.count, 1);
}

TEST(a_refusal_is_one_printable_line_of_bounded_length)
{
    struct pg_policy_answer answer =
        answer_to(pg_format(pool, "verdict=refuse code=2045 text=a\nb%s", repeated("c", 5000)));
    assert_int_equal(answer.verdict, PG_POLICY_REFUSES);
    assert_int_equal(answer.slurm_error, 2045);
    assert_null(strchr(answer.text, '\n'));
    assert_true(pg_ends_with(answer.text, "c..."));
    assert_between(strlen(answer.text), 1000, 1100);
}

TEST(an_answer_that_breaks_a_rule_is_a_failure_without_edits)
{
    const char *const endings[] = {
        "",
        "verdict=maybe",
        "verdict=refuse",
        "verdict=error text=oops",
        "verdict=accept waive=1",
        "verdict=accept token",
        pg_format(pool, "verdict=accept %s", repeated("edit.name=x ", PG_POLICY_MAX_EDITS)),
        pg_format(pool, "verdict=accept %s", repeated("notice=x ", PG_POLICY_MAX_LINES + 1)),
    };
    for (size_t i = 0; i < PG_COUNT(endings); i++) {
        struct pg_policy_answer answer = answer_to(pg_format(pool, "edit.qos=high %s", endings[i]));
        assert_int_equal(answer.verdict, PG_POLICY_FAILS);
        assert_non_null(answer.text);
        assert_int_equal(answer.edits.count, 0);
    }
}

TEST(a_file_must_lie_below_the_policys_folder)
{
    const char *const outside[] = {"", "/etc/hosts", "..", "../x", "a/../../x", "a/.."};
    for (size_t i = 0; i < PG_COUNT(outside); i++)
        assert_false(pg_policy_wire_allows_file(outside[i]));
    assert_true(pg_policy_wire_allows_file("data/sites..txt"));
}

RUN(CASE(a_field_is_sent_unasked_only_once_it_has_been_read),
    CASE(a_long_script_or_environment_is_never_sent_unasked),
    CASE(asking_for_ever_more_facts_does_not_grow_the_question_without_end),
    CASE(an_answer_carries_edits_paths_and_waivers),
    CASE(a_refusal_is_one_printable_line_of_bounded_length),
    CASE(an_answer_that_breaks_a_rule_is_a_failure_without_edits),
    CASE(a_file_must_lie_below_the_policys_folder))
