/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is said of a script's binds, and how loudly. */
#include <string.h>
#include <sys/stat.h>

#include "tests/unit/fake_launch.h"

/* A token that ended in 2001, and one with no end. */
#define HEADER "eyJhbGciOiJIUzI1NiIsImtpZCI6IlBPT0wifQ."
#define SIGNATURE ".AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n"
#define EXPIRED HEADER "eyJpc3MiOiJwIiwic3ViIjoicyIsImV4cCI6MTAwMDAwMDAwMH0" SIGNATURE
#define GOOD HEADER "eyJpc3MiOiJwIiwic3ViIjoicyJ9" SIGNATURE

static struct trial *prepare(enum pg_scan_binds mode, const char *script)
{
    struct trial *trial = trial_create();
    trial->profile.scan_binds = mode;
    trial->job.script = script;
    trial->launch.script_path = "pilot.sh";
    return trial;
}

static const struct trial *run(struct trial *trial)
{
    pg_check_script(&trial->check);
    return trial;
}

static const struct trial *enforce(const char *script)
{
    return run(prepare(PG_SCAN_ENFORCE, script));
}

static const char *facts(const struct trial *trial, const char *key)
{
    return pg_join(pool, pg_pairs_get_all(pool, trial->check.facts, key), " ");
}

TEST(only_enforce_refuses_and_off_says_nothing)
{
    const char *script = "\napptainer run -B gone:/m image";
    assert_found(enforce(script), "bind-missing",
                 "/gone does not exist on c1, and pilot.sh:2 binds it to /m");
    assert_string_equal(trial_reasons(run(prepare(PG_SCAN_WARN, script))), "bind-missing?");
    assert_string_equal(trial_reasons(run(prepare(PG_SCAN_OFF, script))), "");
}

TEST(each_source_is_present_missing_or_unknown)
{
    const struct trial *trial =
        enforce("mkdir new\napptainer run -B .:/a,gone:/b \\\n-B new:/c,$1:/d i");
    assert_string_equal(facts(trial, "bind.status"), "present missing unknown unknown");
    assert_string_equal(facts(trial, "bind.destination"), "/a /b /c /d");
    assert_string_equal(facts(trial, "bind.line"), "2 2 3 3");
    assert_string_equal(trial_reasons(trial), "bind-missing");
}

TEST(a_warning_says_why_it_is_no_refusal)
{
    assert_found(enforce("true\n./setup\napptainer run -B gone:/m image"), "bind-missing?",
                 "Line 2 runs a program that may create the path.");
    assert_found(enforce("apptainer run --novel -B gone:/m image"), "bind-missing?", "an option");
    assert_found(enforce("SLURM_JOB_NUM_NODES=2\nsrun -N1 apptainer run -B gone:/m image"),
                 "bind-missing?", "another node");
    assert_found(enforce("SLURM_EXPORT_ENV=NONE APPTAINER_BIND=gone:/m srun apptainer run image"),
                 "bind-missing?", "of its own");
    assert_found(enforce("D=gone; module load site; apptainer run -B $D:/m image"), "bind-missing?",
                 "a module");
    assert_found(enforce("#SBATCH --container-image=u\napptainer run -B gone:/m image"),
                 "bind-missing?", "a container");
}

TEST(code_that_comes_with_the_environment_leaves_a_doubt)
{
    const char *entries[] = {"BASH_FUNC_apptainer%%=() { :; }", "BASH_ENV=/etc/site.sh"};
    for (size_t i = 0; i < PG_COUNT(entries); i++) {
        struct trial *trial = prepare(PG_SCAN_ENFORCE, "apptainer run -B $DIR:/m image");
        trial->job.environment = pg_split(pool, pg_format(pool, "DIR=gone\n%s", entries[i]), '\n');
        assert_string_equal(trial_reasons(run(trial)), "bind-missing?");
    }
}

TEST(a_bind_that_apptainer_rejects_is_unusable)
{
    assert_found(enforce("apptainer run -B /tmp:ro image"), "bind-unusable",
                 "not an absolute path");
    assert_found(enforce("apptainer run -B /tmp:/m:z image"), "bind-unusable?", "Other releases");
    assert_int_equal(symlink("loop", scratch_path("loop")), 0);
    assert_found(enforce("apptainer run -B loop:/m image"), "bind-unusable", "cannot reach");
}

TEST(a_bind_that_is_plainly_a_token_gets_the_token_check)
{
    scratch_file("old", EXPIRED);
    scratch_file("good", GOOD);
    assert_found(enforce("apptainer run -B gone:/root/secrets/idtoken i"), "token-missing", "gone");
    assert_found(enforce("apptainer run -B old:/a.idtoken i"), "token-expired", "pilot.sh:1");
    assert_found(enforce("apptainer run -B old:/c/tokens.d/pool i"), "token-expired", "old");
    assert_string_equal(trial_reasons(enforce("apptainer run -B good:/idtoken,old:/token i")), "");
}

TEST(a_bad_token_does_not_refuse_a_pilot_that_may_get_a_better_one)
{
    scratch_file("old", EXPIRED);
    scratch_file("good", GOOD);
    assert_string_equal(trial_reasons(enforce("cp good old; apptainer run -B old:/idtoken i")), "");
    assert_found(enforce("apptainer run -B old:/a.idtoken,good:/b.idtoken i"), "token-expired?",
                 "another token");
}

TEST(a_file_that_is_only_named_like_a_token_refuses_nothing)
{
    scratch_file("other", "of another service\n");
    assert_found(enforce("apptainer run -B other:/idtoken i"), "token-malformed?",
                 "another purpose");
}

TEST(the_sites_wrapper_or_configuration_leaves_a_doubt)
{
    const char *script =
        pg_format(pool, "export PATH=%s; apptainer run -B gone:/m i", scratch_path("bin"));
    const char *folders[] = {"bin", "etc", "etc/apptainer"};
    for (size_t i = 0; i < PG_COUNT(folders); i++)
        assert_int_equal(mkdir(scratch_path(folders[i]), 0755), 0);
    assert_int_equal(chmod(scratch_file("bin/apptainer", "#!/bin/sh\nmkdir -p gone\n"), 0755), 0);
    assert_found(enforce(script), "bind-missing?", "is a wrapper");

    assert_int_equal(chmod(scratch_file("bin/apptainer", "#!/bin/sh\nexec real\n"), 0755), 0);
    scratch_file("etc/apptainer/apptainer.conf", "# user bind control = no\nmount dev = minimal\n");
    assert_string_equal(trial_reasons(enforce(script)), "bind-missing");
    assert_found(enforce("bin/apptainer run -B /dev/gone i"), "bind-missing?", "skip such a bind");
    scratch_file("etc/apptainer/apptainer.conf", "user bind control = no\n");
    assert_found(enforce(script), "bind-missing?", "skip such a bind");
}

TEST(a_path_is_reported_once)
{
    struct trial *trial = prepare(PG_SCAN_ENFORCE, "apptainer run -B a:/a,b:/idtoken,c:/c,c:/d i");
    trial->launch.binds = pg_split(pool, "a/:rw", ',');
    trial->launch.tokens = pg_split(pool, "b", ',');
    assert_found(run(trial), "bind-missing", "/c does not exist");
}

TEST(a_fallback_token_helps_only_a_script_that_binds_it)
{
    const char *sources[] = {"gone", "$PILOTGUARD_TOKEN_PATH"};
    for (size_t i = 0; i < PG_COUNT(sources); i++) {
        struct trial *trial =
            prepare(PG_SCAN_ENFORCE, pg_format(pool, "apptainer run -B %s:/idtoken i", sources[i]));
        trial->launch.tokens = pg_split(pool, "gone,good", ',');
        pg_pairs_add(pool, &trial->check.facts, "token.path", scratch_file("good", GOOD));
        assert_string_equal(trial_reasons(run(trial)), i ? "" : "token-missing");
        assert_string_equal(facts(trial, "bind.status"), i ? "present" : "missing");
    }
}

TEST(no_message_or_fact_holds_a_secret_of_the_script)
{
    const struct trial *trial =
        enforce("TOKEN=s3cret\ncat <<E\n# `echo s3cret`\nE\n"
                "apptainer run --env T=$TOKEN -B gone:/m:s3cret -B $(echo s3cret):/n "
                "--mount s3cret=$TOKEN image $TOKEN\n'");
    assert_string_equal(trial_reasons(trial), "bind-unusable? bind-unusable? heredoc-command?");
    assert_null(strstr(trial_text(trial), "s3cret"));
    PG_EACH (fact, trial->check.facts)
        assert_null(strstr(fact->value, "s3cret"));
}

RUN(CASE(only_enforce_refuses_and_off_says_nothing),
    CASE(each_source_is_present_missing_or_unknown), CASE(a_warning_says_why_it_is_no_refusal),
    CASE(code_that_comes_with_the_environment_leaves_a_doubt),
    CASE(a_bind_that_apptainer_rejects_is_unusable),
    CASE(a_bind_that_is_plainly_a_token_gets_the_token_check),
    CASE(a_bad_token_does_not_refuse_a_pilot_that_may_get_a_better_one),
    CASE(a_file_that_is_only_named_like_a_token_refuses_nothing),
    CASE(the_sites_wrapper_or_configuration_leaves_a_doubt), CASE(a_path_is_reported_once),
    CASE(a_fallback_token_helps_only_a_script_that_binds_it),
    CASE(no_message_or_fact_holds_a_secret_of_the_script))
