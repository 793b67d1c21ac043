/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/session.h"

#include "checks/runner.h"
#include "slurm/daemon.h"
#include "spank/protocol.h"

/* The worker keeps the deadline itself, and gets this long after it to say what it found. */
#define GRACE 500
#define REMEMBER_TIMEOUT (2 * PG_SECOND)

static bool begin(struct pg_session *session, const struct pg_step *step, pg_pairs opening)
{
    struct pg_pool *pool = session->pool;
    pg_pairs_add(pool, &opening, PG_SAY_CONFIG, step->config_path);
    pg_pairs_add_number(pool, &opening, PG_SAY_SLURM_USER, step->trust.slurm_user);
    return pg_worker_spawn(pool, &session->worker, PG_LAUNCH_PROGRAM, &session->error) &&
           pg_channel_send(pool, session->worker.channel, opening, session->deadline,
                           &session->error);
}

struct pg_session pg_session_open(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_session session = {pool, .rpc = {.pool = pool}, .timeout = PG_DEFAULT_LAUNCH_TIMEOUT,
                                 .deadline = pg_deadline_in(PG_DEFAULT_LAUNCH_TIMEOUT)};
    pg_rpc_ask_early(&session.rpc, step->job.job_id);
    pg_pairs hello;
    if (begin(&session, step, (pg_pairs){0}) &&
        pg_channel_receive(pool, session.worker.channel, &hello, session.deadline,
                           &session.error)) {
        session.timeout = pg_pairs_get_number(hello, PG_SAY_TIMEOUT, session.timeout);
        session.deadline = pg_deadline_in(session.timeout);
    } else {
        pg_worker_stop(&session.worker);
    }
    return session;
}

pg_deadline pg_session_rpc_deadline(const struct pg_session *session)
{
    return pg_deadline_in(session->timeout / 4);
}

static void tell_if_queued(struct pg_session *session, uint32_t job_id)
{
    struct pg_pool *pool = session->pool;
    pg_deadline deadline = pg_deadline_sooner(pg_session_rpc_deadline(session), session->deadline);
    pg_pairs record;
    pg_pairs answer = {0};
    struct pg_error error;
    pg_pairs_add_number(pool, &answer, PG_ASK_IS_QUEUED,
                        !pg_rpc_load(&session->rpc, job_id, deadline, &record, &error) ||
                            pg_pairs_get_number(record, PG_JOB_IS_QUEUED, 0));
    pg_channel_send(pool, session->worker.channel, answer, session->deadline, &error);
}

static bool serve(struct pg_session *session, pg_deadline end, pg_pairs *message)
{
    while (
        pg_channel_receive(session->pool, session->worker.channel, message, end, &session->error)) {
        const char *line = pg_pairs_get(*message, PG_SAY_LOG);
        uint32_t job_id = (uint32_t)pg_pairs_get_number(*message, PG_ASK_IS_QUEUED, 0);
        if (pg_pairs_get(*message, PG_SAY_VERDICT))
            return true;
        if (line)
            pg_daemon_log(PG_LOG_INFO, line); /* an error would go to the job's stderr too */
        else if (job_id)
            tell_if_queued(session, job_id);
        else
            session->terms = *message;
    }
    return false;
}

bool pg_session_consult(struct pg_session *session, pg_pairs launch, pg_pairs *verdict)
{
    pg_millis left = pg_deadline_left(session->deadline);
    pg_deadline end = pg_deadline_in(left + GRACE);
    pg_pairs_add_number(session->pool, &launch, PG_SAY_TIME_LEFT, left);
    return session->worker.running &&
           pg_channel_send(session->pool, session->worker.channel, launch, end, &session->error) &&
           serve(session, end, verdict);
}

void pg_session_close(struct pg_session *session)
{
    pg_rpc_close(&session->rpc);
    pg_worker_stop(&session->worker);
}

void pg_session_remember(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_session session = {pool, .deadline = pg_deadline_in(REMEMBER_TIMEOUT)};
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, PG_SAY_REMEMBER, "");
    if (begin(&session, step, message))
        serve(&session, session.deadline, &message);
    else
        pg_daemon_log(PG_LOG_ERROR, session.error.message);
    pg_session_close(&session);
}
