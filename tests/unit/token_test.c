/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The IDTOKEN check: HTCondor's line format, its choice among tokens, and the named kinds of
 * damage. */
#include <string.h>
#include <sys/stat.h>

#include "os/file.h"
#include "tests/unit/fake_launch.h"

#define SIGNATURE "SECRETsecretSECRETsecretSECRETsecretSECRET0"
#define CLAIMS "\"iss\":\"pool.test\",\"sub\":\"pilot@pool.test\""

static const char *encode(const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    struct pg_text encoded = {.pool = pool};
    for (size_t bit = 0; bit < 8 * strlen(text); bit += 6) {
        unsigned pair = (unsigned char)text[bit / 8] * 256U + (unsigned char)text[bit / 8 + 1];
        pg_text_add_char(&encoded, digits[pair >> (10 - bit % 8) & 63]);
    }
    return pg_text_string(&encoded);
}

static const char *token_of(const char *key, const char *claims)
{
    const char *kid = key ? pg_format(pool, ",\"kid\":\"%s\"", key) : "";
    return pg_format(pool, "%s.%s." SIGNATURE,
                     encode(pg_format(pool, "{\"alg\":\"HS256\"%s}", kid)),
                     encode(pg_format(pool, "{%s}", claims)));
}

static const char *issued(const char *issuer, const char *key, int life)
{
    return token_of(key, pg_format(pool, "\"exp\":%d,\"iss\":\"%s\",\"sub\":\"pilot@%s\"",
                                   NOW + life, issuer, issuer));
}

static const char *good(void)
{
    return issued("pool.test", "POOL", 3600);
}

static const char *expired(void)
{
    return issued("pool.test", "POOL", -7200);
}

static const char *lines(const char *first, const char *second)
{
    return pg_format(pool, "%s\n%s\n", first, second);
}

static struct trial *pool_trial(void)
{
    struct trial *trial = trial_create();
    trial->profile.token_issuer = pg_split(pool, "pool.test", ',');
    trial->profile.token_key_id = pg_split(pool, "POOL,site", ',');
    return trial;
}

static struct trial *check_sources(struct trial *trial, const char *sources)
{
    trial->launch.tokens = pg_split(pool, sources, ',');
    pg_check_token(&trial->check);
    assert_null(strstr(trial_text(trial), "SECRET"));
    return trial;
}

static struct trial *check_text(struct trial *trial, const char *text)
{
    return check_sources(trial, scratch_file("idtoken", text));
}

static void expect(const char *text, const char *reasons, const char *part)
{
    const struct trial *trial = check_text(pool_trial(), text);
    assert_found(trial, reasons, part);
}

static void expect_of(const char *sources, const char *reasons, const char *part)
{
    const struct trial *trial = check_sources(pool_trial(), sources);
    assert_found(trial, reasons, part);
}

TEST(a_good_token_hands_on_its_path_and_claims)
{
    pg_pairs facts = check_text(pool_trial(), good())->check.facts;
    assert_string_equal(pg_pairs_get(facts, "token.path"), scratch_path("idtoken"));
    assert_string_equal(pg_pairs_get(facts, "token.sub"), "pilot@pool.test");
    assert_string_equal(pg_pairs_get(facts, "token.kid"), "POOL");
    assert_int_equal(pg_pairs_get_number(facts, "token.exp", 0), NOW + 3600);
    assert_null(pg_pairs_get(facts, "token.iat"));
}

TEST(space_comments_and_junk_around_a_token_do_no_harm)
{
    static const char *const others[] = {"", "# note", " \t", "some prose", "a.b.c", "eyJ.cut"};
    for (int round = 0; round < 200; round++) {
        struct pg_text text = {.pool = pool};
        const char *end = random_below(2) ? "\n" : "\r\n";
        for (size_t left = random_below(4); left; left--)
            pg_text_format(&text, "%s%s", others[random_below(PG_COUNT(others))], end);
        pg_text_format(&text, "%s%s%s%s", random_text(" \t", 2), good(), random_text(" \t", 2),
                       random_below(2) ? end : "");
        struct trial *trial = pool_trial();
        PG_PUSH(pool, &trial->job.environment, pg_format(pool, "T=%s", pg_text_string(&text)));
        assert_string_equal(trial_reasons(check_sources(trial, "env:T")), "");
    }
}

TEST(each_damage_is_named)
{
    static const struct {
        const char *before, *after, *cause;
    } damages[] = {
        {"\xEF\xBB\xBF", "", "byte order mark"},
        {"\"", "\"", "in quotes"},
        {"'", "'", "in quotes"},
        {"Bearer ", "", "\"Bearer\""},
        {"authorization: bearer ", "", "\"Bearer\""},
        {"TOKEN=", "", "other text before"},
        {"", " # mine", "comment after"},
        {"", "=", "padding"},
        {"", "\\n", "other text after"},
        {"", "AAAA", "too long"},
        {"#", "", "holds no token"},
    };
    for (size_t i = 0; i < PG_COUNT(damages); i++)
        expect(pg_format(pool, "%s%s%s\n", damages[i].before, good(), damages[i].after),
               "token-malformed", damages[i].cause);
    expect(pg_format(pool, "%s %s", good(), good()), "token-malformed", "more than one token");
    expect(encode(good()), "token-malformed", "Kubernetes secret");
    expect("", "token-malformed", "is empty");
    expect("\n\nno such key\n", "token-malformed", "line 3 of");
}

TEST(a_token_that_is_cut_anywhere_is_called_cut)
{
    for (size_t length = 3; length < strlen(good()); length++)
        expect(pg_copy_bytes(pool, good(), length), "token-malformed", "cut short");
}

TEST(a_token_that_is_folded_anywhere_is_called_folded)
{
    const char *token = good();
    for (size_t width = 3; width < strlen(token); width++)
        expect(lines(pg_copy_bytes(pool, token, width), token + width), "token-malformed",
               "folded");
}

static void write_with_nul(const char *before, const char *after)
{
    const char *bytes = pg_format(pool, "%s%c%s", before, 0, after);
    struct pg_error error;
    assert_true(pg_file_replace(pool, scratch_path("nul"), bytes,
                                strlen(before) + 1 + strlen(after), 0600, &error));
}

TEST(a_nul_is_fatal_before_the_token_and_not_after_it)
{
    write_with_nul("", lines("", good()));
    expect_of("nul", "token-malformed", "NUL");
    write_with_nul("\xFF\xFE"
                   "e",
                   "y");
    expect_of("nul", "token-malformed", "UTF-16");
    write_with_nul(good(), "\n");
    expect_of("nul", "", "");
}

TEST(a_token_needs_kid_iss_and_sub)
{
    expect(token_of("POOL", CLAIMS), "", "");
    expect(token_of(NULL, CLAIMS), "token-malformed", "has no kid");
    expect(token_of("POOL", "\"sub\":\"a\""), "token-malformed", "has no iss");
    expect(token_of("POOL", "\"iss\":\"pool.test\",\"sub\":7"), "token-malformed", "has no sub");
}

TEST(another_kind_of_jwt_is_no_idtoken)
{
    const char *header = encode("{\"alg\":\"RS256\",\"kid\":\"POOL\"}");
    expect(pg_format(pool, "%s%s", header, strchr(good(), '.')), "token-malformed", "RS256");
}

TEST(only_exp_counts_and_it_has_no_grace)
{
    expect(issued("pool.test", "POOL", 1), "", "");
    expect(issued("pool.test", "POOL", -1), "token-expired", "expired 1s ago");
    expect(token_of("POOL", CLAIMS ",\"exp\":0"), "token-expired", "");
    expect(token_of("POOL", CLAIMS ",\"exp\":-9223372036854775808"), "token-expired", "");
    expect(token_of("POOL", CLAIMS ",\"exp\":9999999999"), "", "");
    expect(token_of("POOL", CLAIMS ",\"exp\":9223372036854775807"), "token-malformed?", "so far");
    expect(token_of("POOL", CLAIMS ",\"iat\":1700000000.5"), "token-malformed?", "not an integer");
    expect(token_of("POOL", CLAIMS ",\"exp\":1900000000.5"), "token-malformed", "not an integer");
    expect(token_of("POOL", CLAIMS ",\"iat\":1900000000,\"nbf\":1900000000"), "", "");
}

TEST(issuer_and_key_must_match_exactly)
{
    expect(issued("pool.test", "site", 60), "", "");
    expect(issued("Pool.test", "POOL", 60), "token-issuer", "from Pool.test, not pool.test");
    expect(issued("pool.test", "gone", 60), "token-key", "key gone, not POOL or site");
}

TEST(the_first_token_that_fits_is_the_only_one_tried)
{
    expect(lines(good(), expired()), "", "");
    expect(lines(issued("other.test", "POOL", -60), good()), "", "");
    expect(lines(issued("pool.test", "gone", -60), good()), "", "");
    expect(lines(token_of("POOL", "\"iss\":\"pool.test\""), good()), "", "");
    expect(lines(expired(), good()), "token-expired", "ahead of a good token, on line 2");
    expect(lines(issued("pool.test", "site", -60), good()), "token-expired", "ahead of a good");
    expect(lines(pg_copy_bytes(pool, good(), strlen(good()) - 4), good()), "token-malformed",
           "ahead of a good");
}

TEST(without_the_pools_names_only_a_like_token_is_sure_to_hide_another)
{
    struct trial *trial = check_text(trial_create(), lines(expired(), good()));
    assert_found(trial, "token-expired", "ahead of a good");
    trial = check_text(trial_create(), lines(issued("other.test", "POOL", -60), good()));
    assert_found(trial, "token-expired?", "If the pool knows its issuer");
    assert_string_equal(pg_pairs_get(trial->check.facts, "token.iss"), "pool.test");
}

TEST(too_little_life_refuses_and_less_than_the_time_limit_warns)
{
    struct trial *trial = pool_trial();
    trial->profile.token_min_life = 2 * PG_HOUR;
    check_text(trial, good());
    assert_found(trial, "token-short-lived", "has 1h left, and needs 2h");

    trial = pool_trial();
    trial->profile.token_min_life = PG_HOUR;
    trial->launch.end_time = NOW + 3660;
    check_text(trial, good());
    assert_found(trial, "token-short-lived?", "1m before the job's time limit");
}

TEST(scopes_refuse_only_if_no_release_lets_them_join)
{
    expect(token_of("POOL", CLAIMS ",\"scope\":\"condor:\\/READ\""), "token-scope", "condor:/READ");
    expect(token_of("POOL", CLAIMS ",\"scope\":\"condor:/ADVERTISE_MASTER a.b\""), "token-scope",
           "");
    expect(token_of("POOL", CLAIMS ",\"scope\":\"condor:/READ condor:/DAEMON\""), "token-scope?",
           "");
    expect(token_of("POOL", CLAIMS ",\"scope\":\"condor:/READ condor:/ADVERTISE_STARTD\""), "", "");
    expect(token_of("POOL", CLAIMS ",\"scope\":\"compute.read\""), "", "");
}

static struct trial *strict_trial(void)
{
    struct trial *trial = pool_trial();
    trial->profile.token_access = PG_ACCESS_STRICT;
    return trial;
}

TEST(a_wrong_mode_or_owner_warns_unless_access_is_strict)
{
    const char *path = scratch_file("idtoken", good());
    struct trial *trial = strict_trial();
    trial->launch.user.uid++;
    check_sources(trial, path);
    assert_found(trial, "token-access", "owner");

    assert_int_equal(chmod(path, 0610), 0);
    expect_of(path, "token-access?", "mode 0610");
    assert_string_equal(trial_reasons(check_sources(strict_trial(), path)), "token-access");
}

TEST(under_strict_access_an_open_file_is_passed_over)
{
    assert_int_equal(chmod(scratch_file("d/a", expired()), 0644), 0);
    scratch_file("d/b", good());
    assert_string_equal(trial_reasons(check_sources(strict_trial(), "d")), "");
}

TEST(a_folder_is_read_in_byte_order_with_the_startds_own_token_first)
{
    scratch_file("d/a", good());
    scratch_file("d/b", expired());
    expect_of("d", "", "");
    scratch_file("d/Z", expired());
    expect_of("d", "token-expired", "d/Z");
    scratch_file("d/startd_auto_generated_token", good());
    expect_of("d", "", "");
}

TEST(a_folders_skipped_names_and_subfolders_do_not_count)
{
    scratch_file("d/below/idtoken", good());
    expect_of("d", "token-missing", "no file in it");
    pg_strings names = pg_split(pool,
                                ".t #t t~ t.sh t.py t.pl t.rpmsave t.rpmnew t.dpkg-old "
                                "t.dpkg-dist t.cfsaved",
                                ' ');
    PG_EACH (name, names)
        scratch_file(pg_format(pool, "d/%s", *name), good());
    expect_of("d", "token-missing", "because of its name");
    expect_of("d/.t", "", "");
    assert_int_equal(symlink("below/idtoken", scratch_path("d/link")), 0);
    expect_of("d", "", "");
}

TEST(a_fifo_or_a_huge_file_is_refused_at_once)
{
    assert_int_equal(mkfifo(scratch_path("fifo"), 0600), 0);
    expect_of("fifo", "token-unreadable", "not a regular file");
    assert_int_equal(truncate(scratch_file("huge", good()), 1L << 32), 0);
    expect_of("huge", "token-unreadable", "limit");
}

TEST(a_variable_holds_the_token_itself)
{
    expect_of("env:TOKEN", "token-missing", "TOKEN is not set");
    struct trial *trial = strict_trial();
    PG_PUSH(pool, &trial->job.environment, pg_format(pool, "TOKEN=%s", good()));
    assert_string_equal(trial_reasons(check_sources(trial, "env:TOKEN")), "");
    assert_null(pg_pairs_get(trial->check.facts, "token.path"));

    trial = pool_trial();
    PG_PUSH(pool, &trial->job.environment, "TOKEN=/etc/idtoken");
    check_sources(trial, "env:TOKEN");
    assert_found(trial, "token-malformed", "{env:TOKEN}");
}

/* In the script, $GOOD and $EXPIRED are tokens. `own` is the job's value of TOKEN, or NULL. */
static void expect_of_script(const char *own, const char *script, const char *reasons)
{
    struct trial *trial = pool_trial();
    trial->job.script = pg_format(pool, "GOOD=%s EXPIRED=%s\n%s", good(), expired(), script);
    if (own)
        PG_PUSH(pool, &trial->job.environment, pg_concat(pool, "TOKEN=", own));
    const char *found = trial_reasons(check_sources(trial, "script:TOKEN"));
    assert_string_equal(pg_format(pool, "%s: %s", script, found),
                        pg_format(pool, "%s: %s", script, reasons));
}

TEST(a_bad_value_only_warns_where_unread_code_may_replace_it)
{
    expect_of_script(NULL, "TOKEN=placeholder; source secrets; pilot", "check-failed?");
    expect_of_script(NULL, "TOKEN=$EXPIRED; eval \"$(renew)\"; pilot", "check-failed?");
    expect_of_script(NULL, ". secrets; pilot; TOKEN=wiped", "check-failed?");
    expect_of_script(NULL, "TOKEN=placeholder; env TOKEN=$GOOD pilot", "check-failed?");
    expect_of_script(NULL, "pilot --env TOKEN=$GOOD; TOKEN=", "check-failed?");
    expect_of_script(NULL, "TOKEN=placeholder; pilot --env TOKEN=$GOOD", "check-failed?");
    expect_of_script(NULL, "TOKEN=placeholder; APPTAINERENV_TOKEN=$GOOD pilot", "check-failed?");
    expect_of_script(NULL, "TOKEN=$EXPIRED; pilot --env TOKEN=\"${TOKEN}\"", "token-expired");
    expect_of_script(expired(), ". secrets; pilot", "check-failed?");
    expect_of_script(NULL, "TOKEN=$GOOD; . settings; pilot", "");
    expect_of_script(NULL, "TOKEN=$EXPIRED; env TOKEN=$TOKEN pilot", "token-expired");
    expect_of_script(NULL, pg_format(pool, ". settings; module load x; TOKEN=%s; pilot", expired()),
                     "token-expired");
}

TEST(the_jobs_own_value_counts_unless_the_script_replaces_it_first)
{
    expect_of_script(good(), "[ -n \"$TOKEN\" ] || TOKEN=placeholder; pilot", "");
    expect_of_script(good(), "if [ -e old ]; then TOKEN=$EXPIRED; fi; pilot", "");
    expect_of_script(good(), "pilot; TOKEN=", "");
    expect_of_script(good(), "TOKEN= setup; pilot", "");
    expect_of_script(good(), "cd /tmp || exit; TOKEN=$EXPIRED; pilot", "token-expired");
    expect_of_script(good(), "unset TOKEN; pilot", "token-missing");
    expect_of_script(expired(), "pilot; TOKEN=", "token-expired");
    expect_of_script(NULL, "[ -n \"$TOKEN\" ] || TOKEN=placeholder; pilot", "token-malformed");
}

TEST(a_value_that_is_overwritten_before_any_use_does_not_count)
{
    expect_of_script(NULL, "export TOKEN=$GOOD; mkdir x; TOKEN=$EXPIRED; pilot", "token-expired");
    expect_of_script(NULL, "if true; then TOKEN=$GOOD; fi; TOKEN=$EXPIRED; pilot", "token-expired");
    expect_of_script(NULL, "TOKEN=$(cat file); TOKEN=$EXPIRED; pilot", "token-expired");
    expect_of_script(NULL, "TOKEN=$GOOD; TOKEN=; pilot", "token-missing");
}

TEST(a_value_that_may_have_been_used_counts)
{
    static const char *const uses[] = {
        "pilot",
        "srun apptainer exec pilot.sif run",
        "echo $TOKEN >file",
        "echo ${TOKEN%x} >file",
        "echo ${!NAME} >file",
        "printenv TOKEN >file",
        "env >file",
        "cat >file <<END\n$TOKEN\nEND",
        "save",
    };
    for (size_t i = 0; i < PG_COUNT(uses); i++)
        expect_of_script(NULL,
                         pg_format(pool,
                                   "save() { echo $TOKEN; }; export TOKEN=$GOOD\n%s\nTOKEN=wiped",
                                   uses[i]),
                         "");
    expect_of_script(NULL, "renew() { TOKEN=$GOOD; }; TOKEN=none; renew; pilot", "");
    expect_of_script(NULL, "for i in 1 2; do pilot; export TOKEN=$GOOD; done; TOKEN=", "");
    expect_of_script(NULL, "TOKEN=$GOOD pilot; TOKEN=", "");
}

TEST(the_first_usable_source_of_a_list_counts)
{
    scratch_file("old", expired());
    const char *path = scratch_file("new", good());
    struct trial *trial = check_sources(pool_trial(), pg_format(pool, "absent,old,%s,new", path));
    assert_string_equal(trial_reasons(trial), "");
    assert_string_equal(pg_pairs_get(trial->check.facts, "token.path"), path);
    expect_of("absent,old", "token-expired token-missing", "Token= in profile \"gateway\"");
}

TEST(a_source_whose_faults_only_warn_counts_when_none_is_better)
{
    const char *old = scratch_file("old", expired());
    const char *fresh = scratch_file("new", good());
    struct trial *trial = pool_trial();
    trial->profile.warn = pg_split(pool, "token-expired", ',');
    assert_string_equal(trial_reasons(check_sources(trial, pg_format(pool, "absent,%s", old))),
                        "token-expired?");
    assert_string_equal(pg_pairs_get(trial->check.facts, "token.path"), old);

    trial = pool_trial();
    trial->profile.warn = pg_split(pool, "token-expired", ',');
    assert_string_equal(trial_reasons(check_sources(trial, pg_format(pool, "old,%s", fresh))), "");
    assert_string_equal(pg_pairs_get(trial->check.facts, "token.path"), fresh);
}

TEST(a_token_in_the_place_of_its_path_is_not_shown)
{
    expect_of(good(), "token-missing", "a token itself");
    expect_of(scratch_path(good()), "token-missing", "a token itself");
    expect_of(pg_format(pool, "env:%s", good()), "token-missing", "a token itself");
}

TEST(a_jobs_own_token_adds_a_check_and_replaces_none)
{
    scratch_file("new", good());
    struct trial *trial = pool_trial();
    trial->launch.job_tokens = pg_split(pool, "new", ',');
    assert_string_equal(trial_reasons(check_sources(trial, "absent")), "token-missing");
    trial = pool_trial();
    trial->launch.job_tokens = pg_split(pool, "absent", ',');
    assert_string_equal(trial_reasons(check_sources(trial, "new")), "token-missing");
}

static const char *reasons_under(const char *script, const char *sources)
{
    struct trial *trial = pool_trial();
    trial->job.script = script;
    trial->profile.token_access = PG_ACCESS_STRICT;
    return pg_format(pool, "%s: %s", script, trial_reasons(check_sources(trial, sources)));
}

static void expect_under(const char *script, const char *sources, const char *reasons)
{
    assert_string_equal(reasons_under(script, sources), pg_format(pool, "%s: %s", script, reasons));
}

static void make_keys(void)
{
    assert_int_equal(mkdir(scratch_path("keys"), 0700), 0);
    scratch_file("keys/old", expired());
}

TEST(a_token_that_the_script_writes_only_warns)
{
    static const char *const rows[][2] = {
        {"keys/new", "cp /in/t keys/new; pilot"},
        {"keys/new", "module load x; mv /in/new keys; pilot"},
        {"keys/new", "install -m 600 /in/t keys/new"},
        {"keys/new", "cp -t keys /in/new"},
        {"keys/new", "cp /in/t keys/new -v"},
        {"keys/new", "cd keys; echo \"$TOKEN\" >new"},
        {"keys/new", "fetch | tee keys/new"},
        {"keys/new", "cp /in/* keys/"},
        {"keys/new", "cp --verbose /in/n?w keys/"},
        {"keys/new", "cp \"$(find_it)\" keys"},
        {"keys/new", "cp -a \"$(find_it)\" ."},
        {"keys/new", "mv /in/k* ."},
        {"keys/new", "cp --parents keys/new ."},
        {"keys/old", "curl -fsS -o keys/old https://issuer.example.org"},
        {"keys/old", "curl -fsSo keys/old https://issuer.example.org"},
        {"keys/old", "wget --output-document=keys/old https://issuer.example.org"},
        {"keys/new", "scp factory:t keys/new"},
        {"later/t", "mkdir later; cp /in/t later"},
        {"keys/new", "cp -r /in/. keys"},
        {"keys/new", "cp -rT /in keys"},
        {"keys/new", "cp -r /in/keys/ ."},
        {"keys/new", "cd keys; ln -s /in/new"},
        {"keys/old", "cat /in/t >keys/old"},
        {"keys", "cp /in/t keys/old"},
        {"keys", "cp /in/t keys"},
        {"keys", "cat /in/t >keys/new"},
        {"keys", "cp /in/t keys/$(id -un)"},
        {"later", "mkdir later; cp /in/t later/t"},
        {"later/t", "cp -r /in later"},
        {"absent,later", "cp /in/t later"},
    };
    make_keys();
    for (size_t i = 0; i < PG_COUNT(rows); i++)
        expect_under(rows[i][1], rows[i][0], "check-failed?");
}

TEST(a_script_that_only_uses_a_token_excuses_nothing)
{
    static const char *const scripts[] = {
        "source setup; pilot --token keys/new keys >log",
        "apptainer exec -W . -B keys/new:/root/secrets/idtoken pilot.sif run",
        "mkdir -p keys; chmod -R go= . keys keys/new keys/old",
        "cp keys/new keys/old .",
        "install -m 600 keys/new /tmp/t",
        "cp -t /tmp/t keys/new",
        "cp -r /in/app run; echo >run/log",
        "cp /in/*.sh .; mv run/*.log .; cp -r /in/lib* .",
        "cp /in/* \"$(find_it)\" .",
        "cp --verbose --recursive /in/app .",
        "curl --cacert keys/new -K keys/old -o page https://example.org; scp keys/old home:",
    };
    make_keys();
    for (size_t i = 0; i < PG_COUNT(scripts); i++) {
        expect_under(scripts[i], "keys/new", "token-missing");
        expect_under(scripts[i], "keys", "token-expired");
    }
}

TEST(chmod_excuses_a_wrong_mode_and_a_good_token_is_preferred_to_a_promised_one)
{
    assert_int_equal(chmod(scratch_file("open", good()), 0644), 0);
    expect_under("pilot", "open", "token-access");
    expect_under("chmod 600 open; pilot", "open", "check-failed?");
    scratch_file("ready", good());
    expect_under("cp /in/t later", "later,ready", "");
}

RUN(CASE(a_good_token_hands_on_its_path_and_claims),
    CASE(a_token_that_the_script_writes_only_warns),
    CASE(a_script_that_only_uses_a_token_excuses_nothing),
    CASE(chmod_excuses_a_wrong_mode_and_a_good_token_is_preferred_to_a_promised_one),
    CASE(space_comments_and_junk_around_a_token_do_no_harm), CASE(each_damage_is_named),
    CASE(a_token_that_is_cut_anywhere_is_called_cut),
    CASE(a_token_that_is_folded_anywhere_is_called_folded),
    CASE(a_nul_is_fatal_before_the_token_and_not_after_it), CASE(a_token_needs_kid_iss_and_sub),
    CASE(another_kind_of_jwt_is_no_idtoken), CASE(only_exp_counts_and_it_has_no_grace),
    CASE(issuer_and_key_must_match_exactly), CASE(the_first_token_that_fits_is_the_only_one_tried),
    CASE(without_the_pools_names_only_a_like_token_is_sure_to_hide_another),
    CASE(too_little_life_refuses_and_less_than_the_time_limit_warns),
    CASE(scopes_refuse_only_if_no_release_lets_them_join),
    CASE(a_wrong_mode_or_owner_warns_unless_access_is_strict),
    CASE(under_strict_access_an_open_file_is_passed_over),
    CASE(a_folder_is_read_in_byte_order_with_the_startds_own_token_first),
    CASE(a_folders_skipped_names_and_subfolders_do_not_count),
    CASE(a_fifo_or_a_huge_file_is_refused_at_once), CASE(a_variable_holds_the_token_itself),
    CASE(a_bad_value_only_warns_where_unread_code_may_replace_it),
    CASE(the_jobs_own_value_counts_unless_the_script_replaces_it_first),
    CASE(a_value_that_is_overwritten_before_any_use_does_not_count),
    CASE(a_value_that_may_have_been_used_counts), CASE(the_first_usable_source_of_a_list_counts),
    CASE(a_source_whose_faults_only_warn_counts_when_none_is_better),
    CASE(a_token_in_the_place_of_its_path_is_not_shown),
    CASE(a_jobs_own_token_adds_a_check_and_replaces_none))
