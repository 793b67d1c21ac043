/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a node tells the controller beside the tag, as a list of KEY=value inside its update. */
#ifndef PG_CORE_NODE_REPORT_H
#define PG_CORE_NODE_REPORT_H

#include "core/reason.h"

enum pg_moment {
    PG_AT_LAUNCH,
    PG_AT_STEP, /* a step of a started pilot was refused */
    PG_AT_END,  /* a started pilot ended before MinRunTime */
};

struct pg_node_report {
    enum pg_moment moment;
    pg_findings findings;
    const char *submission; /* PG_ENV_SUBMISSION, or NULL */
    const char *array_task; /* such as "12_3", or NULL */
};

pg_strings pg_node_report_encode(struct pg_pool *pool, const struct pg_node_report *note);

/* False if the list is no note. */
bool pg_node_report_decode(struct pg_pool *pool, pg_strings list, struct pg_node_report *note);

#endif
