/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/outbox_client.h"

#include "base/pairs_codec.h"
#include "launch/node/outbox_files.h"
#include "slurm/daemon.h"

#define LONGEST_WAIT_MS (2 * PG_SECOND)

#define OPERATION "operation"
#define NAME "name"
#define REPORT "report."
#define RESULT "result"
#define FAILURE "failure"

enum operation {
    PUT,
    REMOVE,
    HAS,
    NOTE_START,
    NOTE_START_AND_SYNC,
    PRUNE,
};

static pg_pairs operate(struct pg_pool *pool, pg_pairs request)
{
    const char *folder = pg_daemon_spool_dir(pool);
    const char *name = pg_pairs_get(request, NAME);
    long long operation = pg_pairs_get_number(request, OPERATION, HAS);
    struct pg_error error = {0};
    bool result = true;
    if (operation == PUT)
        result = pg_outbox_put(pool, folder, name, pg_pairs_nested(pool, request, REPORT), &error);
    else if (operation == REMOVE)
        pg_outbox_remove(pool, folder, name);
    else if (operation == HAS)
        result = pg_outbox_has(pool, folder, name);
    else if (operation == PRUNE)
        pg_outbox_prune(pool, folder, time(NULL));
    else
        result = pg_outbox_note_start(pool, folder, name, operation == NOTE_START_AND_SYNC, &error);
    pg_pairs reply = {0};
    pg_pairs_add_number(pool, &reply, RESULT, result);
    pg_pairs_add(pool, &reply, FAILURE, error.message);
    return reply;
}

/* Returns the operation's result, or `otherwise` if there is none. */
static bool call(struct pg_outbox_client *outbox, enum operation operation, const char *name,
                 pg_pairs request, bool otherwise)
{
    struct pg_pool *pool = outbox->call->pool;
    if (outbox->is_hung)
        return otherwise;
    pg_pairs reply = {0};
    struct pg_error error;
    pg_pairs_add_number(pool, &request, OPERATION, operation);
    pg_pairs_add(pool, &request, NAME, name);
    outbox->is_hung = !pg_forked_call(outbox->call, operate, request,
                                      pg_deadline_in(LONGEST_WAIT_MS), &reply, &error);
    const char *failure = outbox->is_hung ? error.message : pg_pairs_get(reply, FAILURE);
    if (failure) /* as an error, it would go to the job's stderr too */
        pg_daemon_log(PG_LOG_INFO, pg_format(pool, "going on without %s: %s",
                                             pg_daemon_spool_dir(pool), failure));
    return pg_pairs_get_number(reply, RESULT, otherwise);
}

bool pg_outbox_client_put(struct pg_outbox_client *outbox, const struct pg_report *report)
{
    struct pg_pool *pool = outbox->call->pool;
    struct pg_report decided = *report;
    decided.message.asks = false;
    pg_pairs request = {0};
    pg_pairs_nest(pool, &request, REPORT, pg_report_encode(pool, &decided));
    return call(outbox, PUT, pg_outbox_report_name(pool, &report->message), request, false);
}

void pg_outbox_client_remove(struct pg_outbox_client *outbox,
                             const struct pg_launch_message *message)
{
    call(outbox, REMOVE, pg_outbox_report_name(outbox->call->pool, message), (pg_pairs){0}, false);
}

bool pg_outbox_client_may_hold(struct pg_outbox_client *outbox,
                               const struct pg_launch_message *message)
{
    return call(outbox, HAS, pg_outbox_report_name(outbox->call->pool, message), (pg_pairs){0},
                true);
}

void pg_outbox_client_note_start(struct pg_outbox_client *outbox, const struct pg_report *report,
                                 bool sync)
{
    call(outbox, sync ? NOTE_START_AND_SYNC : NOTE_START,
         pg_outbox_start_name(outbox->call->pool, report), (pg_pairs){0}, false);
}

bool pg_outbox_client_knows_start(struct pg_outbox_client *outbox, const struct pg_report *report)
{
    return call(outbox, HAS, pg_outbox_start_name(outbox->call->pool, report), (pg_pairs){0},
                false);
}

void pg_outbox_client_prune(struct pg_outbox_client *outbox)
{
    call(outbox, PRUNE, "", (pg_pairs){0}, false);
}
