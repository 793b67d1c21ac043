/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the controller's plugin and pilotguard-avoid say to each other. Nothing is answered. */
#ifndef PG_CORE_AVOID_PROTOCOL_H
#define PG_CORE_AVOID_PROTOCOL_H

#define PG_AVOID_PROGRAM "pilotguard-avoid"
/* In the controllers' shared folder: a file named UID for each user who may have an exclusion. */
#define PG_AVOID_FOLDER "avoiding"

/* The plugin's first message. */
#define PG_AVOID_SAY_SLURM_CONF "slurm_conf"
#define PG_AVOID_SAY_FOLDER "folder"
/* Its later ones: once for each user who has just submitted a pilot with nodes to avoid. */
#define PG_AVOID_SAY_USER "user"
/* The worker's. */
#define PG_AVOID_SAY_ERROR "error"

#endif
