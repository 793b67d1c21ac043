/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the site does around a script's container call, which the script does not show. */
#ifndef PG_CHECKS_SCAN_SITE_SETUP_H
#define PG_CHECKS_SCAN_SITE_SETUP_H

#include "checks/check.h"

/* A sentence on why the script's first call may work although this source is bad; or NULL. */
const char *pg_site_setup_doubt(struct pg_check *check, const char *source);

#endif
