/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which profiles are called shadowed. */
#include "cli/check/shadow.h"
#include "core/glob.h"
#include "tests/unit/config_text.h"

static bool shadows(const char *earlier, const char *later)
{
    const struct pg_config *config =
        good_config(pg_format(pool, "Profile=a %s\nProfile=b %s", earlier, later));
    return pg_shadow_find(config, pg_config_profile(config, "b"));
}

TEST(a_profile_that_asks_no_more_shadows_a_later_one)
{
    static const struct pg_pair cases[] = {
        {"MatchName=p-*", "MatchName=p-*"},
        {"MatchName=p-*", "MatchName=p-x,p-{site}-* MatchUser=1"},
        {"MatchName=p-{site}-*", "MatchName=p-STFC-*"},
        {"MatchName=p-{site}", "MatchName=p-{place}"},
        {"MatchName=*-p-?", "MatchName=*-x-p-1"},
        {"MatchName=p-*", "MatchName=p-[0-9]x"},
        {"MatchName=p-[0-9]", "MatchName=p-[0-9]"},
        {"MatchUser=1,2 Mode=off", "MatchUser=2 MatchGroup=3"},
        {"MatchScript=condor", "MatchScript=condor_master"},
        {"MatchEnv=SITE", "MatchEnv=SITE=a*"},
        {"MatchEnv=SITE=a*", "MatchEnv=SITE=ab"},
        {"MatchAccount=Physics* MatchQOS=a", "MatchAccount=physics1 MatchQOS=A"},
        {"MatchQOS=pilot* MatchComment=ce-*", "MatchQOS=pilots MatchComment=ce-{site}"},
        {"MatchPartition=grid* MatchAccount=*", "MatchPartition=grid1 MatchAccount=cms"},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++)
        if (!shadows(cases[i].key, cases[i].value))
            fail_msg("%s should shadow %s", cases[i].key, cases[i].value);
}

TEST(a_profile_that_leaves_any_job_over_does_not)
{
    static const struct pg_pair cases[] = {
        {"MatchName=p-x", "MatchName=p-*"},
        {"MatchName=p-*", "MatchName=p-x,q"},
        {"MatchName=p-{site}", "MatchName=p-*"},
        {"MatchName=p-?", "MatchName=p-*"},
        {"MatchName=p-[0-4]", "MatchName=p-[0-9]"},
        {"MatchName=p-* MatchUser=1", "MatchName=p-*"},
        {"MatchAccount=*", "MatchName=p"},
        {"MatchQOS=a", "MatchQOS=b"},
        {"MatchComment=a", "MatchComment=b"},
        {"MatchUser=1", "MatchUser=1,2"},
        {"MatchGroup=1", "MatchUser=1"},
        {"MatchScript=condor_master", "MatchScript=condor"},
        {"MatchEnv=SITE=a", "MatchEnv=SITE"},
        {"MatchEnv=SITE", "MatchEnv=SITES=a"},
        {"Bind=/x", "MatchName=p"},
        {"MatchName=*", "Bind=/x"},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++)
        if (shadows(cases[i].key, cases[i].value))
            fail_msg("%s should not shadow %s", cases[i].key, cases[i].value);
}

/* Of 999 profiles that share these names, the last repeats the one before it. */
static bool finds_the_last_of_many(const char *shared_names)
{
    struct pg_text text = {.pool = pool};
    for (int i = 0; i < 998; i++)
        pg_text_format(&text, "Profile=p%d MatchName=%spilot-%d-*\n", i, shared_names, i);
    pg_text_format(&text, "Profile=last MatchName=%spilot-997-*\n", shared_names);
    const struct pg_config *config = good_config(pg_text_string(&text));
    return pg_shadow_find(config, pg_config_profile(config, "last"));
}

TEST(the_search_covers_the_most_profiles_but_gives_up_if_all_have_long_lists)
{
    assert_true(finds_the_last_of_many(""));
    assert_false(finds_the_last_of_many("a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,"));
}

static const char *random_pattern(void)
{
    static const char *const pieces[] = {"a", "b", "a", "b", "*", "*", "?", "[a]", "[!a]", "\\*"};
    struct pg_text text = {.pool = pool};
    for (size_t left = 1 + random_below(4); left; left--) {
        if (random_below(8))
            pg_text_add(&text, pieces[random_below(PG_COUNT(pieces))]);
        else
            pg_text_format(&text, "{c%zu}", left);
    }
    return pg_text_string(&text);
}

static bool matches(const char *pattern, const char *name)
{
    return pg_glob_match(pool, pattern, name, &(pg_pairs){0});
}

TEST(no_name_ever_gets_past_a_pattern_that_is_said_to_shadow)
{
    size_t shadowed = 0;
    for (int round = 0; round < 3000; round++) {
        const char *wide = random_pattern();
        const char *narrow = random_pattern();
        if (!shadows(pg_format(pool, "MatchName=%s", wide),
                     pg_format(pool, "MatchName=%s", narrow)))
            continue;
        shadowed++;
        for (int i = 0; i < 100; i++) {
            const char *name = random_text("ab*", 5);
            if (matches(narrow, name) && !matches(wide, name))
                fail_msg("\"%s\" matches %s but not %s", name, narrow, wide);
        }
    }
    assert_true(shadowed > 100);
}

RUN(CASE(a_profile_that_asks_no_more_shadows_a_later_one),
    CASE(a_profile_that_leaves_any_job_over_does_not),
    CASE(the_search_covers_the_most_profiles_but_gives_up_if_all_have_long_lists),
    CASE(no_name_ever_gets_past_a_pattern_that_is_said_to_shadow))
