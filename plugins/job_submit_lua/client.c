/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit_lua/client.h"

#include <errno.h>
#include <slurm/slurm_version.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job_submit_lua/copy_note.h"

#define START_TIME_MS (10 * PG_SECOND)
#define LEAST_LOAD_TIME_MS (5 * PG_SECOND)
#define LAST_WORDS_MS 12
#define DISMISSAL_MS PG_SECOND

const char *const pg_job_submit_lua_fault_names[] = {
    [PG_JOB_SUBMIT_LUA_NO_FAULT] = "none",
    [PG_JOB_SUBMIT_LUA_TIMEOUT] = "timeout",
    [PG_JOB_SUBMIT_LUA_OUT_OF_MEMORY] = "memory",
    [PG_JOB_SUBMIT_LUA_EXIT] = "exit",
    [PG_JOB_SUBMIT_LUA_CRASH] = "crash",
    [PG_JOB_SUBMIT_LUA_BROKEN] = "broken",
    [PG_JOB_SUBMIT_LUA_UNSUPPORTED] = "unsupported",
    [PG_JOB_SUBMIT_LUA_ABSENT] = "absent",
    [PG_JOB_SUBMIT_LUA_ERROR] = "lua-error",
};

struct exchange {
    struct pg_pool *pool;
    struct pg_job_submit_lua_client *client;
    const struct pg_job_submit_lua_listener *listener;
    const char *subject; /* what a fault is blamed on if it has no place */
    pg_millis timeout;
};

/* Passes on the log lines and files of the message that it receives. */
static bool receive(const struct exchange *exchange, pg_pairs *message, pg_deadline deadline,
                    struct pg_error *error)
{
    const struct pg_job_submit_lua_listener *listener = exchange->listener;
    struct pg_job_submit_lua_client *client = exchange->client;
    pg_pool_clear(&client->pool);
    if (!pg_channel_receive(&client->pool, client->worker.channel, message, deadline, error))
        return false;
    PG_EACH (pair, *message)
        if (listener->log && pg_equal(pair->key, PG_JOB_SUBMIT_LUA_LOG) && !pg_empty(pair->value))
            listener->log(*pair->value - '0', pair->value + 1);
    if (listener->files && pg_pairs_get(*message, PG_JOB_SUBMIT_LUA_FILE))
        listener->files(listener->context, *message);
    return true;
}

static struct pg_job_submit_lua_reply fail(const struct exchange *exchange,
                                           enum pg_job_submit_lua_fault fault, const char *place,
                                           const char *text)
{
    struct pg_pool *pool = exchange->pool;
    if (fault == PG_JOB_SUBMIT_LUA_TIMEOUT)
        text = pg_format(pool, "took longer than %s", pg_format_duration(pool, exchange->timeout));
    if (fault != PG_JOB_SUBMIT_LUA_BROKEN && fault != PG_JOB_SUBMIT_LUA_UNSUPPORTED)
        text = pg_format(pool, "%s: %s", place ? place : exchange->subject, text);
    return (struct pg_job_submit_lua_reply){
        fault, pg_printable(pool, pg_format(pool, "%.1000s", text)), {0}};
}

static struct pg_job_submit_lua_reply read_fault(const struct exchange *exchange, pg_pairs message)
{
    enum pg_job_submit_lua_fault fault = PG_JOB_SUBMIT_LUA_CRASH;
    for (enum pg_job_submit_lua_fault each = PG_JOB_SUBMIT_LUA_TIMEOUT;
         each < PG_JOB_SUBMIT_LUA_FAULT_COUNT; each++)
        if (pg_equal(pg_pairs_get(message, PG_JOB_SUBMIT_LUA_FAULT),
                     pg_job_submit_lua_fault_names[each]))
            fault = each;
    const char *text = pg_pairs_get(message, PG_JOB_SUBMIT_LUA_TEXT);
    return fail(exchange, fault, pg_pairs_get(message, PG_JOB_SUBMIT_LUA_PLACE),
                text ? text : "failed");
}

static struct pg_job_submit_lua_reply time_out(const struct exchange *exchange)
{
    pg_deadline deadline = pg_deadline_in(LAST_WORDS_MS);
    pg_pairs message;
    struct pg_error ignored;
    kill(exchange->client->worker.pid, PG_JOB_SUBMIT_LUA_TIME_IS_UP);
    while (pg_deadline_left_ms(deadline) && receive(exchange, &message, deadline, &ignored))
        if (pg_pairs_get(message, PG_JOB_SUBMIT_LUA_FAULT))
            return read_fault(exchange, message);
    return fail(exchange, PG_JOB_SUBMIT_LUA_TIMEOUT, NULL, NULL);
}

static struct pg_job_submit_lua_reply lose(const struct exchange *exchange,
                                           const struct pg_error *error)
{
    if (error->number == ETIMEDOUT)
        return time_out(exchange);
    if (error->number == EMSGSIZE)
        return fail(exchange, PG_JOB_SUBMIT_LUA_OUT_OF_MEMORY, NULL,
                    "the job is larger than 64 MiB");
    return fail(exchange, PG_JOB_SUBMIT_LUA_CRASH, NULL,
                pg_format(exchange->pool, "its worker failed: %s", error->message));
}

static bool answer(const struct exchange *exchange, pg_pairs question, pg_deadline deadline,
                   struct pg_error *error)
{
    const struct pg_job_submit_lua_listener *listener = exchange->listener;
    struct pg_job_submit_lua_client *client = exchange->client;
    pg_pairs pairs = {0};
    if (listener->answer)
        listener->answer(&client->pool, listener->context, question, &pairs, deadline);
    /* An answer that the deadline has cut short must not be acted on. */
    *error = (struct pg_error){.number = ETIMEDOUT};
    return pg_deadline_left_ms(deadline) &&
           pg_channel_send(&client->pool, client->worker.channel, pairs, deadline, error);
}

static struct pg_job_submit_lua_reply converse(const struct exchange *exchange, pg_pairs order)
{
    struct pg_job_submit_lua_client *client = exchange->client;
    pg_deadline deadline = exchange->listener->deadline ? exchange->listener->deadline
                                                        : pg_deadline_in(exchange->timeout);
    struct pg_error error;
    pg_pairs message;
    client->pool.escape = exchange->pool->escape;
    if (!pg_channel_send(exchange->pool, client->worker.channel, order, deadline, &error))
        return error.number == EPIPE
                   ? fail(exchange, PG_JOB_SUBMIT_LUA_ABSENT, NULL, "its worker had ended")
                   : lose(exchange, &error);
    while (receive(exchange, &message, deadline, &error)) {
        if (pg_pairs_get(message, PG_JOB_SUBMIT_LUA_DONE))
            return (struct pg_job_submit_lua_reply){.pairs = message};
        if (pg_pairs_get(message, PG_JOB_SUBMIT_LUA_FAULT))
            return read_fault(exchange, message);
        /* A worker that never stops talking would never make the channel wait. */
        if (!pg_deadline_left_ms(deadline))
            return time_out(exchange);
        if (pg_pairs_get(message, PG_JOB_SUBMIT_LUA_ASK) &&
            !answer(exchange, message, deadline, &error))
            break;
    }
    return lose(exchange, &error);
}

pg_pairs pg_job_submit_lua_client_order(struct pg_pool *pool, const char *order)
{
    pg_pairs pairs = {0};
    pg_pairs_add(pool, &pairs, PG_JOB_SUBMIT_LUA_ORDER, order);
    return pairs;
}

pg_pairs pg_job_submit_lua_client_load_order(struct pg_pool *pool,
                                             const struct pg_job_submit_lua_settings *settings)
{
    pg_pairs order = pg_job_submit_lua_client_order(pool, PG_JOB_SUBMIT_LUA_LOAD);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_SCRIPT, settings->script);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_MEMORY, (long long)settings->memory);
    return order;
}

struct pg_job_submit_lua_reply
pg_job_submit_lua_client_start(struct pg_pool *pool, struct pg_job_submit_lua_client *client,
                               const struct pg_job_submit_lua_slurm *slurm)
{
    struct pg_error error;
    if (!pg_worker_spawn_with_environment(pool, &client->worker, PG_JOB_SUBMIT_LUA_WORKER,
                                          &error)) {
        bool passes = error.number != ENOENT && error.number != EACCES && error.number != ENOEXEC;
        return (struct pg_job_submit_lua_reply){
            passes ? PG_JOB_SUBMIT_LUA_ABSENT : PG_JOB_SUBMIT_LUA_UNSUPPORTED, error.message, {0}};
    }
    client->worker.spares_group = true;
    pg_pairs order = pg_job_submit_lua_client_order(pool, PG_JOB_SUBMIT_LUA_START);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_RELEASE, slurm->release);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_LIBRARY, slurm->library);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_PLUGIN_DIR, slurm->plugin_dir);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_CLUSTER, slurm->cluster);
    if (slurm->is_offline)
        pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_OFFLINE, "");

    struct exchange exchange = {pool, client, &(struct pg_job_submit_lua_listener){0},
                                pg_format(pool, "the test of %s", slurm->library), START_TIME_MS};
    struct pg_job_submit_lua_reply reply = converse(&exchange, order);
    if (!reply.fault && !pg_job_submit_lua_layout_read(reply.pairs, &client->layout))
        reply =
            fail(&exchange, PG_JOB_SUBMIT_LUA_CRASH, NULL, "its records have an unknown layout");
    if (reply.fault)
        reply.fault = reply.fault == PG_JOB_SUBMIT_LUA_TIMEOUT ? PG_JOB_SUBMIT_LUA_ABSENT
                                                               : PG_JOB_SUBMIT_LUA_UNSUPPORTED;
    return reply;
}

struct pg_job_submit_lua_reply
pg_job_submit_lua_client_ask(struct pg_pool *pool, struct pg_job_submit_lua_client *client,
                             pg_pairs order, const struct pg_job_submit_lua_settings *settings,
                             const struct pg_job_submit_lua_listener *listener)
{
    struct exchange exchange = {pool, client, listener, settings->script, settings->timeout};
    const char *name = order.items[0].value;
    bool is_call = pg_equal(name, PG_JOB_SUBMIT_LUA_SUBMIT) ||
                   pg_equal(name, PG_JOB_SUBMIT_LUA_MODIFY) ||
                   pg_equal(name, PG_JOB_SUBMIT_LUA_TEST);
    if (!is_call && exchange.timeout < LEAST_LOAD_TIME_MS)
        exchange.timeout = LEAST_LOAD_TIME_MS;
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_LOG_LEVEL, listener->log_level);
    return converse(&exchange, order);
}

bool pg_job_submit_lua_client_copy(struct pg_job_submit_lua_client *client,
                                   struct pg_job_submit_lua_client *copy, bool *lost_connections,
                                   pg_deadline deadline)
{
    struct pg_pool_start start;
    struct pg_pool pool = PG_POOL_IN(&start);
    struct pg_error ignored;
    struct pg_job_submit_lua_copy_note note = {0};
    int channel = client->worker.channel;
    if (!pg_channel_send(&pool, channel,
                         pg_job_submit_lua_client_order(&pool, PG_JOB_SUBMIT_LUA_COPY), deadline,
                         &ignored) ||
        !pg_job_submit_lua_copy_note_receive(channel, &note, deadline)) {
        shutdown(channel, SHUT_RDWR);
        client->late_copy_group = client->worker.pid;
    }
    if (note.pid)
        setpgid(note.pid, note.pid);
    pg_pool_clear(&pool);
    *copy = (struct pg_job_submit_lua_client){
        {note.pid, note.channel, .running = note.pid, .spares_group = true},
        .layout = client->layout};
    *lost_connections = note.lost_connections;
    return note.pid;
}

void pg_job_submit_lua_client_end(struct pg_job_submit_lua_client *client)
{
    if (client->worker.running) {
        shutdown(client->worker.channel, SHUT_RDWR);
        pg_worker_reap(&client->worker, pg_deadline_in(DISMISSAL_MS));
    }
    pg_worker_stop_patiently(&client->worker);
    /* Such a copy ends by itself, since nobody has its channel. */
    pg_deadline deadline = pg_deadline_in(DISMISSAL_MS);
    while (client->late_copy_group && waitpid(-client->late_copy_group, NULL, WNOHANG) == 0 &&
           pg_deadline_pause(deadline, 1))
        continue;
    client->late_copy_group = 0;
    pg_pool_clear(&client->pool);
}
