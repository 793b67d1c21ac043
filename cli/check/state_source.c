/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Could a launch read each state source, and is its credential safe? */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/state/arvados.h"
#include "checks/state/state.h"
#include "cli/check/audit.h"
#include "os/accounts.h"
#include "os/file.h"

/* The first of the profile's users who could read the credential; or NULL. */
static const char *reader_among_users(struct pg_pool *pool, const struct pg_profile *profile)
{
    struct pg_user user;
    PG_EACH (name, profile->match_user)
        if (pg_user_find(pool, *name, &user, &(struct pg_error){0}) &&
            pg_arvados_credential_is_open_to(profile, &user))
            return *name;
    return NULL;
}

static bool credential_is_usable(struct pg_audit *audit, const struct pg_profile *profile)
{
    const char *path = profile->state_token_file;
    struct stat status;
    const char *reader = reader_among_users(audit->pool, profile);
    if (stat(path, &status) == 0 && !pg_file_is_private(audit->pool, path, &status))
        pg_audit_find(audit, PG_FAULT_CREDENTIAL_EXPOSED,
                      "%s: StateTokenFile %s has mode %04o, so a job could read it", profile->place,
                      path, status.st_mode & ALLPERMS);
    else if (reader)
        pg_audit_find(audit, PG_FAULT_CREDENTIAL_EXPOSED,
                      "%s: StateTokenFile %s is open to a group of the user %s", profile->place,
                      path, reader)
            ->remedy =
            "Give the pod an fsGroup that no user of the cluster has, and replace the token.";
    else if (access(path, R_OK) < 0 && errno == EACCES && geteuid() != 0)
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED, "%s was not asked, since only root can read %s",
                      profile->state_source, path);
    else
        return true;
    return false;
}

struct question {
    const struct pg_profile *profile;
    const char *user; /* whose job would read the source; NULL for the daemon itself */
};

static void probe(struct pg_audit *audit, const void *subject)
{
    const struct question *question = subject;
    const struct pg_profile *profile = question->profile;
    struct pg_error error;
    if (profile->state == PG_STATE_ARVADOS && !credential_is_usable(audit, profile))
        return;
    /* A relative source is judged by the current folder, which may be closed to that user. */
    bool is_user = question->user && chdir("/") == 0 && pg_audit_become(audit, question->user);
    if (pg_state_probe(audit->pool, profile, pg_audit_deadline(audit), &error))
        return;
    if (!question->user || error.number != EACCES)
        pg_audit_find(audit, PG_FAULT_STATE_UNREACHABLE, "%s: profile \"%s\": %s", profile->place,
                      profile->name, error.message);
    else if (is_user)
        pg_audit_find(audit, PG_FAULT_STATE_UNREACHABLE, "%s: profile \"%s\": user %s %s",
                      profile->place, profile->name, question->user, error.message)
            ->remedy =
            "The source is read as the job's user: open it to all whom MatchUser= names.";
    else
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED, "StateSource %s was not tried as %s",
                      profile->state_source, question->user);
}

/* Profiles often share a source, and a dead one costs a whole deadline: a fault ends the asking. */
static void probe_once(struct pg_audit *audit, struct question question, pg_strings *asked)
{
    struct pg_pool *pool = audit->pool;
    const struct pg_profile *profile = question.profile;
    const char *token = profile->state_token_file;
    const char *authority = profile->state_ca_file;
    const char *source = pg_format(pool, "%u %s %s %s", profile->state, profile->state_source,
                                   token ? token : "", authority ? authority : "");
    const char *as_user = pg_format(pool, "%s %s", source, question.user ? question.user : "");
    if (pg_strings_have(*asked, source) || pg_strings_have(*asked, as_user))
        return;
    size_t before = audit->findings.count;
    pg_audit_in_worker(audit, pg_format(pool, "StateSource %s", profile->state_source), probe,
                       &question);
    PG_PUSH(pool, asked, audit->findings.count > before ? source : as_user);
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
        if (profile->state == PG_STATE_ARVADOS)
            probe_once(audit, (struct question){profile, NULL}, &asked);
        else
            PG_EACH (user, profile->match_user)
                probe_once(audit, (struct question){profile, *user}, &asked);
    }
}
