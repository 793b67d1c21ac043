/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How this release spells a generic resource in tres_per_node. */
#ifndef PG_SLURM_GRES_H
#define PG_SLURM_GRES_H

#include <slurm/slurm_version.h>

#if SLURM_VERSION_NUMBER >= 0x170b00 /* 23.11 */
#define PG_GRES_PREFIX "gres/"
#else
#define PG_GRES_PREFIX "gres:"
#endif

#endif
