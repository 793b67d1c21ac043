/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The IDTOKEN check for one file, folder or variable. */
#ifndef PG_CHECKS_TOKEN_TOKEN_H
#define PG_CHECKS_TOKEN_TOKEN_H

#include "checks/check.h"
#include "checks/token/choose.h"

/*
 * Judges a path, "env:NAME" or "script:NAME", by the Token... keys of the launch's profile. Adds
 * findings, at most one of them an error, and no facts. Returns the token that HTCondor would
 * choose, even if that is no good, or NULL.
 */
const struct pg_idtoken *pg_token_judge(struct pg_check *check, const char *source);

#endif
