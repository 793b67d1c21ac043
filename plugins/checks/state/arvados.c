/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/state/arvados.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "checks/state/arvados_protocol.h"
#include "checks/state/state_record.h"
#include "os/worker.h"

#define NO_CONTAINER "zzzzz-dz642-000000000000000"

/* ["uuid","state","lock_count"]: the whole record would carry the container's environment. */
#define SELECT "%5B%22uuid%22%2C%22state%22%2C%22lock_count%22%5D"

static const struct refusal {
    long long first, last;
    const char *meaning, *remedy;
} refusals[] = {
    {300, 399, "it redirects, and no redirect is followed",
     "Set StateSource= to the controller's own URL."},
    {401, 401, "it does not accept the credential", "Put a valid token in StateTokenFile=."},
    {403, 403, "the credential's scopes do not allow the request",
     "Give the token the scope \"GET /arvados/v1/containers/\"."},
    {404, 404, "there is no such container, or the credential's user cannot see it",
     "Check StateSource= and StateKey=, and that the token is an administrator's."},
    {429, 429, "it is overloaded", NULL},
    {500, 599, "it is overloaded or failing", NULL},
    {0, 999, "that is not a record", NULL},
};

static const struct refusal *refusal_for(long long status)
{
    const struct refusal *refusal = refusals;
    while (refusal < &refusals[PG_COUNT(refusals) - 1] &&
           (status < refusal->first || status > refusal->last))
        refusal++;
    return refusal;
}

/* Nothing else gets into a URL. */
static bool is_container_uuid(const char *text)
{
    static const char digits[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    const char *serial = strspn(text, digits) == 5 ? pg_after(text + 5, "-dz642-") : NULL;
    return serial && strspn(serial, digits) == 15 && !serial[15];
}

struct query {
    const struct pg_profile *profile;
    const char *source, *uuid;
    pg_deadline deadline;
};

static pg_pairs make_question(struct pg_pool *pool, const struct query *query)
{
    pg_pairs question = {0};
    pg_pairs_add(pool, &question, PG_ARVADOS_URL,
                 pg_format(pool, "%s%sarvados/v1/containers/%s?select=%s", query->source,
                           pg_ends_with(query->source, "/") ? "" : "/", query->uuid, SELECT));
    pg_pairs_add(pool, &question, PG_ARVADOS_TOKEN_FILE, query->profile->state_token_file);
    pg_pairs_add(pool, &question, PG_ARVADOS_CA_FILE, query->profile->state_ca_file);
    /* The rest is for the answer to come back, and for the claim. */
    pg_pairs_add_number(pool, &question, PG_ARVADOS_TIMEOUT_MS,
                        pg_deadline_left_ms(query->deadline) * 4 / 5);
    return question;
}

static bool ask_worker(struct pg_pool *pool, const struct query *query, pg_pairs *answer,
                       struct pg_error *error)
{
    struct pg_worker worker = {0};
    if (!pg_worker_spawn(pool, &worker, PG_ARVADOS_PROGRAM, error))
        return error->number == ENOENT &&
               pg_fail(pool, error, "there is no %s: pilotguard was built without libcurl",
                       pg_worker_path(pool, PG_ARVADOS_PROGRAM));
    bool answered = pg_channel_ask(pool, worker.channel, make_question(pool, query), answer,
                                   query->deadline, error);
    pg_worker_stop(&worker);
    if (!answered)
        return false;
    const char *failure = pg_pairs_get(*answer, PG_ARVADOS_ERROR);
    return !failure || pg_fail(pool, error, "%s", failure);
}

/* Returns the HTTP status, or 0 if there is none. For any but 200 the error is set. */
static long long fetch(struct pg_pool *pool, const struct query *query, const char **body,
                       struct pg_error *error)
{
    pg_pairs answer = {0};
    if (!ask_worker(pool, query, &answer, error)) {
        pg_fail(pool, error, "cannot ask %s: %s", query->source, error->message);
        return 0;
    }
    long long status = pg_pairs_get_number(answer, PG_ARVADOS_HTTP_STATUS, 0);
    long long attempts = pg_pairs_get_number(answer, PG_ARVADOS_ATTEMPTS, 1);
    *body = pg_pairs_get(answer, PG_ARVADOS_BODY);
    pg_fail(pool, error, "%s answers HTTP %lld for %s%s: %s", query->source, status, query->uuid,
            attempts > 1 ? pg_format(pool, " after %lld attempts", attempts) : "",
            refusal_for(status)->meaning);
    return status;
}

static bool is_record_of(const char *body, const char *uuid)
{
    json_t *state_record = json_loads(body, 0, NULL);
    const json_t *named = json_object_get(state_record, "uuid");
    bool same =
        json_is_object(state_record) && (!named || pg_equal(json_string_value(named), uuid));
    json_decref(state_record);
    return same;
}

bool pg_arvados_credential_is_open_to(const struct pg_profile *profile, const struct pg_user *user)
{
    struct stat status;
    if (!profile->state_token_file || stat(profile->state_token_file, &status) < 0 ||
        !(status.st_mode & S_IRGRP) || user->uid == 0 || user->uid == status.st_uid)
        return false;
    PG_EACH (group, user->groups)
        if (*group == status.st_gid)
            return true;
    return user->gid == status.st_gid;
}

void pg_check_arvados(struct pg_check *check)
{
    struct pg_pool *pool = check->pool;
    const struct pg_launch *launch = check->launch;
    const struct query query = {launch->profile, launch->state_source, launch->state_key,
                                launch->deadline};
    if (!is_container_uuid(query.uuid)) {
        pg_add_finding(pool, &check->findings, PG_STATE_UNKNOWN, "\"%s\" is not a container's UUID",
                       query.uuid)
            ->remedy = "Name the job after its container, or set StateKey=.";
        return;
    }

    const char *body = NULL;
    struct pg_error error;
    pg_check_awaits(check, "%s", query.source);
    if (pg_arvados_credential_is_open_to(launch->profile, &launch->user)) {
        pg_add_finding(pool, &check->findings, PG_STATE_UNKNOWN,
                       "%s is open to a group of the job's user, so a job could read it",
                       launch->profile->state_token_file)
            ->remedy = "Give it mode 0600, or the pod an fsGroup that no user of the cluster has.";
        return;
    }
    long long status = fetch(pool, &query, &body, &error);
    if (status != 200) {
        struct pg_finding *finding =
            pg_add_finding(pool, &check->findings, PG_STATE_UNKNOWN, "%s", error.message);
        if (refusal_for(status)->remedy)
            finding->remedy = refusal_for(status)->remedy;
    } else if (!is_record_of(body, query.uuid)) {
        pg_add_finding(pool, &check->findings, PG_STATE_UNKNOWN,
                       "the reply from %s is not the JSON record of %s", query.source, query.uuid);
    } else {
        pg_state_judge(check, pg_format(pool, "container %s", query.uuid), body);
    }
}

bool pg_arvados_probe(struct pg_pool *pool, const struct pg_profile *profile, pg_deadline deadline,
                      struct pg_error *error)
{
    const struct query query = {profile, profile->state_source, NO_CONTAINER, deadline};
    const char *body;
    return fetch(pool, &query, &body, error) == 404;
}
