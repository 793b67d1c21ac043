/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a command finds slurm.conf, without asking a libslurm that would wait a minute for it. */
#ifndef PG_SLURM_CONF_PATH_H
#define PG_SLURM_CONF_PATH_H

/* $SLURM_CONF, else the first of Slurm's usual places that exists, else the first of them. */
const char *pg_slurm_conf_path(void);

#endif
