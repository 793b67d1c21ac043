/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The real receiver and ledger, with a model of the threads that load and save the ledger. */
#include <stdlib.h>

#include "tests/simulation/world.h"

#define LONGEST_LOAD_MS (3 * PG_SECOND)
#define ENTRIES_PER_JOB 64 /* so that the ledger forgets nothing */
#define SPARE_JOBS 16

static struct pg_comment_edits no_edits;

static void renew_ledger(void)
{
    free(sim.ledger);
    sim.ledger = pg_ledger_create(ENTRIES_PER_JOB * (sim.jobs.count + SPARE_JOBS));
    if (!sim.ledger)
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
    renew_ledger();
    size_t first = sim.options.without == SIM_SAVED_LEDGER ? sim.inherited : 0;
    for (size_t at = first; at < sim.entries.count; at++)
        pg_ledger_add(sim.ledger, &sim.entries.items[at].entry);
    sim.is_loaded = true;
}

void sim_controller_start(pg_millis load_time)
{
    renew_ledger();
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
        SIM_TRACE("an entry of %u had not reached the file", lost->launch->index);
        lost->launch->entry_was_lost = true;
        if (lost->entry.keys[PG_KEY_OF_LOCK])
            lost->launch->job->lock->grant_was_forgotten = true;
    }
}

static enum sim_verdict verdict_of(const struct pg_launch_message *message)
{
    if (message->moment != PG_AT_LAUNCH)
        return message->moment == PG_AT_END ? SIM_ENDS_EARLY : SIM_STEP_REFUSED;
    return message->starts ? SIM_STARTS : SIM_REFUSES;
}

static void tell_judge(struct sim_launch *launch, const struct pg_launch_message *message,
                       const struct pg_launch_heard *heard)
{
    launch->counted[verdict_of(message)] += heard->is_news;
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

static struct pg_launch_heard hear(struct pg_pool *pool, struct pg_report *report, void *context)
{
    static const char *const answers[PG_ANSWER_COUNT] = {"none", "blocked", "taken",   "again",
                                                         "late", "started", "claimed", "observe",
                                                         "off",  "refused"};
    static const char *const verdicts[SIM_VERDICTS] = {"", "a start", "a refusal", "an early end",
                                                       "a refused step"};
    (void)pool, (void)context;
    load_if_due();
    struct pg_launch_message message = report->message;
    if (!sim.is_loaded && sim.now < sim.up_since + LONGEST_LOAD_MS)
        return (struct pg_launch_heard){.reply.answer = PG_ANSWER_AGAIN};
    if (message.follows && sim.options.without == SIM_ASKING_LEDGER)
        return (struct pg_launch_heard){.reply.answer = PG_ANSWER_LATE};

    struct sim_launch *launch = sim_launch_of(report);
    if (sim.options.without == SIM_LAUNCH_ID)
        message.launch = sim_random();
    if (sim.options.without == SIM_RIVAL)
        message.rival.job_id = 0;
    uint64_t next = pg_ledger_end(sim.ledger);
    struct pg_launch_heard heard =
        pg_launch_hear(sim.ledger, &message, sim.mode, sim.now / PG_SECOND);
    for (; next < pg_ledger_end(sim.ledger); next++) {
        PG_PUSH(&sim.pool, &sim.entries,
                (struct sim_entry){*pg_ledger_at(sim.ledger, next), launch});
        sim_after(sim_between(1, 5), NULL, append, NULL);
    }
    SIM_TRACE("%u %s %s: %s%s", launch->index,
              message.follows ? "wants to hear of" : (message.asks ? "asks, with" : "reports"),
              verdicts[verdict_of(&message)], answers[heard.reply.answer],
              heard.is_news ? ", and counted" : "");
    tell_judge(launch, &message, &heard);
    return heard;
}

struct pg_received sim_controller_receive(pg_strings list, const struct sim_job *job)
{
    time_t since = sim.options.without == SIM_CONTROL_SINCE ? 0 : sim.up_since / PG_SECOND;
    struct pg_receipt receipt = {&no_edits, job, sim.now / PG_SECOND, since, .hear = hear};
    return pg_receive_report(&sim.pool, &receipt, list);
}
