/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/workers/node_settings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "core/carried_profile.h"
#include "core/config_keys.h"
#include "core/template.h"

/* The saved copy of a file that has gone grows stale, so it serves only for what no job carries. */
static bool does_without_file(const struct pg_config_file *file, const struct pg_profile *saved)
{
    return file->absent && !file->config->policy && !file->config->claim_dir &&
           (!saved || saved->state == PG_STATE_NONE);
}

static bool reads_variable(const char *template)
{
    return template && (strstr(template, "env:") || strstr(template, "script:") ||
                        pg_equal(template, PG_DISCOVER));
}

static pg_strings without_variables(struct pg_pool *pool, pg_strings templates)
{
    pg_strings kept = {0};
    PG_EACH (template, templates)
        if (!reads_variable(*template))
            PG_PUSH(pool, &kept, *template);
    return kept;
}

/* A variable that this node cannot set is no fault of the pilot, so nothing may depend on one. */
static void drop_checks_of_variables(struct pg_pool *pool, struct pg_profile *profile)
{
    /* Token= lists places to try, so the others prove nothing without one of them. */
    if (without_variables(pool, profile->token).count < profile->token.count)
        profile->token.count = 0;
    pg_strings *lists[] = {&profile->bind, &profile->space, &profile->mount, &profile->reach,
                           &profile->check};
    for (size_t i = 0; i < PG_COUNT(lists); i++)
        *lists[i] = without_variables(pool, *lists[i]);
    const char **texts[] = {&profile->bearer_token, &profile->proxy, &profile->image};
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        if (reads_variable(*texts[i]))
            *texts[i] = NULL;
    /* These go by PATH, and by whatever the script and the container's runtime read. */
    profile->require_command.count = 0;
    profile->try_image = PG_TRY_IMAGE_NO;
    if (profile->scan_binds == PG_SCAN_ENFORCE)
        profile->scan_binds = PG_SCAN_WARN;
}

static void do_without_secrets(struct pg_pool *pool, struct pg_profile *profile, pg_pairs carried,
                               const char *node, pg_findings *findings)
{
    pg_strings keys = {0};
    pg_strings withheld = pg_pairs_get_all(pool, carried, PG_CARRIED_WITHHELD);
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++)
        if (key->is_carried && pg_strings_have(withheld, key->name))
            PG_PUSH(pool, &keys, key->name);
    if (!keys.count)
        return;
    struct pg_finding *finding = pg_add_finding(
        pool, findings, PG_PROFILE_UNKNOWN,
        "%s lacks values of %s in profile \"%s\", since a job does not carry what may be secret",
        node, pg_join(pool, keys, ", "), profile->name);
    finding->remedy = "Give every node the controller's pilotguard.conf, or move what is no secret "
                      "to a file that all can read.";
    if (pg_strings_have(keys, "SetEnv")) {
        drop_checks_of_variables(pool, profile);
        finding->detail = "Those variables are not set, and checks that may need them did not run.";
    }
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
    settings->is_carried = true;
    do_without_secrets(pool, profile, carried, node, &settings->findings);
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

/* An error quotes its line, and goes to the job's output. Of a private file, only the place may. */
static const char *first_error(struct pg_pool *pool, const struct pg_config_file *file)
{
    const char *error = file->errors.items[0];
    PG_EACH (entry, file->on_disk->files) {
        const char *line = pg_after(pg_after(error, entry->path), ":");
        if (entry->is_private && line)
            return pg_format(pool, "%s:%.*s has an error", entry->path, (int)strcspn(line, ":"),
                             line);
    }
    return error;
}

struct pg_node_settings pg_node_settings_choose(struct pg_pool *pool,
                                                const struct pg_config_file *file,
                                                const struct pg_tag *tag, const char *node)
{
    const struct pg_profile *own = pg_config_profile(file->config, tag->profile);
    pg_pairs carried = tag->carried;
    bool is_set_aside = carried.count && does_without_file(file, own);
    struct pg_node_settings settings = {.config = file->config};
    if (is_set_aside)
        settings.config = defaults_with_timeout(pool, carried);
    else if (file->errors.count && (file->in_force || !file->absent))
        pg_add_finding(pool, &settings.findings, PG_CONFIG_INVALID, "%s; %s uses %s",
                       first_error(pool, file), node,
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
                                    struct pg_policy_service *service)
{
    struct pg_launch_settings in_file = settings->in_file;
    struct pg_policy *policy = service ? &service->policy : NULL;
    const struct pg_fileset *policy_files =
        service && service->supervisor.version ? service->supervisor.version->files : NULL;
    if (has_fresh_edit(file->on_disk) || has_fresh_edit(policy_files))
        return NULL;
    if (policy_files && policy->defines(policy, PG_HOOK_LAUNCH))
        in_file.policy_hash = pg_fileset_hash(policy_files);
    return pg_config_digest(pool, &in_file);
}
