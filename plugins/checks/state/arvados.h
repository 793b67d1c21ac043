/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Asks Arvados for a container's record, through the worker program that alone has libcurl and
 * the credential.
 */
#ifndef PG_CHECKS_STATE_ARVADOS_H
#define PG_CHECKS_STATE_ARVADOS_H

#include "checks/check.h"

/* Does the profile's server answer, with a good certificate, and accept the credential? */
bool pg_arvados_probe(struct pg_pool *pool, const struct pg_profile *profile, pg_deadline deadline,
                      struct pg_error *error);

/* Could this user read StateTokenFile through its group, as a Secret's fsGroup allows? */
bool pg_arvados_credential_is_open_to(const struct pg_profile *profile, const struct pg_user *user);

#endif
