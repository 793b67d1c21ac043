/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Patterns, templates, units and printable text. */
#include <fnmatch.h>
#include <jansson.h>
#include <string.h>

#include "base/units.h"
#include "core/glob.h"
#include "core/template.h"
#include "tests/unit/unit.h"

static const char *captured(const char *pattern, const char *text)
{
    pg_pairs captures = {0};
    if (!pg_glob_match(pool, pattern, text, &captures))
        return "no match";
    struct pg_text result = {.pool = pool};
    PG_EACH (capture, captures)
        pg_text_format(&result, "%s=%s;", capture->key, capture->value);
    return pg_text_string(&result);
}

TEST(captures_are_greedy_from_the_left_and_never_empty)
{
    assert_string_equal(captured("p-{site}-*", "p-UKI-RAL-7f"), "site=UKI-RAL;");
    assert_string_equal(captured("{a}-{b}", "x-y-z"), "a=x-y;b=z;");
    assert_string_equal(captured("{a}{b}", "xyz"), "a=xy;b=z;");
    assert_string_equal(captured("*-{b}", "x-y-"), "b=y-;");
    assert_string_equal(captured("p-{site}-*", "p--7f"), "no match");
}

TEST(a_lowered_pattern_keeps_its_captures_names_and_an_example_matches)
{
    assert_string_equal(pg_glob_lower_case(pool, "VO-{Vo}\\{X}[A-F{]Y"), "vo-{Vo}\\{x}[a-f{]y");
    const char *patterns[] = {"p-{site}-*", "\\*?[a-c][!0-9][-]", "{a}{b}[0-9]*", "[{]"};
    for (size_t i = 0; i < PG_COUNT(patterns); i++)
        assert_true(
            pg_glob_match(pool, patterns[i], pg_glob_example(pool, patterns[i]), &(pg_pairs){0}));
}

TEST(patterns_agree_with_fnmatch)
{
    static const char *const atoms[] = {"a", "b", "-", "*", "?", "[ab]", "[!a]", "[a-b]", "\\*"};
    for (int round = 0; round < 20000; round++) {
        struct pg_text pattern = {.pool = pool};
        for (size_t left = random_below(7); left; left--)
            pg_text_add(&pattern, atoms[random_below(PG_COUNT(atoms))]);
        const char *text = random_text("ab-*", 7);
        pg_pairs none = {0};
        if (pg_glob_match(pool, pg_text_string(&pattern), text, &none) !=
            (fnmatch(pg_text_string(&pattern), text, 0) == 0))
            fail_msg("%s against %s", pg_text_string(&pattern), text);
    }
}

static const char *expanded(const char *template, const char *value, enum pg_template_use use)
{
    struct pg_template_values values = {0};
    pg_pairs_add(pool, &values.words, "site", value);
    pg_pairs_add(pool, &values.words, "home", "/home/a");
    PG_PUSH(pool, &values.environment, "DIR=/var/x");
    struct pg_error error;
    const char *result = pg_template_expand(pool, template, &values, use, &error);
    return result ? result : error.message;
}

TEST(templates_fill_words_and_variables_once)
{
    assert_string_equal(expanded("{home}/{site}{env:DIR}", "{home}", PG_USE_PATH),
                        "/home/a/{home}/var/x");
    assert_string_equal(expanded("{{\"a\":\"{site}\"}}", "x/y", PG_USE_TEXT), "{\"a\":\"x/y\"}");
    assert_string_equal(expanded("{env:NONE}", "", PG_USE_PATH), "this job has no {env:NONE}");
}

TEST(a_job_cannot_add_a_slash_a_dot_dot_or_an_option)
{
    assert_contains(expanded("/a/{site}", "b/c", PG_USE_PATH), "holds a /");
    assert_contains(expanded("/a/{site}/b", "..", PG_USE_PATH), "only dots");
    assert_contains(expanded("/a/.{site}/b", ".", PG_USE_PATH), "only dots");
    assert_contains(expanded("{site}", "-rf", PG_USE_ARGUMENT), "starts with a -");
    assert_contains(expanded("{env:DIR}", "", PG_USE_WORD), "holds a /");
}

TEST(durations_and_sizes_read_as_people_write_them)
{
    static const struct {
        const char *text;
        pg_millis value;
    } times[] = {
        {"100ms", 100},    {"1.5s", 1500},    {"90", 90000},        {"1h30m", 5400000},
        {"10MIN", 600000}, {"0", 0},          {"7days", 604800000}, {"1-00:00:01", 86401000},
        {"", -1},          {"-1s", -1},       {"1x", -1},           {"1h30", -1},
        {"1:30", -1},      {"999999999d", -1}};
    for (size_t i = 0; i < PG_COUNT(times); i++) {
        pg_millis value;
        assert_int_equal(pg_parse_duration(times[i].text, &value) ? value : -1, times[i].value);
    }
    uint64_t bytes;
    assert_true(pg_parse_size("32", &bytes) && bytes == 32 * PG_MIB);
    assert_true(pg_parse_size("1gib", &bytes) && bytes == 1024 * PG_MIB);
    assert_false(pg_parse_size("1X", &bytes) || pg_parse_size("999999999T", &bytes));
    assert_string_equal(pg_format_duration(pool, 7500000), "2h 5m");
}

TEST(printable_text_is_one_line_of_utf8)
{
    assert_string_equal(pg_printable(pool, "a\n\033[1m\xc3\xa9\xff\xc2\x9b"),
                        "a\\x0a\\x1b[1m\xc3\xa9\\xff\\xc2\\x9b");
    assert_string_equal(pg_printable(pool, "\xe2\x81\xa6\xe2\x81\xa9\xe2\x80\xa8\xe2\x80\x94"),
                        "\\xe2\\x81\\xa6\\xe2\\x81\\xa9\\xe2\\x80\\xa8\xe2\x80\x94");
    for (int round = 0; round < 5000; round++) {
        const char *text =
            pg_printable(pool, random_text("a\n\x80\xa0\xbf\xc0\xc3\xe0\xed\xf0\xf4\x90", 8));
        json_t *valid = json_string(text);
        assert_non_null(valid);
        assert_null(strchr(text, '\n'));
        json_decref(valid);
    }
}

RUN(CASE(captures_are_greedy_from_the_left_and_never_empty), CASE(patterns_agree_with_fnmatch),
    CASE(a_lowered_pattern_keeps_its_captures_names_and_an_example_matches),
    CASE(templates_fill_words_and_variables_once),
    CASE(a_job_cannot_add_a_slash_a_dot_dot_or_an_option),
    CASE(durations_and_sizes_read_as_people_write_them), CASE(printable_text_is_one_line_of_utf8))
