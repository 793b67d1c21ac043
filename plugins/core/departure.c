/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/departure.h"

#include "core/tag.h"

#define M(member) PG_MEMBER(struct pg_departure, #member, member)
const struct pg_member pg_departure_members[] = {
    M(job_id),     M(user_id),      M(array_task),    M(tag),      M(state),
    M(node),       M(was_launched), M(prolog_failed), M(was_idle), M(submitted_at),
    M(started_at), M(ended_at),     M(run_time_s),    {0}};

static void add_failure(struct pg_pool *pool, struct pg_journal_entry *entry,
                        enum pg_reason_id reason, const char *what)
{
    entry->outcome = PG_OUTCOME_FAILED;
    entry->reason = pg_reasons[reason].name;
    pg_add_finding(pool, &entry->findings, reason, "%s %s", what,
                   entry->node ? entry->node : "an unknown node");
}

bool pg_departure_describe(struct pg_pool *pool, const struct pg_departure *departure, time_t now,
                           struct pg_journal_entry *entry)
{
    struct pg_tag tag;
    if (!pg_tag_read(pool, departure->tag, &tag))
        return false;
    *entry = (struct pg_journal_entry){.time = now,
                                       .event = PG_EVENT_LEFT,
                                       .submission = tag.submission,
                                       .job_id = departure->job_id,
                                       .array_task = departure->array_task,
                                       .node = departure->node,
                                       .profile = tag.profile,
                                       .user_id = departure->user_id,
                                       .captures = tag.captures,
                                       .observe = tag.observe,
                                       .state = departure->state,
                                       .run_time_s = departure->node ? departure->run_time_s : 0};
    if (departure->prolog_failed)
        add_failure(pool, entry, PG_PROLOG_FAILED, "the Prolog failed, and drained");
    else if (pg_equal(entry->state, "OUT_OF_MEMORY"))
        add_failure(pool, entry, PG_OUT_OF_MEMORY, "the pilot was killed for its memory on");
    else if (pg_equal(entry->state, "NODE_FAIL") || pg_equal(entry->state, "BOOT_FAIL"))
        add_failure(pool, entry, PG_NODE_FAILED,
                    departure->was_launched ? "the pilot was lost with"
                                            : "the pilot never reached");
    /* A node that dies under a running pilot says nothing of the next launch. */
    entry->exit_counts = entry->reason && !(departure->was_launched &&
                                            entry->reason == pg_reasons[PG_NODE_FAILED].name);
    /* Nor does a pilot that had no work. */
    if (departure->was_idle && pg_equal(entry->state, "CANCELLED"))
        add_failure(pool, entry, PG_IDLE, "the pilot was ended for using next to no processor on");
    return true;
}
