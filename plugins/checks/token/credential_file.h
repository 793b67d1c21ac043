/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A credential's file: reading it, and whether the script has yet to put it there. */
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

/*
 * If the findings about the file have an error and the script may write it, replaces them with a
 * warning and returns true. Where the script chose the path, code that the scan cannot read may
 * make the file too.
 */
bool pg_credential_excuse_staging(struct pg_check *check, const char *path, bool is_scripts_choice,
                                  pg_findings *findings);

#endif
