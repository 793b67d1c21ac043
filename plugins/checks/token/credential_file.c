/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/credential_file.h"

#include <errno.h>

#include "base/text.h"
#include "checks/path_lookup.h"

#define MOST_BYTES PG_MIB

bool pg_credential_read(struct pg_check *check, const struct pg_credential_key *key,
                        const char *path, struct pg_file *file)
{
    struct pg_pool *pool = check->pool;
    const char *remedy =
        pg_format(pool, "Write it where the nodes look, or correct %s=.", key->name);
    int number = pg_path_stat(check, path, &file->status);
    struct pg_error error;
    if (number == ENOENT) {
        pg_path_report_missing(check, key->missing, path, remedy);
        return false;
    }
    if (pg_file_read(pool, path, MOST_BYTES, file, &error))
        return true;
    struct pg_finding *finding = pg_add_finding(pool, &check->findings, key->unreadable,
                                                "%s, on %s", error.message, check->launch->node);
    finding->remedy = pg_reasons[PG_TOKEN_UNREADABLE].remedy;
    pg_path_blame_mount(check, finding, path, number);
    return false;
}
