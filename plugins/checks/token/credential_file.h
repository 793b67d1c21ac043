/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the one file that BearerToken= or Proxy= names. */
#ifndef PG_CHECKS_TOKEN_CREDENTIAL_FILE_H
#define PG_CHECKS_TOKEN_CREDENTIAL_FILE_H

#include "checks/check.h"
#include "os/file.h"

struct pg_credential_key {
    const char *name; /* as in pilotguard.conf */
    enum pg_reason_id missing, unreadable;
};

/* False, with a finding, if it cannot be read. `path` is absolute. */
bool pg_credential_read(struct pg_check *check, const struct pg_credential_key *key,
                        const char *path, struct pg_file *file);

#endif
