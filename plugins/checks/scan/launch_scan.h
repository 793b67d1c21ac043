/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A scan of the script in the environment that this launch will give it. */
#ifndef PG_CHECKS_SCAN_LAUNCH_SCAN_H
#define PG_CHECKS_SCAN_LAUNCH_SCAN_H

#include "checks/check.h"
#include "checks/scan/scan.h"

struct pg_scan pg_scan_launch(const struct pg_check *check, struct pg_scan_extras extras);

#endif
