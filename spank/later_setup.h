/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the site runs in a task after its launch has been judged. */
#ifndef PG_SPANK_LATER_SETUP_H
#define PG_SPANK_LATER_SETUP_H

#include "base/pool.h"

/* In slurmstepd: the subject of a sentence, such as "TaskProlog"; or NULL if nothing runs. */
const char *pg_later_setup_find(struct pg_pool *pool);

#endif
