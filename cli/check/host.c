/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this host is to Slurm, from the files on its disk. */
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/check/audit.h"
#include "cli/this_host.h"
#include "core/job.h"
#include "job_submit_lua/library.h"
#include "os/accounts.h"
#include "slurm/client/installed.h"
#include "slurm/client/slurm_conf.h"

pg_strings pg_audit_list(const struct pg_audit *audit, const char *key)
{
    return pg_split(audit->pool, pg_slurm_conf_get(audit->slurm_conf, key), ',');
}

bool pg_audit_lists(const struct pg_audit *audit, const char *key, const char *word)
{
    pg_strings items = pg_audit_list(audit, key);
    PG_EACH (item, items)
        if (strcasecmp(*item, word) == 0)
            return true;
    return false;
}

static bool has_other_nodes(const struct pg_audit *audit)
{
    static const char *const keys[] = {"nodeaddr", "nodehostname", "nodename"};
    PG_EACH (line, audit->slurm_conf) {
        const char *name = pg_pairs_get(*line, "nodename");
        if (!name || strcasecmp(name, "DEFAULT") == 0)
            continue;
        const char *list = NULL;
        for (size_t i = 0; !list && i < PG_COUNT(keys); i++)
            list = pg_pairs_get(*line, keys[i]);
        pg_strings hosts = pg_split(audit->pool, list, ',');
        PG_EACH (host, hosts)
            if (!pg_this_host_is(*host) && !pg_after(*host, "127."))
                return true;
    }
    return pg_slurm_conf_get(audit->slurm_conf, "maxnodecount"); /* dynamic ones may join */
}

static void look_up_user(struct pg_audit *audit, const void *name)
{
    struct pg_user user;
    struct pg_error error;
    if (pg_user_find(audit->pool, name, &user, &error))
        pg_pairs_add_number(audit->pool, &audit->notes, "slurm_uid", user.uid);
    else
        pg_audit_find(audit, PG_FAULT_ACCOUNT_UNKNOWN, "%s: SlurmUser: %s", audit->slurm_conf_path,
                      error.message);
}

static void find_slurm_user(struct pg_audit *audit)
{
    const char *name = pg_slurm_conf_get(audit->slurm_conf, "slurmuser");
    if (!name)
        name = "root";
    pg_audit_in_worker(audit, "the name service", look_up_user, name);
    audit->slurm_user = pg_pairs_get(audit->notes, "slurm_uid") ? name : NULL;
    audit->slurm_uid = (uid_t)pg_pairs_get_number(audit->notes, "slurm_uid", 0);
}

static void ask_release(struct pg_audit *audit, const void *daemon)
{
    struct pg_error error;
    uint32_t release = pg_installed_release(audit->pool, daemon, pg_audit_deadline(audit), &error);
    if (release)
        pg_audit_note(audit, "slurm_release", pg_release_text(audit->pool, release));
    else
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED, "Slurm's release is taken to be %s: %s",
                      PG_SLURM_RELEASE, error.message);
}

static void find_release(struct pg_audit *audit)
{
    pg_audit_in_worker(audit, "Slurm's -V", ask_release,
                       audit->is_controller ? "slurmctld" : "slurmd");
    const char *release = pg_pairs_get(audit->notes, "slurm_release");
    audit->release = pg_release_parse(release ? release : PG_SLURM_RELEASE);
}

static void read_plugstack(struct pg_audit *audit)
{
    struct pg_pool *pool = audit->pool;
    const char *path = pg_slurm_conf_get(audit->slurm_conf, "plugstackconfig");
    audit->plugstack_path = pg_path_join(pool, pg_path_folder(pool, audit->slurm_conf_path),
                                         path ? path : "plugstack.conf");
    pg_plugstack lines = {0};
    struct pg_error error;
    if (!pg_plugstack_read(pool, audit->plugstack_path, &lines, &error))
        pg_audit_find(audit, PG_FAULT_SLURM_CONF_INVALID, "%s", error.message);
    PG_EACH (line, lines)
        if (strstr(pg_path_name(line->plugin), "pilotguard"))
            PG_PUSH(pool, &audit->spank_lines, *line);
    if (audit->spank_lines.count)
        audit->node_config = pg_env_get(audit->spank_lines.items[0].arguments, "config");
}

void pg_audit_host(struct pg_audit *audit)
{
    const char *path = pg_slurm_conf_path();
    struct pg_error error;
    if (access(path, F_OK) < 0 && errno == ENOENT) {
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED,
                      "the installation was not checked, since there is no %s", path);
        return;
    }
    if (!pg_slurm_conf_read(audit->pool, path, &audit->slurm_conf, &error)) {
        pg_audit_find(audit, PG_FAULT_SLURM_CONF_INVALID, "%s", error.message);
        return;
    }
    audit->slurm_conf_path = path;
    audit->slurms_script = pg_path_join(audit->pool, pg_path_folder(audit->pool, path),
                                        PG_JOB_SUBMIT_LUA_SLURMS_SCRIPT);
    audit->is_cached = pg_slurm_conf_is_cached(audit->pool, path);
    audit->is_controller =
        !audit->is_cached && pg_this_host_role(audit->pool, audit->slurm_conf) != PG_HOST_OTHER;
    audit->is_node = !audit->is_controller || pg_installed_program(audit->pool, "slurmd");
    audit->has_other_hosts = !audit->is_controller || has_other_nodes(audit);
    pg_audit_note(audit, "slurm_conf", path);
    find_slurm_user(audit);
    find_release(audit);
    read_plugstack(audit);
}
