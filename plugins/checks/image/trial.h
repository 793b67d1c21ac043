/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TryImage: starts the pilot's container as its script would. */
#ifndef PG_CHECKS_IMAGE_TRIAL_H
#define PG_CHECKS_IMAGE_TRIAL_H

#include "checks/check.h"

/*
 * `image` is the profile's, or NULL for the script's own. Returns whether that settles the commands
 * inside the image too: they were looked for, or the launch is refused.
 */
bool pg_image_try(struct pg_check *check, const char *image);

/* The options of the script's first call of that image which name no file. */
pg_strings pg_image_script_switches(struct pg_check *check, const char *image);

#endif
