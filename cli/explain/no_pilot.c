/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/no_pilot.h"

#include "cli/misses.h"
#include "core/profile.h"

static const char *cause_of(struct pg_pool *pool, const struct pg_miss *miss,
                            const struct pg_job *job)
{
    if (job->lacks_environment && pg_equal(miss->key, "MatchEnv"))
        return "the job's environment is not known";
    if (miss->value)
        return pg_format(pool, "the job's %s is \"%s\"", miss->what, miss->value);
    return pg_format(pool, miss->is_given ? "not in the job's %s" : "the job gives no %s",
                     miss->what);
}

static void show_misses(struct pg_cli *cli, const struct pg_profile *profile,
                        const struct pg_job *job)
{
    struct pg_pool *pool = cli->pool;
    pg_misses misses = pg_misses_find(pool, profile, job);
    pg_cli_print(cli, "  Profile \"%s\" (%s)\n", profile->name, pg_printable(pool, profile->place));
    if (!pg_profile_has_match(profile))
        pg_cli_print(cli, "    has no Match key: it is for --pilot=%s and pilot_classify\n",
                     profile->name);
    PG_EACH (miss, misses) {
        const char *wanted = pg_join(pool, miss->wanted, ",");
        pg_cli_print(cli, "    %s=%s: %s\n", miss->key, pg_printable(pool, wanted),
                     pg_printable(pool, cause_of(pool, miss, job)));
        json_array_append_new(json_object_get(cli->result, "misses"),
                              json_pack("{ss ss so so}", "profile", profile->name, "key", miss->key,
                                        "wanted", pg_cli_string(cli, wanted), "value",
                                        pg_cli_string(cli, miss->value)));
    }
}

static bool is_the_sites(const struct pg_profile *profile)
{
    return pg_profile_has_match(profile) || !pg_equal(profile->name, PG_OPT_IN_PROFILE);
}

void pg_explain_no_pilot(struct pg_cli *cli, const struct pg_config *config,
                         const struct pg_job *job)
{
    struct pg_pool *pool = cli->pool;
    pg_pairs captures = {0};
    const struct pg_profile *matched = pg_profile_find(pool, config, job, &captures);
    pg_cli_print(cli, "Job \"%s\" is no pilot: ", pg_printable(pool, job->name ? job->name : ""));
    if (config->mode == PG_MODE_OFF) {
        pg_cli_print(cli, "Mode is off.\n");
    } else if (matched && matched->mode == PG_MODE_OFF) {
        pg_cli_print(cli, "it matches profile \"%s\" (%s), whose Mode is off.\n", matched->name,
                     pg_printable(pool, matched->place));
    } else if (matched) {
        pg_cli_print(cli, "pilot_classify gave it a profile whose Mode is off.\n");
    } else if (config->profiles.count == 1 && !is_the_sites(config->profiles.items)) {
        pg_cli_print(cli, "no profile is defined.\n");
    } else {
        pg_cli_print(cli, "no profile in force matches it.\n");
        PG_EACH (profile, config->profiles)
            if (is_the_sites(profile))
                show_misses(cli, profile, job);
    }
}
