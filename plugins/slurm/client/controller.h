/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the command reaches slurmctld: quickly, and with an error in place of a wait or a crash. */
#ifndef PG_SLURM_CLIENT_CONTROLLER_H
#define PG_SLURM_CLIENT_CONTROLLER_H

#include <slurm/slurm.h>

#include "base/error.h"

/* Every libslurm exports it, and slurm.h names it without declaring it. */
extern void slurm_free_will_run_response_msg(will_run_response_msg_t *answer);

/*
 * Sets libslurm up, and makes sure that a controller answers. Call it before any other request,
 * and again after a pause: a request to a controller that is down takes ten seconds to fail.
 * error->number is ECONNREFUSED if all is well but for the controller.
 */
bool pg_controller_connect(struct pg_pool *pool, struct pg_error *error);

/* The configuration that the controller runs with, for pg_controller_config_free; or NULL. */
slurm_conf_t *pg_controller_config(struct pg_pool *pool, struct pg_error *error);
void pg_controller_config_free(slurm_conf_t *config);

/* Is this process root's or SlurmUser's? PrivateData hides nothing from those. */
bool pg_controller_trusts_us(const slurm_conf_t *config);

/* "cannot WHAT: cause", from the errno that libslurm left. Returns false. */
bool pg_controller_fail(struct pg_pool *pool, struct pg_error *error, const char *what);

#endif
