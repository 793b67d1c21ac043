/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "one start per lock" needs: each state source, its credential, and ClaimDir. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/claim/claim_dir.h"
#include "checks/state/state.h"
#include "cli/check/audit.h"

static void inspect_claim_dir(struct pg_audit *audit, const void *subject)
{
    const struct pg_config *config = subject;
    struct pg_error error;
    if (audit->init && !pg_claim_dir_init(audit->pool, config, &error)) {
        pg_audit_find(audit, PG_FAULT_CLAIM_DIR_UNUSABLE, "%s", error.message)->severity = PG_ERROR;
        return;
    }
    const char *id = pg_claim_dir_inspect(audit->pool, config, &error);
    if (id)
        pg_audit_note(audit, "claim_dir_id", id);
    else if (error.number == EACCES && geteuid() != 0)
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED, "ClaimDir was not checked: %s", error.message);
    else
        pg_audit_find(audit, PG_FAULT_CLAIM_DIR_UNUSABLE, "%s", error.message);
}

static bool credential_is_usable(struct pg_audit *audit, const struct pg_profile *profile)
{
    const char *path = profile->state_token_file;
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mode & (S_IRWXG | S_IRWXO))
        pg_audit_find(audit, PG_FAULT_CREDENTIAL_EXPOSED,
                      "%s: StateTokenFile %s has mode %04o, so a job could read it", profile->place,
                      path, status.st_mode & ALLPERMS);
    else if (access(path, R_OK) < 0 && errno == EACCES && geteuid() != 0)
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED, "%s was not asked, since only root can read %s",
                      profile->state_source, path);
    else
        return true;
    return false;
}

static void probe(struct pg_audit *audit, const void *subject)
{
    const struct pg_profile *profile = subject;
    struct pg_error error;
    if (profile->state == PG_STATE_ARVADOS && !credential_is_usable(audit, profile))
        return;
    if (!pg_state_probe(audit->pool, profile, pg_audit_deadline(audit), &error))
        pg_audit_find(audit, PG_FAULT_STATE_UNREACHABLE, "%s: profile \"%s\": %s", profile->place,
                      profile->name, error.message);
}

/* Profiles often share a source, and a dead one costs a whole deadline. */
static void probe_once(struct pg_audit *audit, const struct pg_profile *profile, pg_strings *asked)
{
    const char *token = profile->state_token_file;
    const char *authority = profile->state_ca_file;
    const char *question =
        pg_format(audit->pool, "%u %s %s %s", profile->state, profile->state_source,
                  token ? token : "", authority ? authority : "");
    if (pg_strings_have(*asked, question))
        return;
    PG_PUSH(audit->pool, asked, question);
    pg_audit_in_worker(audit, pg_format(audit->pool, "StateSource %s", profile->state_source),
                       probe, profile);
}

void pg_audit_state(struct pg_audit *audit)
{
    const struct pg_config *config = audit->config;
    pg_strings asked = {0};
    PG_EACH (profile, config->profiles) {
        if (profile->state == PG_STATE_NONE || profile->mode == PG_MODE_OFF)
            continue;
        if (!config->claim_dir)
            pg_audit_find(audit, PG_FAULT_CLAIM_DIR_UNSET,
                          "%s: profile \"%s\" has State= but there is no ClaimDir, so slurmctld "
                          "decides its locks, and none can be taken while that is down",
                          profile->place, profile->name);
        probe_once(audit, profile, &asked);
    }
    if (config->claim_dir) {
        pg_audit_note(audit, "claim_dir", config->claim_dir);
        pg_audit_in_worker(audit, pg_format(audit->pool, "ClaimDir %s", config->claim_dir),
                           inspect_claim_dir, config);
    }
}
