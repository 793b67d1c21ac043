/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of slurm.conf's hosts this one is. */
#ifndef PG_CLI_THIS_HOST_H
#define PG_CLI_THIS_HOST_H

#include "slurm/client/slurm_conf.h"

enum pg_host_role {
    PG_HOST_OTHER,
    PG_HOST_PRIMARY_CONTROLLER,
    PG_HOST_BACKUP_CONTROLLER,
};

/* `name` may have a domain, and an address in brackets after it. */
bool pg_this_host_is(const char *name);

/* slurmctld will run only on a host that slurm.conf names. */
enum pg_host_role pg_this_host_role(struct pg_pool *pool, pg_slurm_conf conf);

#endif
