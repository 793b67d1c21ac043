/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/outbox.h"

#include <errno.h>

#include "base/text.h"
#include "launch/node/send.h"

#define LONGEST_WAIT_MS (2 * PG_SECOND)
#define IDLE_FAILURES 6  /* an empty outbox is looked at as often as after so many */
#define YOUNG_REPORT_S 2 /* its own launch is still sending it */

static struct pg_disk_reply use_disk(struct pg_io *io, struct pg_disk_request request)
{
    struct pg_disk_reply reply = {0};
    if (io->disk_is_hung)
        return reply;
    request.now = io->date();
    io->disk_is_hung = !io->use_disk(io, &request, pg_io_deadline_in(io, LONGEST_WAIT_MS), &reply);
    return reply;
}

static bool operate(struct pg_io *io, enum pg_disk_operation operation, const char *name)
{
    return use_disk(io, (struct pg_disk_request){operation, .name = name}).is_done;
}

bool pg_outbox_store(struct pg_io *io, const struct pg_report *report)
{
    struct pg_report decided = *report;
    decided.message.asks = false;
    struct pg_disk_request request = {PG_DISK_PUT,
                                      pg_outbox_report_name(io->pool, &report->message),
                                      .report = pg_report_encode(io->pool, &decided)};
    return use_disk(io, request).is_done;
}

void pg_outbox_drop(struct pg_io *io, const struct pg_report *report)
{
    operate(io, PG_DISK_REMOVE, pg_outbox_report_name(io->pool, &report->message));
}

bool pg_outbox_may_hold(struct pg_io *io, const struct pg_report *report)
{
    return operate(io, PG_DISK_HAS, pg_outbox_report_name(io->pool, &report->message)) ||
           io->disk_is_hung;
}

void pg_outbox_remember_start(struct pg_io *io, const struct pg_report *report, bool sync)
{
    operate(io, sync ? PG_DISK_NOTE_AND_SYNC : PG_DISK_NOTE,
            pg_outbox_start_name(io->pool, report));
}

bool pg_outbox_knows_start(struct pg_io *io, const struct pg_report *report)
{
    return operate(io, PG_DISK_HAS, pg_outbox_start_name(io->pool, report));
}

void pg_outbox_note(struct pg_io *io, const char *name)
{
    operate(io, PG_DISK_NOTE, name);
}

void pg_outbox_tidy(struct pg_io *io)
{
    operate(io, PG_DISK_PRUNE, NULL);
}

static void give_up_on(struct pg_io *io, const char *name, const char *cause)
{
    io->log(PG_LOG_ERROR, pg_concat(io->pool, "dropped a report from the outbox: ", cause));
    operate(io, PG_DISK_REMOVE, name);
}

/* False if the controller is silent. */
static bool send_stored(struct pg_io *io, const char *name, bool *failed)
{
    struct pg_disk_reply read = use_disk(io, (struct pg_disk_request){PG_DISK_READ, .name = name});
    if (!read.is_done) {
        if (read.error.message && (!read.error.number || read.error.number == EFBIG))
            give_up_on(io, name, read.error.message);
        return true;
    }
    struct pg_sent sent =
        pg_send_report(io, &read.report, NULL, pg_io_deadline_in(io, PG_SEND_TIMEOUT_MS));
    if (!pg_sent_is_settled(sent))
        *failed = true;
    else if (sent.reply.answer == PG_ANSWER_BLOCKED)
        give_up_on(
            io, name,
            pg_format(io->pool, "job %u: %s", read.report.message.job_id, io->error.message));
    else
        operate(io, PG_DISK_REMOVE, name);
    return sent.controller_is_up;
}

static void send_all(struct pg_pool *pool, void *context)
{
    struct pg_outbox_sender *sender = context;
    struct pg_io *io = sender->io;
    (void)pool;
    io->disk_is_hung = false;
    if (!pg_io_left_ms(io, sender->prune_at)) {
        pg_outbox_tidy(io);
        sender->prune_at = pg_io_deadline_in(io, PG_HOUR);
    }
    bool failed = false;
    pg_strings names =
        use_disk(io, (struct pg_disk_request){PG_DISK_LIST, .least_age_s = YOUNG_REPORT_S}).names;
    PG_EACH (name, names)
        if (sender->stopping || !send_stored(io, *name, &failed))
            break;
    sender->failed_rounds = failed ? sender->failed_rounds + 1 : 0;
}

void pg_outbox_send_round(struct pg_outbox_sender *sender)
{
    pg_io_retry(sender->io, &(struct pg_retry){PG_NEVER, IDLE_FAILURES + sender->failed_rounds});
    if (!sender->stopping)
        pg_io_attempt(sender->io, send_all, sender);
}
