/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the controller's plugin and pilotguard-queue say to each other. */
#ifndef PG_CORE_QUEUE_PROTOCOL_H
#define PG_CORE_QUEUE_PROTOCOL_H

#define PG_QUEUE_PROGRAM "pilotguard-queue"
/* In the controllers' shared folder: a file named UID for each user who has pilots. */
#define PG_QUEUE_FOLDER "queue"

/* The plugin's first message. */
#define PG_QUEUE_SAY_SLURM_CONF "slurm_conf"
#define PG_QUEUE_SAY_FOLDER "folder"
/* Its later ones are the table of sources, as pg_backoff_encode gives it, and these. */
#define PG_QUEUE_SAY_USER "user" /* once for each who has just submitted or launched a pilot */
#define PG_QUEUE_SAY_NEXT_SUBMISSION "next_submission"

/* Each of the worker's has one of these keys. */
#define PG_QUEUE_SAY_ERROR "error"
/*
 * The queue is in line with this version of the table, and the worker waits for the next. Once its
 * patience is over, it gets an empty message. It gets none unasked, as it may be busy for long.
 */
#define PG_QUEUE_SAY_STEERED "steered"
#define PG_QUEUE_SAY_PATIENCE "patience_ms"
#define PG_QUEUE_SAY_STUCK "stuck" /* a source whose pilots cannot keep off its nodes */
/* A user, and after it the offset of each of that user's sources, under the source's id. */
#define PG_QUEUE_SAY_COUNTS "counts"
#define PG_QUEUE_SAY_LEFT "left" /* and the members of a pg_departure */

#endif
