/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/controller/receive.h"

#include <string.h>

#include "base/text.h"

static struct pg_comment_edit *edit_of(const struct pg_receipt *receipt)
{
    return &receipt->edits->slots[(uintptr_t)receipt->job % PG_COUNT(receipt->edits->slots)];
}

static uint64_t hash_of(const char *comment)
{
    return pg_hash(comment ? comment : "", comment ? strlen(comment) : 0);
}

void pg_receive_comment(const struct pg_receipt *receipt, const char *comment)
{
    *edit_of(receipt) = (struct pg_comment_edit){receipt->now, hash_of(comment)};
}

static bool was_edited_since(const struct pg_receipt *receipt, const struct pg_report *report)
{
    const struct pg_comment_edit *edit = edit_of(receipt);
    return edit->time && edit->time >= report->comment_read_at && edit->time <= receipt->now &&
           edit->text_hash != hash_of(report->comment);
}

/* libslurm sends a request again to the next controller, which may have given its id to a new job.
 */
static bool was_read_from_earlier_controller(const struct pg_receipt *receipt,
                                             const struct pg_report *report)
{
    return report->comment_read_at <= receipt->control_since &&
           receipt->control_since <= receipt->now;
}

struct pg_received pg_receive_report(struct pg_pool *pool, const struct pg_receipt *receipt,
                                     pg_strings list)
{
    struct pg_report report;
    if (!pg_report_from_list(pool, list, &report))
        return (struct pg_received){0};
    if (receipt->job &&
        (was_edited_since(receipt, &report) || was_read_from_earlier_controller(receipt, &report)))
        return (struct pg_received){.reply.answer = PG_ANSWER_AGAIN};
    struct pg_launch_heard heard = receipt->hear(pool, &report, receipt->context);
    struct pg_received received = {heard.reply, .tasks_to_say = report.tasks_to_say};
    if (receipt->job && heard.reply.answer == PG_ANSWER_TAKEN && !heard.is_outdated)
        received.comment =
            pg_report_comment(pool, &report, heard.start.flags ? heard.start.node : NULL);
    /* A pilot's nodes each add to its notes, so one that has not seen this must read it again. */
    if (received.comment && report.message.moment == PG_AT_IDLE)
        pg_receive_comment(receipt, received.comment);
    return received;
}
