/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/zero_counters.h"

#include "base/text.h"
#include "job_submit_lua/protocol.h"
#include "store/status.h"

/* Each has about 140 counters. */
#define MOST_PROFILES 50

#define AT(event) (1U << (event))

/* The events at which a reason can refuse. */
static unsigned events_of(enum pg_reason_id reason)
{
    switch (reason) {
    case PG_POLICY_REFUSED:
    case PG_POLICY_ERROR:
        return AT(PG_EVENT_SUBMIT) | AT(PG_EVENT_UPDATE) | AT(PG_EVENT_LAUNCH);
    case PG_CRON_PILOT:
    case PG_MIXED_HETJOB:
    case PG_PROFILE_DENIED:
    case PG_TAG_TOO_LARGE:
    case PG_TOO_MANY_PILOTS:
    case PG_SOURCE_PAUSED:
        return AT(PG_EVENT_SUBMIT);
    case PG_REQUEUE_DENIED:
        return AT(PG_EVENT_UPDATE);
    default:
        break;
    }
    if (pg_reasons[reason].exit_code == PG_EXIT_NONE)
        return 0;
    return AT(PG_EVENT_LAUNCH) |
           (pg_reasons[reason].exit_code == PG_EXIT_FORBIDDEN ? 0 : AT(PG_EVENT_STEP));
}

static void add_decision(struct pg_pool *pool, struct pg_counters *counters,
                         struct pg_journal_entry entry, enum pg_event event,
                         enum pg_outcome outcome, const char *reason)
{
    entry.event = event;
    entry.outcome = outcome;
    entry.reason = reason;
    pg_counters_count(pool, counters, &entry, 0);
}

static void add_ends(struct pg_pool *pool, struct pg_counters *counters,
                     struct pg_journal_entry entry)
{
    static const enum pg_reason_id faults[] = {PG_PROLOG_FAILED, PG_NODE_FAILED, PG_OUT_OF_MEMORY,
                                               PG_IDLE};
    static const char *const states[] = {"COMPLETED", "FAILED",    "CANCELLED",
                                         "TIMEOUT",   "PREEMPTED", "DEADLINE",
                                         "NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY"};
    for (size_t i = 0; i < PG_COUNT(faults); i++)
        add_decision(pool, counters, entry, PG_EVENT_LEFT, PG_OUTCOME_FAILED,
                     pg_reasons[faults[i]].name);
    for (size_t i = 0; i < PG_COUNT(states); i++) {
        entry.state = states[i];
        add_decision(pool, counters, entry, PG_EVENT_LEFT, PG_OUTCOME_ALLOWED, NULL);
    }
}

static void add_profile(struct pg_pool *pool, struct pg_counters *counters,
                        const struct pg_profile *profile)
{
    struct pg_journal_entry entry = {.profile = profile->name,
                                     .observe = profile->mode == PG_MODE_OBSERVE};
    enum pg_outcome refusal = entry.observe ? PG_OUTCOME_WOULD_REFUSE : PG_OUTCOME_REFUSED;
    for (enum pg_reason_id reason = 0; reason < PG_REASON_COUNT; reason++)
        for (enum pg_event event = 0; event < PG_EVENT_COUNT; event++)
            if (events_of(reason) & AT(event))
                add_decision(pool, counters, entry, event, refusal, pg_reasons[reason].name);
    add_decision(pool, counters, entry, PG_EVENT_END, PG_OUTCOME_ENDED_EARLY,
                 pg_reasons[PG_SHORT_RUN].name);
    add_decision(pool, counters, entry, PG_EVENT_END, PG_OUTCOME_FAILED,
                 pg_reasons[PG_SCRIPT_FAILED].name);
    add_decision(pool, counters, entry, PG_EVENT_LAUNCH, PG_OUTCOME_ALLOWED, NULL);
    add_ends(pool, counters, entry);

    entry.delay_s = 1;
    for (size_t reason = 0; reason < PG_REASON_COUNT; reason++)
        PG_PUSH(pool, &entry.findings,
                (struct pg_finding){.reason = &pg_reasons[reason], .severity = PG_WARNING});
    add_decision(pool, counters, entry, PG_EVENT_SUBMIT, PG_OUTCOME_ALLOWED, NULL);
}

void pg_counters_add_zeros(struct pg_pool *pool, const struct pg_config *config,
                           struct pg_counters *counters)
{
    for (size_t cause = PG_JOB_SUBMIT_LUA_TIMEOUT; cause < PG_JOB_SUBMIT_LUA_FAULT_COUNT; cause++)
        pg_counters_add(counters,
                        pg_concat(pool, PG_COUNTER_JOB_SUBMIT_LUA_FAILURES "\t",
                                  pg_job_submit_lua_fault_names[cause]),
                        0);
    size_t count = 0;
    PG_EACH (profile, config->profiles) {
        if (profile->mode == PG_MODE_OFF || count++ >= MOST_PROFILES)
            continue;
        /* Apart, since a crowded table would count a new profile as another. */
        struct pg_counters own = {0};
        add_profile(pool, &own, profile);
        PG_EACH (counter, own.list)
            pg_counters_add(counters, counter->key, 0);
        pg_pool_clear(&own.pool);
    }
}
