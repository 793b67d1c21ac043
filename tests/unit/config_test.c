/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading pilotguard.conf. */
#include <string.h>

#include "core/config_keys.h"
#include "tests/unit/config_text.h"

static const char *errors_of(const char *text)
{
    pg_strings errors = {0};
    parse_config(text, &errors);
    return pg_join(pool, errors, "\n");
}

static const char *listed(pg_strings strings)
{
    return pg_join(pool, strings, "|");
}

TEST(an_empty_file_gives_the_defaults)
{
    const struct pg_config *config = good_config("");
    assert_int_equal(config->mode, PG_MODE_ENFORCE);
    assert_int_equal(config->policy_timeout, 100);
    assert_int_equal(config->policy_memory, 32 * PG_MIB);
    assert_int_equal(config->on_policy_error, PG_DOUBT_REFUSE);
    assert_int_equal(config->launch_timeout, 10000);
    const struct pg_profile *profile = pg_config_profile(config, PG_OPT_IN_PROFILE);
    assert_int_equal(profile->requeue, PG_REQUEUE_NEVER);
    assert_int_equal(profile->scan_binds, PG_SCAN_ENFORCE);
    assert_int_equal(profile->failed_exit, PG_FAILED_EXIT_EARLY);
    assert_int_equal(profile->on_unknown, PG_DOUBT_REFUSE);
    assert_int_equal(profile->backoff_after, 3);
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
    static const char *const spellings[] = {
        "Profile=p MatchName=a-* Bind=/x,/y\n",
        "Profile=p\xc2\xa0MatchName=a-*\xc2\xa0 Bind=/x,/y\n",
        "\xef\xbb\xbfProfile=p MatchName=a-* Bind=/x,/y",
        "# note\r\nProfile=p \\\r\n\tMatchName=a-* \\ \r\n Bind=/x,/y # note\r\n",
        "Profile=p \\\rMatchName=a-* Bind=/x,/y\r",
        "  PROFILE = p\tmatchname= \"a-*\" BIND=\"/x, /y\"\n\n",
        "Profile=p MatchName=a-*\\\n Bind=/x,\\\n    /y\n",
        "Profile=p \\ # why\n# Token=/old \\\n MatchName=a-* Bind=/x Bind=/y\n",
    };
    for (size_t i = 0; i < PG_COUNT(spellings); i++) {
        const struct pg_profile *profile = pg_config_profile(good_config(spellings[i]), "p");
        assert_string_equal(listed(profile->match_name), "a-*");
        assert_string_equal(listed(profile->bind), "/x|/y");
        assert_int_equal(profile->token.count, 0);
    }
}

TEST(quotes_and_backslashes_keep_what_would_end_a_value)
{
    const struct pg_config *config =
        good_config("Profile=p MatchScript=\"# a \\\"b\\\"\",c\\#d SetEnv=A=x\\,y,B=\n");
    assert_string_equal(listed(config->profiles.items[0].match_script), "# a \"b\"|c#d");
    assert_string_equal(listed(config->profiles.items[0].set_env), "A=x,y|B=");
}

TEST(a_profile_beats_its_preset_which_beats_the_defaults_above_it)
{
    const struct pg_config *config = good_config("Profile=early\n"
                                                 "Profile=DEFAULT Bind=/d Token=/d MatchName=d\n"
                                                 "Profile=a Bind=/a Token=\"\" Preset=gateway\n"
                                                 "Profile=b MatchName=b-{site} Preset=gateway\n");
    const struct pg_profile *profiles = config->profiles.items;
    assert_int_equal(profiles[0].bind.count, 0);
    assert_string_equal(listed(profiles[1].bind), "/a");
    assert_int_equal(profiles[1].token.count, 0);
    assert_contains(listed(profiles[1].match_name), "{site}");
    assert_string_equal(listed(profiles[2].bind), "/d");
    assert_string_equal(listed(profiles[2].match_name), "b-{site}");
}

TEST(the_global_mode_caps_every_profile_wherever_it_stands)
{
    const struct pg_config *config =
        good_config("Profile=a Mode=enforce\nProfile=b Mode=off\nMode=observe\n");
    assert_int_equal(pg_config_profile(config, "a")->mode, PG_MODE_OBSERVE);
    assert_int_equal(pg_config_profile(config, "b")->mode, PG_MODE_OFF);
    assert_int_equal(pg_config_profile(config, PG_OPT_IN_PROFILE)->mode, PG_MODE_OBSERVE);
}

TEST(includes_and_the_policy_are_relative_to_their_own_file)
{
    scratch_file("sub/one.conf", "Policy=site.lua\nInclude two.conf");
    scratch_file("sub/two.conf", "Profile=deep");
    const struct pg_config *config = good_config("include sub/one.conf\nProfile=after");
    assert_string_equal(config->policy, scratch_path("sub/site.lua"));
    assert_string_equal(config->profiles.items[0].place, scratch_path("sub/two.conf:1"));
    assert_string_equal(config->profiles.items[1].name, "after");
}

TEST(each_fault_is_named_with_its_line)
{
    static const struct pg_pair faults[] = {
        {"\nProfile=p \\\n Tokne=/x", "conf:3: unknown key \"Tokne\"; did you mean Token?"},
        {"Profile=p\n  Token=/x", "conf:2: Token belongs to a profile"},
        {"Profile=p DataDir=/x", "conf:1: DataDir is global"},
        {"Profile=p \\\nProfile=q", "conf:2: Profile must start a line"},
        {"Profile=p MatchName=a b", "conf:1: \"b\" is not Key=Value"},
        {"Profile=p MatchName=\"a", "conf:1: the value of MatchName lacks its closing quote"},
        {"Profile=p MatchUser= Token=/x", "conf:1: MatchUser has no value"},
        {"Profile=p MatchName=\xe2\x80\x9cx\xe2\x80\x9d", "has curly quotes"},
        {"Profile=p MatchUser=,", "conf:1: MatchUser: the list has no items"},
        {"Profile=p MatchUser=grid*", "is a pattern"},
        {"Mode=on", "conf:1: Mode: \"on\" is not one of enforce, observe, off"},
        {"PolicyTimeout=100", "1m 40s is not between 1ms and 10s"},
        {"LaunchTimeout=soon", "\"soon\" is not a time"},
        {"PolicyMemory=1K", "is not a size from 1M"},
        {"DataDir=data", "is not an absolute path"},
        {"Profile=p BackoffAfter=-1", "is not a whole number"},
        {"Profile=p Warn=token-mising", "did you mean token-missing?"},
        {"Profile=p Preset=nothing", "Preset: \"nothing\" is not one of gateway"},
        {"Profile=a/b", "a profile's name is"},
        {"Profile=p\nProfile=P", "conf:2: profile \"P\" is already defined at"},
        {"Profile=p MatchName=a[b", "ends inside a [class]"},
        {"Profile=p MatchName={node}", "{node} has a meaning already"},
        {"Profile=p MatchName={a}{a}", "captures {a} twice"},
        {"Profile=p MatchName={site} \\\n Token=/{sitee}", "conf:2: Token: {sitee} is not built"},
        {"Profile=p Bind=/{a", "a { opens no {word}"},
        {"Profile=p Bind=/a:/b", "has a destination"},
        {"Profile=p Token=idtoken", "must start with /"},
        {"Profile=p SetEnv=A=x,y", "each item is NAME=value"},
        {"Profile=p State=file StateSource=/x", "State: it needs MatchUser"},
        {"Profile=p MatchUser=1 StateSource=/x", "it needs State="},
        {"Profile=p MatchUser=1 State=arvados StateSource=http://x", "https:// URL"},
        {"Profile=p MatchUser=1 State=arvados StateSource=https://{name}", "no placeholder"},
        {"Profile=p MatchUser=1 State=command StateSource=/bin/{name}", "only its arguments"},
        {"\nInclude absent.conf", "conf:2: cannot read"},
    };
    for (size_t i = 0; i < PG_COUNT(faults); i++)
        assert_contains(errors_of(faults[i].key), faults[i].value);
}

TEST(a_token_pasted_into_the_file_is_not_printed)
{
    const char *errors = errors_of("Profile=p Token=eyJhbGciOi.secret.part");
    assert_contains(errors, "looks like a token itself");
    assert_null(strstr(errors_of("Profile=p Proxy=LS0tLS1CRUdJTiBDsecret"), "secret"));
    assert_null(strstr(errors_of("Profile=p BearerToken=ZXlKaGJHY2lPaUpTVXpJMU5pSjkuZXlKsecret"),
                       "secret"));
    assert_null(strstr(errors, "secret"));
}

TEST(loops_and_sizes_past_the_limits_are_refused)
{
    assert_contains(errors_of("Include pilotguard.conf"), "in a loop");
    assert_contains(errors_of("Include ./pilotguard.conf"), "in a loop");
    assert_contains(errors_of(pg_format(pool, "#%*s", 1 << 20, "")), "larger than the limit");
    scratch_file("half.conf", pg_format(pool, "#%*s", 1 << 19, ""));
    assert_contains(errors_of("Include half.conf\nInclude half.conf"), "larger than the limit");

    struct pg_text text = {.pool = pool};
    for (int i = 0; i < PG_CONFIG_MAX_PROFILES; i++)
        pg_text_format(&text, "Profile=p%d\n", i);
    assert_string_equal(errors_of(pg_text_string(&text)), "");
    pg_text_add(&text, "Profile=more");
    assert_contains(errors_of(pg_text_string(&text)), "conf:1001: there are more than 1000");
}

TEST(a_broken_file_still_gives_its_data_dir)
{
    pg_strings errors = {0};
    assert_string_equal(parse_config("Oops \"\nDataDir=/data", &errors)->data_dir, "/data");
    assert_int_equal(errors.count, 1);
}

TEST(the_keys_of_what_a_node_must_offer_name_their_mistakes)
{
    static const struct pg_pair mistakes[] = {
        {"Space=/scratch", "is not PATH:SIZE"},
        {"Space=/scratch:lots", "is not PATH:SIZE"},
        {"Space=scratch:1G", "must start with /"},
        {"Mount=cvmfs", "must start with /"},
        {"Reach=head", "an address is HOST:PORT"},
        {"Reach=:80", "an address is HOST:PORT"},
        {"Reach=::1:80", "[ADDRESS]:PORT for IPv6"},
        {"Reach=head:0", "a port from 1 to 65535"},
        {"Reach=head:65536", "a port from 1 to 65535"},
        {"Reach=tcp://{name}:80", "not a URL"},
        {"Reach={site}:80", "no Match key captures it"},
        {"Check=probe", "absolute path"},
        {"Check=\"/bin/probe --ask=a,b\"", "write a comma in an argument as \\,"},
        {"Check=/opt/{name}/probe", "only a program's arguments"},
    };
    for (size_t i = 0; i < PG_COUNT(mistakes); i++)
        assert_contains(errors_of(pg_concat(pool, "Profile=p ", mistakes[i].key)),
                        mistakes[i].value);
    const struct pg_config *config =
        good_config("Profile=p Space={home}/a:b:2G Reach=[::1]:80,head-1.example.org:9618,{env:A} "
                    "Check=\"/bin/probe --ask=a\\,b {user}\" Check=/bin/true");
    assert_string_equal(listed(config->profiles.items[0].check),
                        "/bin/probe --ask=a,b {user}|/bin/true");
}

RUN(CASE(the_keys_of_what_a_node_must_offer_name_their_mistakes),
    CASE(an_empty_file_gives_the_defaults), CASE(a_file_reads_the_same_however_it_was_saved),
    CASE(quotes_and_backslashes_keep_what_would_end_a_value),
    CASE(a_profile_beats_its_preset_which_beats_the_defaults_above_it),
    CASE(the_global_mode_caps_every_profile_wherever_it_stands),
    CASE(includes_and_the_policy_are_relative_to_their_own_file),
    CASE(each_fault_is_named_with_its_line), CASE(a_token_pasted_into_the_file_is_not_printed),
    CASE(loops_and_sizes_past_the_limits_are_refused), CASE(a_broken_file_still_gives_its_data_dir))
