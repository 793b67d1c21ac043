/* SPDX-License-Identifier: GPL-2.0-or-later */
/* On a configless cluster: do the nodes need our files, and does Slurm send them all? */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/check/audit.h"
#include "cli/policy/load.h"
#include "slurm/client/installed.h"

#define FIRST_RELEASE "23.11.0" /* that sends an included file without parsing it */
#define MAIN_FILE "pilotguard.conf"

struct delivery {
    const char *folder; /* of slurm.conf */
    bool is_possible;
    pg_includes includes;
};

/* What a node would read. A path that starts with `base` was named relative to pilotguard.conf. */
struct needs {
    const char *base;
    pg_strings paths;
    bool has_launch_hook;
};

static void add_paths(struct pg_pool *pool, const struct pg_fileset *fileset, pg_strings *paths)
{
    PG_EACH (file, fileset->files)
        if (file->text)
            PG_PUSH(pool, paths, file->path);
}

/* Reads the files again by an odd spelling of their folder, which no absolute name will share. */
static struct needs find_needs(const struct pg_audit *audit)
{
    struct pg_pool *pool = audit->pool;
    const struct pg_trust anyone = {.anyone = true};
    struct needs needs = {.base =
                              pg_format(pool, "%s/./", pg_path_folder(pool, audit->config_path))};
    const char *path = pg_format(pool, "%s%s", needs.base, pg_path_name(audit->config_path));
    struct pg_fileset *sources = pg_fileset_create(pool, anyone);
    const struct pg_config *config =
        pg_config_parse(pool, &sources->reader, path, &(pg_strings){0});
    add_paths(pool, sources, &needs.paths);
    if (!config->policy)
        return needs;

    struct pg_load load = pg_policy_load(pool, config, PG_PURPOSE_SERVE, config->policy, anyone);
    pg_pairs reply = {0};
    pg_policy_run_file(pool, &load, &reply, &(struct pg_error){0});
    add_paths(pool, load.fileset, &needs.paths);
    needs.has_launch_hook =
        pg_strings_have(pg_pairs_get_all(pool, reply, PG_WIRE_DEFINES), "pilot_launch");
    return needs;
}

static bool is_sent(const struct delivery *delivery, const char *name)
{
    PG_EACH (include, delivery->includes)
        if (pg_equal(include->name, name))
            return !strchr(name, '/');
    return false;
}

static void check_list(struct pg_audit *audit, const struct delivery *delivery)
{
    PG_EACH (include, delivery->includes) {
        const char *path = pg_path_join(audit->pool, delivery->folder, include->name);
        if (access(path, F_OK) < 0 && errno == ENOENT)
            pg_audit_find(audit, PG_FAULT_DELIVERY_MISSING,
                          "%s includes %s, which does not exist, so slurmctld waits a minute for "
                          "it at each start and reconfigure",
                          include->from, include->name);
    }
}

static void check_credentials(struct pg_audit *audit, const struct delivery *delivery)
{
    PG_EACH (profile, audit->config->profiles) {
        const char *path = profile->state_token_file;
        if (path && is_sent(delivery, pg_path_name(path)))
            pg_audit_find(audit, PG_FAULT_CREDENTIAL_EXPOSED,
                          "%s: Slurm sends %s to every node and client, for anyone to read",
                          profile->place, pg_path_name(path))
                ->remedy = "Take it off the list, replace the token, and deliver it as you do the "
                           "munge key.";
    }
}

static void check_file(struct pg_audit *audit, const struct delivery *delivery,
                       const struct needs *needs, const char *path)
{
    struct pg_pool *pool = audit->pool;
    const char *name = pg_after(path, needs->base);
    while (name && pg_after(name, "./"))
        name += strlen("./");
    if (!name && pg_equal(pg_path_folder(pool, path), delivery->folder)) {
        pg_audit_find(audit, PG_FAULT_DELIVERY_INCOMPLETE,
                      "nodes look for %s by its absolute path, and not where Slurm puts its copy",
                      path);
    } else if (!name) {
        struct pg_finding *finding =
            pg_audit_find(audit, PG_FAULT_DELIVERY_INCOMPLETE, "Slurm does not send %s", path);
        finding->severity = PG_INFO;
        finding->remedy = "See that every node has it at that path.";
    } else if (strchr(name, '/')) {
        pg_audit_find(audit, PG_FAULT_DELIVERY_INCOMPLETE,
                      "%s is in a subfolder, from which Slurm sends nothing", name);
    } else if (!is_sent(delivery, name)) {
        pg_audit_find(audit, PG_FAULT_DELIVERY_INCOMPLETE,
                      "Slurm sends " MAIN_FILE " to the nodes, but not %s", name)
            ->remedy = pg_format(
            pool, "Add the line `include %s` to scrun.lua, and run `scontrol reconfigure`.",
            pg_printable(pool, name));
    }
}

/* The first thing that a job cannot carry to a node; or NULL. */
static const char *need_of_file(const struct pg_audit *audit)
{
    PG_EACH (profile, audit->config->profiles)
        if (profile->state != PG_STATE_NONE && profile->mode != PG_MODE_OFF)
            return pg_format(audit->pool, "State= in profile \"%s\"", profile->name);
    if (audit->config->claim_dir)
        return "ClaimDir=";
    return find_needs(audit).has_launch_hook ? "pilot_launch" : NULL;
}

static void report_unsent(struct pg_audit *audit, const struct delivery *delivery)
{
    const char *need = need_of_file(audit);
    if (!need)
        return;
    struct pg_finding *finding = pg_audit_find(
        audit, PG_FAULT_CONFIGLESS, "%s needs " MAIN_FILE " on the nodes, and configless Slurm %s",
        need,
        delivery->is_possible ? "has not been told to send it" : "cannot send it before 23.11");
    if (delivery->is_possible)
        finding->remedy = "Put the line `include " MAIN_FILE "` inside a Lua comment in scrun.lua, "
                          "and one for each file of the policy; or give nodes the files yourself, "
                          "with config=PATH in plugstack.conf.";
}

/* Slurm never removes a file that it has stopped sending, and the node would go on obeying it. */
static void check_cache(struct pg_audit *audit, const struct delivery *delivery)
{
    if (audit->is_live && !audit->node_config && !is_sent(delivery, MAIN_FILE))
        pg_audit_find(audit, PG_FAULT_CONFIG_DIFFERS,
                      "this node obeys %s, which Slurm does not keep up to date",
                      audit->config_path)
            ->remedy = "Remove it, or list it in the controller's scrun.lua.";
}

void pg_audit_delivery(struct pg_audit *audit)
{
    if (!pg_audit_lists(audit, "slurmctldparameters", "enable_configless"))
        return;
    struct delivery delivery = {pg_path_folder(audit->pool, audit->slurm_conf_path),
                                .is_possible = audit->release >= pg_release_parse(FIRST_RELEASE)};
    if (delivery.is_possible)
        delivery.includes = pg_slurm_conf_lua_includes(audit->pool, delivery.folder);
    if (audit->is_cached) {
        check_cache(audit, &delivery);
        return;
    }
    check_list(audit, &delivery);
    if (!audit->config)
        return;
    check_credentials(audit, &delivery);
    if (audit->node_config)
        return;
    if (!is_sent(&delivery, MAIN_FILE)) {
        report_unsent(audit, &delivery);
        return;
    }
    struct needs needs = find_needs(audit);
    /* The first is pilotguard.conf itself, or a draft of it under any name. */
    for (size_t i = 1; i < needs.paths.count; i++)
        check_file(audit, &delivery, &needs, needs.paths.items[i]);
}
