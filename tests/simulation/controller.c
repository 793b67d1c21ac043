/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of job_submit/launch_log.c and recorder.c, around the real record and pg_launch_hear. */
#include <stdlib.h>

#include "tests/simulation/world.h"

#define LONGEST_LOAD_MS (3 * PG_SECOND)
#define ENTRIES_PER_JOB 32 /* so that the ring forgets nothing */

static void renew_record(void)
{
    free(sim.record);
    sim.record = pg_ledger_create(ENTRIES_PER_JOB * sim.jobs.count);
    if (!sim.record)
        pg_pool_run_out(&sim.pool);
}

static void append(void *unused)
{
    pg_millis ready_at = sim.loaded_at > sim.disk_hung_until ? sim.loaded_at : sim.disk_hung_until;
    if (sim.now < ready_at)
        sim_after(ready_at - sim.now, NULL, append, unused);
    else
        sim.filed = sim.entries.count;
}

static void load_if_due(void)
{
    if (sim.is_loaded || sim.now < sim.loaded_at)
        return;
    renew_record();
    size_t first = sim.options.without == SIM_SAVED_RECORD ? sim.inherited : 0;
    for (size_t at = first; at < sim.entries.count; at++)
        pg_ledger_add(sim.record, &sim.entries.items[at].entry);
    sim.is_loaded = true;
}

void sim_controller_start(pg_millis load_time)
{
    renew_record();
    sim.up_since = sim.now;
    sim.loaded_at = sim.now + load_time;
    sim.is_loaded = false;
    sim.inherited = sim.entries.count;
}

void sim_controller_stop(bool crashes)
{
    if (!crashes)
        sim.filed = sim.entries.count;
    while (sim.entries.count > sim.filed) {
        const struct sim_entry *lost = &sim.entries.items[--sim.entries.count];
        SIM_TRACE("an entry of %04x had not reached the file", (uint16_t)lost->launch->id);
        lost->launch->entry_was_lost = true;
        if (lost->entry.keys[PG_KEY_OF_LOCK])
            lost->launch->job->lock->grant_was_forgotten = true;
    }
}

static void tell_judge(const struct sim_report *report, const struct pg_launch_heard *heard)
{
    struct sim_launch *launch = report->launch;
    const struct pg_launch_message *message = &report->message;
    enum sim_verdict verdict = message->starts ? SIM_STARTS : SIM_REFUSES;
    launch->counted[message->moment == PG_AT_END ? SIM_ENDS_EARLY : verdict] += heard->is_news;
    launch->was_heard_unloaded |= !sim.is_loaded;
    if (message->lock && !sim.is_loaded)
        launch->job->lock->grant_was_forgotten = true;
    sim.messages_heard++;
    if (!message->starts || heard->reply.answer != PG_ANSWER_TAKEN)
        return;
    if (!launch->heard_in)
        launch->heard_in = sim.messages_heard;
    if (message->asks && heard->is_news)
        launch->granted_in = sim.messages_heard;
    launch->has_reserved |= heard->is_news;
}

struct pg_launch_heard sim_controller_hear(const struct sim_report *report)
{
    static const char *const answers[PG_ANSWER_COUNT] = {
        "none", "blocked", "taken", "again", "late", "started", "claimed", "observe", "off"};
    load_if_due();
    if (!sim.is_loaded && sim.now < sim.up_since + LONGEST_LOAD_MS)
        return (struct pg_launch_heard){.reply.answer = PG_ANSWER_AGAIN};

    struct pg_launch_message message = report->message;
    if (sim.options.without == SIM_LAUNCH_ID)
        message.launch = sim_random();
    uint64_t next = pg_ledger_end(sim.record);
    struct pg_launch_heard heard =
        pg_launch_hear(sim.record, &message, sim.mode, sim.now / PG_SECOND);
    if (next < pg_ledger_end(sim.record)) {
        PG_PUSH(&sim.pool, &sim.entries,
                (struct sim_entry){*pg_ledger_at(sim.record, next), report->launch});
        sim_after(sim_between(1, 5), NULL, append, NULL);
    }
    SIM_TRACE("%04x %s %s%s: %s%s", (uint16_t)report->launch->id,
              message.asks ? "asks, with" : "reports", message.starts ? "a start" : "a refusal",
              message.moment == PG_AT_END ? " that ended early" : "", answers[heard.reply.answer],
              heard.is_news ? ", and counted" : "");
    tell_judge(report, &heard);
    return heard;
}
