/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Can slurmctld, which runs as SlurmUser, use what the other checks have found? */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/audit.h"

static void try_reading(struct pg_audit *audit, const char *path)
{
    if (path && access(path, R_OK) < 0)
        pg_audit_find(audit, PG_FAULT_FILE_UNREADABLE, "slurmctld runs as %s, who cannot read %s",
                      audit->slurm_user, path);
}

static void try_as_slurm_user(struct pg_audit *audit, const void *subject)
{
    const pg_pairs *notes = subject;
    if (!pg_audit_become(audit, audit->slurm_user)) {
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED,
                      "what SlurmUser=%s may read and write was not checked", audit->slurm_user);
        return;
    }
    try_reading(audit, pg_pairs_get(*notes, "job_submit_plugin"));
    if (audit->is_live)
        PG_EACH (path, audit->files)
            try_reading(audit, *path);

    const char *data_dir = pg_pairs_get(*notes, "data_dir");
    if (data_dir && access(data_dir, R_OK | W_OK | X_OK) < 0)
        pg_audit_find(audit, PG_FAULT_DATA_DIR_UNUSABLE,
                      "slurmctld runs as %s, who cannot keep the journal in DataDir %s: %s",
                      audit->slurm_user, data_dir, strerror(errno));
}

void pg_audit_access(struct pg_audit *audit)
{
    if (audit->is_controller && audit->slurm_user)
        pg_audit_in_worker(audit, "SlurmUser's access", try_as_slurm_user, &audit->notes);
}
