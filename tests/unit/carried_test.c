/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job carries of its profile, and how a node's settings are compared. */
#include <sys/stat.h>

#include "core/carried_profile.h"
#include "core/config_digest.h"
#include "core/config_keys.h"
#include "core/job.h"
#include "core/tag.h"
#include "tests/unit/config_text.h"

#define EVERY_KEY                                                                                  \
    "Profile=p MatchName=p-{site} MatchUser=1 Requeue=allow Token=/t/{site},env:T "                \
    "BearerToken=/b Proxy=/x TokenIssuer=a,b TokenKeyId=K TokenMinLife=90s TokenAccess=strict "    \
    "Bind=\"/a b:rw,/c\\,d\" Space=/s:1G Mount=/m Reach=h:1 Check=\"/bin/t -x %41\" "              \
    "ScanBinds=enforce Image=/i TryImage=yes RequireCommand=sh SetEnv=A={{=}} State=file "         \
    "StateSource=/secret/{site} OnUnknown=allow Warn=bind-missing MinRunTime=1500ms"

static struct pg_profile as_read_by_node(const struct pg_profile *profile, pg_strings *unusable)
{
    pg_strings environment = {0};
    PG_PUSH(pool, &environment, profile->carried_variable);
    pg_pairs carried = pg_tag_read_fields(pool, pg_env_get(environment, PG_ENV_CARRIED));
    return pg_carried_profile_read(pool, profile->name, carried, unusable);
}

TEST(a_node_reads_back_each_carried_key_and_no_other)
{
    struct pg_config *config = good_config(EVERY_KEY);
    config->profiles.items[0].private_keys = 0; /* a test's files are private */
    pg_carried_profile_prepare(pool, config);
    const struct pg_profile *written = pg_config_profile(config, "p");
    pg_strings unusable = {0};
    struct pg_profile read = as_read_by_node(written, &unusable);
    assert_string_equal(pg_join(pool, unusable, ","), "");
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++)
        if (!key->global &&
            !pg_key_is_same(key, &read, key->is_carried ? written : &pg_built_in_profile))
            fail_msg("%s", key->name);
}

TEST(a_job_cannot_carry_what_runs_with_other_rights_than_its_own)
{
    const char *forged = "StateSource=/bin/sh,StateTokenFile=/etc/shadow,ClaimDir=/,Policy=/p,"
                         "Mode=off,Bind=,Bind=/kept,Future=1";
    pg_strings unusable = {0};
    struct pg_profile read =
        pg_carried_profile_read(pool, "p", pg_tag_read_fields(pool, forged), &unusable);
    assert_string_equal(pg_join(pool, unusable, ","),
                        "StateSource,StateTokenFile,ClaimDir,Policy,Mode,Bind,Future");
    assert_null(read.state_source);
    assert_null(read.state_token_file);
    assert_int_equal(read.mode, PG_MODE_ENFORCE);
    assert_string_equal(pg_join(pool, read.bind, ","), "/kept");
}

#define WITH_SECRETS "Profile=p SetEnv=PIN=1 Check=/bin/t Bind=/b"
#define ALL_CARRIED PG_ENV_CARRIED "=LaunchTimeout=10s,Bind=/b,Check=/bin/t,SetEnv=PIN%3D1"
#define WITHOUT_SECRETS PG_ENV_CARRIED "=LaunchTimeout=10s,Bind=/b,Withheld=Check,Withheld=SetEnv"

static const char *carried_from(const char *line)
{
    const char *path =
        scratch_file("p.conf", pg_format(pool, "DataDir=%s\n%s", scratch_path("data"), line));
    assert_int_equal(chmod(path, 0644), 0);
    struct pg_config_file file = pg_config_file_load(pool, path, (struct pg_trust){0});
    struct pg_error error;
    /* Not pg_config_file_keep, which would also write to the default DataDir. */
    assert_true(file.errors.count ||
                pg_fileset_save(pool, file.on_disk, scratch_path("data"), path, &error));
    pg_carried_profile_prepare(pool, file.config);
    return pg_config_profile(file.config, "p")->carried_variable;
}

TEST(a_closed_folder_makes_a_file_private_and_its_last_good_version_too)
{
    for (int is_open = 0; is_open <= 1; is_open++) {
        const char *expected = is_open ? ALL_CARRIED : WITHOUT_SECRETS;
        assert_int_equal(chmod(scratch_path("."), is_open ? 0755 : 0750), 0);
        assert_string_equal(carried_from(WITH_SECRETS), expected);
        assert_string_equal(carried_from("broken"), expected);
    }
}

/* What a controller says of a node. With no text, the node has no file. */
static const char *difference(const char *on_controller, const char *on_node)
{
    struct pg_config *own = good_config(on_controller);
    struct pg_config *theirs = on_node ? good_config(on_node) : pg_config_default(pool);
    pg_carried_profile_prepare(pool, own);
    struct pg_launch_settings controller = {.config = own, .profile = pg_config_profile(own, "p")};
    struct pg_launch_settings node = {theirs, pg_config_profile(theirs, "p"),
                                      .has_no_file = !on_node};
    pg_findings findings = {0};
    pg_config_digest_compare(pool, &controller, "c1", pg_config_digest(pool, &node), &findings);
    return findings.count ? findings.items[0].message : "";
}

TEST(only_what_a_node_uses_can_differ)
{
    assert_string_equal(difference(EVERY_KEY, EVERY_KEY), "");
    assert_string_equal(difference("Profile=p MinRunTime=60 MatchName=a BackoffAfter=1",
                                   "JournalSize=9M\nProfile=p MinRunTime=1m TryImage=no"),
                        "");
    assert_string_equal(difference("Profile=p Mode=observe", "Profile=p"), "");
    assert_string_equal(difference("Profile=p Bind=/a", NULL), "");
}

TEST(a_difference_is_named)
{
    assert_contains(difference("Profile=p Bind=/a,/b", "Profile=p Bind=/a Mount=/m"),
                    "c1 differs from the controller in Bind, Mount");
    assert_contains(difference("Profile=p", "Profile=p Mode=observe"), "in Mode");
    assert_contains(difference("Profile=p", "Profile=q"), "lacks the controller's profile");
    assert_contains(difference("ClaimDir=/c\nProfile=p Bind=/a", NULL),
                    "cannot carry the controller's ClaimDir");
}

RUN(CASE(a_node_reads_back_each_carried_key_and_no_other),
    CASE(a_job_cannot_carry_what_runs_with_other_rights_than_its_own),
    CASE(a_closed_folder_makes_a_file_private_and_its_last_good_version_too),
    CASE(only_what_a_node_uses_can_differ), CASE(a_difference_is_named))
