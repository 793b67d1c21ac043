/* SPDX-License-Identifier: GPL-2.0-or-later */
/* DataDir: made by --init, and closed to other users. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/check/audit.h"
#include "store/data_dir.h"
#include "store/status.h"

static void inspect(struct pg_audit *audit, const void *subject)
{
    const char *path = subject;
    struct pg_error error;
    struct stat status;
    uid_t owner = audit->slurm_user ? audit->slurm_uid : 0;
    if (audit->init && !pg_data_dir_make(audit->pool, path, owner, &error))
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

    const struct pg_job_submit_lua_settings *named = &audit->config->job_submit_lua;
    if (!named->script && !named->is_none && pg_status_has_unlisted_script(audit->pool, path))
        pg_audit_find(audit, PG_FAULT_JOB_SUBMIT_LUA_UNLISTED,
                      "the JobSubmitLua line is gone, and slurmctld goes on running that script");
}

void pg_audit_data_dir(struct pg_audit *audit)
{
    const char *path = audit->config->data_dir;
    if (audit->slurm_conf_path || audit->init)
        pg_audit_in_worker(audit, pg_format(audit->pool, "DataDir %s", path), inspect, path);
}
