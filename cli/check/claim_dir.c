/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ClaimDir: marked by --init where it is really shared, and usable by whoever takes the claims. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/claim/claim_dir.h"
#include "cli/check/audit.h"
#include "os/file.h"

#define XFS_MAGIC 0x58465342
#define ZFS_MAGIC 0x2fc12fc1

/* Any other may be shared: sites have more kinds of network file system than can be listed. */
static const uint32_t local_kinds[] = {
    EXT4_SUPER_MAGIC,   XFS_MAGIC,   BTRFS_SUPER_MAGIC,     ZFS_MAGIC,
    F2FS_SUPER_MAGIC,   TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,
    AUTOFS_SUPER_MAGIC,
};

static bool is_local(const char *folder, const struct statfs *system)
{
    for (size_t i = 0; i < PG_COUNT(local_kinds); i++)
        if ((uint32_t)system->f_type == local_kinds[i])
            return true;
    /* A diskless node has its root on the network, and yet to itself. */
    struct stat status;
    struct stat root;
    return stat(folder, &status) == 0 && stat("/", &root) == 0 && status.st_dev == root.st_dev;
}

/* False if the share seems not to be mounted. A node with a mark of its own would claim alone. */
static bool may_mark(struct pg_audit *audit)
{
    struct pg_pool *pool = audit->pool;
    const char *path = audit->config->claim_dir;
    if (audit->allows_local || pg_claim_dir_id(pool, path, &(struct pg_error){0}))
        return true;
    const char *nearest = path;
    struct statfs system = {0};
    while (statfs(nearest, &system) < 0 && !pg_equal(nearest, pg_path_folder(pool, nearest)))
        nearest = pg_path_folder(pool, nearest);
    bool is_empty = pg_file_list_folder(pool, nearest, "").count == 2; /* "." and ".." */
    if (!is_local(nearest, &system) || (!audit->has_other_hosts && !is_empty))
        return true;

    struct pg_finding *finding = pg_audit_find(
        audit, PG_FAULT_CLAIM_DIR_UNUSABLE,
        "ClaimDir %s was not marked, since %s is on this host's own disk, %s", path, nearest,
        audit->has_other_hosts ? "and the cluster has other hosts"
                               : "and empty like a mount point that is not mounted");
    finding->severity = PG_ERROR;
    finding->remedy = "Mount the share first. If this host serves the folder, or is the only node, "
                      "add --local.";
    return false;
}

static struct pg_finding *report(struct pg_audit *audit, const struct pg_error *error)
{
    const char *user = audit->config->claim_user;
    struct pg_finding *finding =
        pg_audit_find(audit, PG_FAULT_CLAIM_DIR_UNUSABLE, "%s", error->message);
    if (error->number != EACCES || geteuid() != 0)
        return finding;
    finding->remedy =
        user
            ? pg_format(audit->pool,
                        "Make the folder on its server and give it to ClaimUser=%s, who must also "
                        "be able to enter those above it. Then run `pilotguard check --init`.",
                        pg_printable(audit->pool, user))
            : "The export seems to squash root. Set ClaimUser= to an account that owns the folder.";
    return finding;
}

static void inspect(struct pg_audit *audit, const void *subject)
{
    const struct pg_config *config = subject;
    struct pg_error error;
    if (audit->init && !may_mark(audit))
        return;
    if (audit->init && !pg_claim_dir_init(audit->pool, config, &error)) {
        report(audit, &error)->severity = PG_ERROR;
        return;
    }
    const char *id = pg_claim_dir_inspect(audit->pool, config, &error);
    if (id)
        pg_audit_note(audit, "claim_dir_id", id);
    else if (error.number == EACCES && geteuid() != 0)
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED, "ClaimDir was not checked: %s", error.message);
    else
        report(audit, &error);
}

void pg_audit_claim_dir(struct pg_audit *audit)
{
    const char *path = audit->config->claim_dir;
    if (!path)
        return;
    pg_audit_note(audit, "claim_dir", path);
    pg_audit_in_worker(audit, pg_format(audit->pool, "ClaimDir %s", path), inspect, audit->config);
}
