/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/conf_path.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/text.h"

const char *pg_slurm_conf_path(void)
{
    static const char *const usual[] = {
        PG_SLURM_CONF_DIR "/slurm.conf", "/etc/slurm/slurm.conf",
        "/run/slurm/conf/slurm.conf", /* where configless slurmd and sackd keep their copy */
    };
    const char *chosen = getenv("SLURM_CONF");
    if (!pg_empty(chosen))
        return chosen;
    for (size_t i = 0; i < PG_COUNT(usual); i++)
        if (access(usual[i], F_OK) == 0)
            return usual[i];
    return usual[0];
}
