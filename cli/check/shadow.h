/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Profiles that an earlier one leaves no job for. */
#ifndef PG_CLI_CHECK_SHADOW_H
#define PG_CLI_CHECK_SHADOW_H

#include "core/config.h"

/*
 * The first profile before `profile` that is certain to match every job which `profile` matches, or
 * NULL. It may overlook such a profile, but never names a wrong one.
 */
const struct pg_profile *pg_shadow_find(const struct pg_config *config,
                                        const struct pg_profile *profile);

#endif
