/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/launch_client.h"

#include <poll.h>

#include "base/text.h"
#include "core/tag.h"
#include "launch/node/worker_protocol.h"
#include "launch/protocol.h"
#include "os/random.h"
#include "slurm/daemon.h"

/* The worker keeps the deadline itself, and gets this long after it to say what it found. */
#define GRACE_MS 500
/* All that a dead mount or a stuck name service may cost a step that is no pilot's. */
#define FIRST_WAIT_MS PG_SECOND
#define REMEMBER_TIMEOUT_MS (2 * PG_SECOND)

static bool begin(struct pg_launch_client *client, const struct pg_step *step, pg_pairs opening)
{
    struct pg_pool *pool = client->pool;
    pg_pairs_add(pool, &opening, PG_SAY_CONFIG, step->config_path);
    pg_pairs_add_number(pool, &opening, PG_SAY_SLURM_USER, step->slurm_user);
    pg_pairs_add_number(pool, &opening, PG_SAY_IS_PLACED, step->is_placed);
    return pg_worker_spawn(pool, &client->worker, PG_LAUNCH_PROGRAM, &client->error) &&
           pg_channel_send(pool, client->worker.channel, opening, client->deadline, &client->error);
}

/* Returns false if the worker says that the step is no pilot's. */
static bool receive_hello(struct pg_launch_client *client)
{
    pg_pairs hello;
    if (!pg_channel_receive(client->pool, client->worker.channel, &hello, client->deadline,
                            &client->error)) {
        pg_worker_stop(&client->worker);
        return true;
    }
    client->has_hello = true;
    client->file_is_absent = pg_pairs_get_number(hello, PG_SAY_FILE_IS_ABSENT, 0);
    client->seems_pilot = pg_pairs_get_number(hello, PG_SAY_SEEMS_PILOT, 0);
    client->may_need_state = pg_pairs_get_number(hello, PG_SAY_MAY_NEED_STATE, 0);
    client->timeout = pg_pairs_get_number(hello, PG_SAY_TIMEOUT, client->timeout);
    client->deadline = pg_deadline_in(client->timeout);
    return !pg_pairs_get(hello, PG_SAY_NO_PILOT);
}

static pg_pairs describe_for_guess(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_job as_submitted = step->job;
    as_submitted.environment = (pg_strings){0};
    pg_pairs opening = {0};
    pg_pairs_add(pool, &opening, PG_SAY_GUESS, "");
    pg_pairs_add_number(pool, &opening, PG_SAY_IS_ALONE, step->is_first && step->node_count == 1);
    /* One request for a step, or one for each node of a job, is no more than Slurm's own. */
    pg_pairs_add_number(pool, &opening, PG_SAY_MAY_READ_JOB,
                        step->is_first || step->node_count == 1);
    pg_job_encode(pool, &opening, &as_submitted);
    PG_EACH (group, step->groups)
        pg_pairs_add_number(pool, &opening, PG_SAY_GROUP, *group);
    return opening;
}

bool pg_launch_client_open(struct pg_pool *pool, struct pg_launch_client *client,
                           const struct pg_step *step, bool guess)
{
    *client = (struct pg_launch_client){pool, .timeout = PG_DEFAULT_LAUNCH_TIMEOUT_MS,
                                        .deadline = pg_deadline_in(PG_DEFAULT_LAUNCH_TIMEOUT_MS)};
    if (!begin(client, step, guess ? describe_for_guess(pool, step) : (pg_pairs){0})) {
        pg_worker_stop(&client->worker);
        return true;
    }
    return !pg_deadline_poll(pg_deadline_in(FIRST_WAIT_MS), client->worker.channel, POLLIN) ||
           receive_hello(client);
}

void pg_launch_client_await_config(struct pg_launch_client *client, const struct pg_step *step)
{
    /* A late guess that this is no pilot is wrong, as it has a tag, and has ended the worker. */
    while (client->worker.running && !client->has_hello && !receive_hello(client)) {
        pg_launch_client_close(client);
        pg_launch_client_open(client->pool, client, step, false);
    }
}

void pg_launch_client_use_carried_timeout(struct pg_launch_client *client, pg_pairs carried)
{
    const char *text = pg_pairs_get(carried, PG_CARRIED_TIMEOUT);
    pg_millis timeout;
    if (!client->file_is_absent || !text || !pg_parse_duration(text, &timeout) ||
        timeout > PG_LONGEST_LAUNCH_TIMEOUT_MS)
        return;
    client->timeout = timeout;
    client->deadline = pg_deadline_in(timeout);
}

pg_deadline pg_launch_client_rpc_deadline(const struct pg_launch_client *client)
{
    return pg_deadline_in(client->timeout / 4);
}

static void tell_if_queued(struct pg_launch_client *client, struct pg_rpc *rpc, uint32_t job_id,
                           const char *submission)
{
    /* The check that asks must still have time to hear the answer. */
    pg_deadline deadline = pg_deadline_in(pg_deadline_left_ms(client->deadline) * 7 / 8);
    pg_pairs record = {0};
    unsigned failures = 0;
    while (!client->controller_silent && !pg_rpc_load(rpc, job_id, deadline, &record))
        client->controller_silent =
            !pg_deadline_pause(deadline, pg_launch_retry_pause(failures++, pg_random()));

    struct pg_tag tag;
    pg_tag_read(client->pool, pg_pairs_get(record, "admin_comment"), &tag);
    if (submission && tag.submission && !pg_equal(submission, tag.submission))
        record = (pg_pairs){0};
    pg_pairs answer = {0};
    struct pg_error ignored;
    pg_pairs_add_number(client->pool, &answer, PG_SAY_IS_QUEUED,
                        client->controller_silent
                            ? PG_QUEUED_UNKNOWN
                            : pg_pairs_get_number(record, PG_JOB_IS_QUEUED, PG_QUEUED_NO));
    pg_channel_send(client->pool, client->worker.channel, answer, client->deadline, &ignored);
}

/* `rpc` is NULL where no launch is judged. */
static bool serve(struct pg_launch_client *client, struct pg_rpc *rpc, pg_deadline end,
                  pg_pairs *message)
{
    while (pg_channel_receive(client->pool, client->worker.channel, message, end, &client->error)) {
        const char *line = pg_pairs_get(*message, PG_SAY_LOG);
        uint32_t job_id = (uint32_t)pg_pairs_get_number(*message, PG_SAY_IS_QUEUED, 0);
        if (pg_pairs_get(*message, PG_SAY_VERDICT))
            return true;
        if (line)
            pg_daemon_log(PG_LOG_INFO, line); /* an error would go to the job's stderr too */
        else if (job_id && rpc)
            tell_if_queued(client, rpc, job_id, pg_pairs_get(*message, PG_SAY_SUBMISSION));
        else
            client->terms = *message;
    }
    return false;
}

bool pg_launch_client_consult(struct pg_launch_client *client, struct pg_rpc *rpc, pg_pairs launch,
                              pg_pairs *verdict)
{
    pg_millis left = pg_deadline_left_ms(client->deadline);
    pg_deadline end = pg_deadline_in(left + GRACE_MS);
    pg_pairs_add_number(client->pool, &launch, PG_SAY_TIME_LEFT, left);
    return client->worker.running &&
           pg_channel_send(client->pool, client->worker.channel, launch, end, &client->error) &&
           serve(client, rpc, end, verdict);
}

long long pg_launch_client_term(const struct pg_launch_client *client, const char *key)
{
    return pg_pairs_get_number(client->terms, key, 0);
}

void pg_launch_client_close(struct pg_launch_client *client)
{
    pg_worker_stop(&client->worker);
}

void pg_launch_client_remember(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_launch_client client = {pool, .deadline = pg_deadline_in(REMEMBER_TIMEOUT_MS)};
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, PG_SAY_REMEMBER, "");
    if (begin(&client, step, message))
        serve(&client, NULL, client.deadline, &message);
    else
        pg_daemon_log(PG_LOG_ERROR, client.error.message);
    pg_launch_client_close(&client);
}
