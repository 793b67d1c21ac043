/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/client.h"

#include <errno.h>
#include <time.h>

#include "base/path.h"
#include "base/text.h"

#define LEAST_LOAD_TIME_MS PG_SECOND
#define MAX_FILES 100

/*
 * A worker stops its policy a little before the deadline and is killed a little after it. In
 * between it can say where the policy stood.
 */
#define GRACE_NS INT64_C(4000000)
/* A load holds none of Slurm's locks, so on a busy host its worker gets longer to say that. */
#define LOAD_GRACE_NS (250 * PG_NS_PER_MS)

/* A call that has had so much of a processor, or a tenth of its time, has had its chance. */
#define FAIR_CHANCE_NS INT64_C(10000000)

static pg_deadline time_to_stop(pg_deadline deadline)
{
    return deadline - pg_deadline_sooner(GRACE_NS, (deadline - pg_clock_now_ns()) / 20);
}

static void forward_logs(struct pg_pool *pool, pg_pairs message, pg_log_fn *log)
{
    pg_strings lines = pg_pairs_get_all(pool, message, PG_WIRE_LOG);
    for (size_t i = 0; log && i < lines.count && i < PG_POLICY_MAX_LINES; i++) {
        int level = *lines.items[i] - '0';
        if (level >= PG_LOG_ERROR && level <= PG_LOG_DEBUG)
            log((enum pg_log_level)level,
                pg_format(pool, "policy: %s", pg_policy_wire_line(pool, lines.items[i] + 1)));
    }
}

static pg_pairs load_request(struct pg_pool *pool, const struct pg_load *load, pg_deadline deadline)
{
    pg_pairs request = {0};
    pg_pairs_add(pool, &request, PG_WIRE_PURPOSE, load->purpose);
    pg_pairs_add(pool, &request, PG_WIRE_PATH, load->path);
    pg_pairs_add_number(pool, &request, PG_WIRE_MEMORY, (long long)load->memory);
    pg_pairs_add_number(pool, &request, PG_WIRE_DEADLINE, time_to_stop(deadline));
    return request;
}

static pg_pairs file_reply(struct pg_pool *pool, const struct pg_load *load, const char *name)
{
    struct pg_reader *reader = &load->fileset->reader;
    const char *path = pg_path_join(pool, pg_path_folder(pool, load->path), name);
    const char *text = NULL;
    struct pg_error error;
    if (!pg_policy_wire_allows_file(name))
        pg_fail(pool, &error, "%s is outside the policy's folder", name);
    else if (!load->fileset->sealed && load->fileset->files.count >= MAX_FILES)
        pg_fail(pool, &error, "a policy may read at most %d files", MAX_FILES);
    else
        text = reader->read(reader, pool, path, &error);

    pg_pairs reply = {0};
    pg_pairs_add(pool, &reply, text ? PG_WIRE_FILE_TEXT : PG_WIRE_FILE_ERROR,
                 text ? text : error.message);
    return reply;
}

static bool serve_files(struct pg_pool *pool, int channel, const struct pg_load *load,
                        pg_pairs *reply, struct pg_error *error)
{
    pg_deadline deadline =
        pg_deadline_in(load->timeout > LEAST_LOAD_TIME_MS ? load->timeout : LEAST_LOAD_TIME_MS);
    pg_pairs message = load_request(pool, load, deadline);
    while (pg_channel_ask(pool, channel, message, reply, deadline + LOAD_GRACE_NS, error)) {
        const char *name = pg_pairs_get(*reply, PG_WIRE_FILE);
        if (!name)
            return true;
        message = file_reply(pool, load, name);
    }
    int number = error->number;
    pg_fail(pool, error, "the worker for %s failed while loading: %s", load->path, error->message);
    error->number = number;
    return false;
}

/* A policy may try for an absent file under pcall. Any other read error fails the load. */
static bool check_files(const struct pg_fileset *fileset, struct pg_error *error)
{
    PG_EACH (file, fileset->files) {
        if (!file->text && file->error.number != ENOENT && file->error.number != ENOTDIR) {
            *error = (struct pg_error){file->error.message, 0};
            return false;
        }
    }
    return true;
}

bool pg_policy_client_load(struct pg_pool *pool, struct pg_policy_client *client,
                           const struct pg_load *load, pg_pairs *reply, struct pg_error *error)
{
    *reply = (pg_pairs){0};
    if (!pg_worker_spawn(pool, &client->worker, PG_POLICY_PROGRAM, error) ||
        !serve_files(pool, client->worker.channel, load, reply, error))
        return false;

    clock_getcpuclockid(client->worker.pid, &client->processor_clock);
    forward_logs(pool, *reply, load->log);
    if (!pg_equal(pg_pairs_get(*reply, PG_WIRE_VERDICT), PG_WIRE_ACCEPT)) {
        const char *text = pg_pairs_get(*reply, PG_WIRE_TEXT);
        *error = (struct pg_error){
            pg_policy_wire_line(pool, text ? text : load->path),
            pg_equal(pg_pairs_get(*reply, PG_WIRE_ENDS), PG_WIRE_ENDS_TIME) ? ETIMEDOUT : 0};
        return false;
    }
    pg_strings defined = pg_pairs_get_all(pool, *reply, PG_WIRE_DEFINES);
    for (unsigned hook = 0; hook < PG_HOOK_COUNT; hook++)
        if (pg_strings_have(defined, pg_hook_names[hook]))
            client->hooks |= 1U << hook;
    return check_files(load->fileset, error);
}

static bool exchange(struct pg_pool *pool, struct pg_policy_client *client,
                     const struct pg_policy_call *call, pg_deadline deadline, pg_pairs *reply,
                     struct pg_policy_client_result *result, struct pg_error *error)
{
    int channel = client->worker.channel;
    struct pg_facts_read *facts_read = &client->facts_read[call->hook];
    pg_pairs question = pg_policy_wire_question(pool, call, facts_read);
    pg_pairs_add_number(pool, &question, PG_WIRE_DEADLINE, time_to_stop(deadline));
    deadline += GRACE_NS;
    pg_worker_pin(&client->worker);
    if (!pg_channel_send(pool, channel, question, deadline, error)) {
        result->worker_was_dead = error->number == EPIPE;
        return false;
    }
    while (pg_channel_receive(pool, channel, reply, deadline, error)) {
        const char *key = pg_pairs_get(*reply, PG_WIRE_WANT);
        if (!key)
            return true;
        for (unsigned i = 0; i < PG_COUNT(pg_private_facts); i++)
            result->private_facts |= pg_after(key, pg_private_facts[i]) ? 1U << i : 0;
        /* A worker that never stops asking would never make the channel wait. */
        if (pg_deadline_left_ms(deadline) == 0) {
            *error = (struct pg_error){"it gave no answer in time", ETIMEDOUT};
            return false;
        }
        pg_pairs fact = pg_policy_wire_fact(pool, call->job, key, facts_read);
        if (!pg_channel_send(pool, channel, fact, deadline, error) && error->number != EPIPE)
            return false;
    }
    return false;
}

static void make_call(struct pg_pool *pool, struct pg_policy_client *client,
                      const struct pg_policy_call *call, pg_deadline deadline, pg_log_fn *log,
                      struct pg_policy_client_result *result)
{
    pg_pairs reply;
    struct pg_error error;
    *result = (struct pg_policy_client_result){.answer.verdict = PG_POLICY_FAILS};
    if (!exchange(pool, client, call, deadline, &reply, result, &error)) {
        pg_worker_kill(&client->worker);
        result->timed_out = error.number == ETIMEDOUT;
        result->answer.text = pg_format(pool, "the policy's worker failed: %s%s", error.message,
                                        error.number == ETIMEDOUT ? " (PolicyTimeout)" : "");
        return;
    }
    forward_logs(pool, reply, log);
    result->answer = pg_policy_wire_answer(pool, call, reply);
    if (result->answer.verdict != PG_POLICY_FAILS)
        return;
    PG_EACH (pair, reply)
        if (pair->value && pg_equal(pair->key, PG_WIRE_TRACE) &&
            result->traceback.count < PG_POLICY_MAX_LINES)
            PG_PUSH(pool, &result->traceback, pg_policy_wire_line(pool, pair->value));
    const char *limit = pg_pairs_get(reply, PG_WIRE_ENDS);
    result->timed_out = pg_equal(limit, PG_WIRE_ENDS_TIME);
    if (limit)
        pg_worker_kill(&client->worker);
}

void pg_policy_client_call(struct pg_pool *pool, struct pg_policy_client *client,
                           const struct pg_policy_call *call, pg_deadline deadline, pg_log_fn *log,
                           struct pg_policy_client_result *result)
{
    pg_deadline began = pg_clock_now_ns();
    int64_t before_ns = pg_clock_read_ns(client->processor_clock);
    make_call(pool, client, call, deadline, log, result);
    if (!result->timed_out)
        return;
    /* A killed worker's clock can be read until it is reaped. */
    int64_t used_ns = pg_clock_read_ns(client->processor_clock) - before_ns;
    result->was_held_up =
        used_ns >= 0 && used_ns < FAIR_CHANCE_NS && used_ns < (deadline - began) / 10;
}
