/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/workers/node_settings.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "core/carried_profile.h"
#include "core/config_keys.h"

/* The saved copy of a file that has gone grows stale, so it serves only for what no job carries. */
static bool does_without_file(const struct pg_config_file *file, const struct pg_profile *saved)
{
    return file->absent && !file->config->policy && !file->config->claim_dir &&
           (!saved || saved->state == PG_STATE_NONE);
}

static void use_carried(struct pg_pool *pool, struct pg_node_settings *settings, const char *name,
                        pg_pairs carried, const char *node)
{
    pg_strings unusable = {0};
    struct pg_profile *profile = PG_NEW(pool, struct pg_profile);
    *profile = pg_carried_profile_read(pool, name, carried, &unusable);
    profile->mode = settings->config->mode;
    settings->lacks_state = profile->state != PG_STATE_NONE;
    profile->state = PG_STATE_NONE;
    settings->profile = profile;
    if (unusable.count)
        pg_add_finding(
            pool, &settings->findings, PG_PROFILE_UNKNOWN,
            "pilotguard on %s cannot read the %.200s that the job carries, so that is not checked",
            node, pg_join(pool, unusable, ", "))
            ->remedy = "Install the controller's release of pilotguard on the node.";
}

static const struct pg_config *defaults_with_timeout(struct pg_pool *pool, pg_pairs carried)
{
    struct pg_config *config = pg_config_default(pool);
    const char *timeout = pg_pairs_get(carried, PG_CARRIED_TIMEOUT);
    struct pg_error error;
    if (timeout &&
        !pg_key_set(pool, pg_key_named(PG_CARRIED_TIMEOUT, true), config, timeout, false, &error))
        config->launch_timeout = PG_DEFAULT_LAUNCH_TIMEOUT_MS;
    return config;
}

struct pg_node_settings pg_node_settings_choose(struct pg_pool *pool,
                                                const struct pg_config_file *file,
                                                const struct pg_tag *tag, const struct pg_job *job,
                                                const char *node)
{
    const struct pg_profile *own = pg_config_profile(file->config, tag->profile);
    pg_pairs carried = pg_tag_carried(pool, tag, job->environment);
    bool is_set_aside = carried.count && does_without_file(file, own);
    struct pg_node_settings settings = {.config = file->config};
    if (is_set_aside)
        settings.config = defaults_with_timeout(pool, carried);
    else if (file->errors.count && (file->in_force || !file->absent))
        pg_add_finding(pool, &settings.findings, PG_CONFIG_INVALID, "%s; %s uses %s",
                       file->errors.items[0], node,
                       file->in_force ? "the last good version" : "no configuration");

    bool has_no_file = settings.config->is_default;
    settings.in_file = (struct pg_launch_settings){settings.config, has_no_file ? NULL : own,
                                                   .has_no_file = has_no_file};
    settings.profile = pg_config_profile_or_opt_in(settings.config, tag->profile);
    if (!settings.in_file.profile && carried.count)
        use_carried(pool, &settings, tag->profile, carried, node);
    else if (!own && file->absent && !file->in_force)
        pg_add_finding(
            pool, &settings.findings, PG_PROFILE_UNKNOWN,
            "%s has no %s, and the job does not carry profile \"%s\", so its checks did not run",
            node, file->path, tag->profile);
    else if (!own)
        pg_add_finding(pool, &settings.findings, PG_PROFILE_UNKNOWN,
                       "%s on %s has no profile \"%s\", so its checks did not run", file->path,
                       node, tag->profile);
    return settings;
}

static bool has_fresh_edit(const struct pg_fileset *files)
{
    struct stat status;
    if (files)
        PG_EACH (entry, files->files)
            if (stat(entry->path, &status) == 0 &&
                llabs(time(NULL) - status.st_ctime) <= PG_CONFIG_SETTLING_S)
                return true;
    return false;
}

const char *pg_node_settings_digest(struct pg_pool *pool, const struct pg_node_settings *settings,
                                    const struct pg_config_file *file,
                                    struct pg_supervisor *supervisor)
{
    struct pg_launch_settings in_file = settings->in_file;
    struct pg_policy *policy = supervisor ? pg_supervisor_policy(supervisor) : NULL;
    const struct pg_fileset *policy_files = supervisor ? pg_supervisor_files(supervisor) : NULL;
    if (has_fresh_edit(file->on_disk) || has_fresh_edit(policy_files))
        return NULL;
    if (policy_files && policy->defines(policy, PG_HOOK_LAUNCH))
        in_file.policy_hash = pg_fileset_hash(policy_files);
    return pg_config_digest(pool, &in_file);
}
