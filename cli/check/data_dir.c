/* SPDX-License-Identifier: GPL-2.0-or-later */
/* DataDir: made by --init, and closed to other users. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/check/audit.h"
#include "os/file.h"

static bool is_empty(struct pg_pool *pool, const char *path)
{
    return pg_file_list_folder(pool, path, "").count == 2; /* "." and ".." */
}

/* A folder with something in it keeps its owner: DataDir=/var/lib is an easy slip. */
static bool prepare(const struct pg_audit *audit, const char *path, struct pg_error *error)
{
    if (!pg_file_make_folder(audit->pool, path, 0755, error))
        return false;
    if (geteuid() != 0 || !audit->slurm_user || !is_empty(audit->pool, path))
        return true;
    return lchown(path, audit->slurm_uid, (gid_t)-1) == 0 ||
           pg_fail_errno(audit->pool, error, "cannot give %s to SlurmUser", path);
}

static void inspect(struct pg_audit *audit, const void *subject)
{
    const char *path = subject;
    struct pg_error error;
    struct stat status;
    if (audit->init && !prepare(audit, path, &error))
        pg_audit_find(audit, PG_FAULT_DATA_DIR_UNUSABLE, "DataDir: %s", error.message);
    else if (stat(path, &status) < 0)
        pg_audit_find(audit,
                      errno == ENOENT ? PG_FAULT_DATA_DIR_MISSING : PG_FAULT_DATA_DIR_UNUSABLE,
                      "DataDir %s: %s", path, strerror(errno));
    else if (!S_ISDIR(status.st_mode))
        pg_audit_find(audit, PG_FAULT_DATA_DIR_UNUSABLE, "DataDir %s is not a folder", path);
    else if (status.st_mode & S_IWOTH)
        pg_audit_find(audit, PG_FAULT_DATA_DIR_UNUSABLE,
                      "DataDir %s is writable by anyone, who could forge the journal", path);
    else
        pg_audit_note(audit, "data_dir", path);
}

void pg_audit_data_dir(struct pg_audit *audit)
{
    const char *path = audit->config->data_dir;
    if (audit->slurm_conf_path || audit->init)
        pg_audit_apart(audit, pg_format(audit->pool, "DataDir %s", path), inspect, path);
}
