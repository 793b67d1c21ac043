/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adding entries, pilots and back-off up by source. */
#include "cli/status/overview.h"

#include <search.h>
#include <stdio.h>
#include <string.h>

static int compare(uint64_t one, uint64_t other)
{
    return (one > other) - (one < other);
}

static int by_id(const void *one, const void *other)
{
    return compare(((const struct pg_source *)one)->id, ((const struct pg_source *)other)->id);
}

static struct pg_source *find(const struct pg_overview *overview, uint64_t id)
{
    struct pg_source *const *found =
        tfind(&(struct pg_source){.id = id}, &overview->source_tree, by_id);
    return found ? *found : NULL;
}

static struct pg_source *add(struct pg_overview *overview, struct pg_source named)
{
    struct pg_source *source = PG_NEW(overview->pool, struct pg_source);
    *source = named;
    source->profile = pg_copy(overview->pool, named.profile);
    source->captures = pg_copy(overview->pool, named.captures);
    tsearch(source, &overview->source_tree, by_id);
    PG_PUSH(overview->pool, &overview->sources, source);
    return source;
}

static struct pg_source *source_of(struct pg_overview *overview,
                                   const struct pg_journal_entry *entry)
{
    uint64_t id = pg_backoff_id(entry);
    struct pg_source *source = find(overview, id);
    if (source)
        return source;
    return add(overview, (struct pg_source){
                             id, entry->profile, pg_journal_entry_captures(overview->pool, entry),
                             .user_id = entry->user_id,
                             .named = pg_journal_entry_copy(overview->pool, entry).captures});
}

static void note_start(struct pg_source *source, const struct pg_journal_entry *entry)
{
    memmove(source->starts + 1, source->starts, sizeof source->starts - sizeof *source->starts);
    source->starts[0] =
        (struct pg_start){entry->job_id, entry->time, entry->outcome == PG_OUTCOME_WOULD_REFUSE};
}

static void note_trouble(struct pg_source *source, const struct pg_journal_entry *entry)
{
    snprintf(source->reason, sizeof source->reason, "%s",
             entry->reason ? entry->reason : "unknown");
    source->trouble_at = entry->time;
    if (entry->event != PG_EVENT_END && entry->event != PG_EVENT_LEFT)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < PG_OVERVIEW_STARTS; i++)
        if (source->starts[i].job_id != entry->job_id)
            source->starts[kept++] = source->starts[i];
    memset(source->starts + kept, 0, (PG_OVERVIEW_STARTS - kept) * sizeof *source->starts);
}

static void keep(struct pg_latest *latest, const struct pg_journal_entry *entry)
{
    size_t place = latest->count++ % PG_OVERVIEW_EVENTS;
    pg_pool_clear(&latest->pools[place]);
    latest->entries[place] = pg_journal_entry_copy(&latest->pools[place], entry);
}

bool pg_overview_covers(const struct pg_overview *overview, uint32_t user_id)
{
    return overview->user_id == PG_ANY_USER || overview->user_id == user_id;
}

void pg_overview_add_entry(const struct pg_journal_entry *entry, void *context)
{
    struct pg_overview *overview = context;
    if (!pg_overview_covers(overview, entry->user_id))
        return;
    bool is_start = entry->event == PG_EVENT_LAUNCH && entry->outcome != PG_OUTCOME_REFUSED;
    if (is_start)
        note_start(source_of(overview, entry), entry);
    if (entry->outcome != PG_OUTCOME_ALLOWED) {
        note_trouble(source_of(overview, entry), entry);
        keep(&overview->troubles, entry);
    } else if (is_start) {
        keep(&overview->starts, entry);
    }
}

static void count_reason(struct pg_pool *pool, struct pg_source *source, const char *reason)
{
    size_t at = 0;
    while (at < source->slurm_reasons.count &&
           !pg_equal(source->slurm_reasons.items[at].reason, reason))
        at++;
    if (at == source->slurm_reasons.count)
        PG_PUSH(pool, &source->slurm_reasons, (struct pg_reason_count){reason, 0});
    struct pg_reason_count *counts = source->slurm_reasons.items;
    struct pg_reason_count raised = {reason, counts[at].count + 1};
    for (; at && counts[at - 1].count < raised.count; at--)
        counts[at] = counts[at - 1];
    counts[at] = raised;
}

static void note_health(const struct pg_overview *overview, struct pg_source *source,
                        const struct pg_pilot *pilot)
{
    time_t idle_since = pg_pilot_idle_since(overview->pool, pilot);
    source->healths[pilot->health - pg_healths]++;
    source->expired += pg_pilot_has_expired(pilot, overview->now);
    if (idle_since && (!source->idle_since || idle_since < source->idle_since))
        source->idle_since = idle_since;
    if (pilot->health == &pg_healths[PG_HEALTH_BLOCKED] && !source->blocked)
        source->blocked = pilot->job;
    if (pilot->job->reason)
        count_reason(overview->pool, source, pilot->job->reason);
}

void pg_overview_add_pilot(struct pg_overview *overview, const struct pg_pilot *pilot)
{
    const struct pg_queued_job *job = pilot->job;
    struct pg_journal_entry entry = pg_tag_entry_of_submission(job, &pilot->tag);
    struct pg_source *source = source_of(overview, &entry);
    source->running += job->active && pilot->health->alive;
    source->waiting += job->pending;
    note_health(overview, source, pilot);
    if (!job->end_state && !job->follows_component)
        source->queued += job->waiting_tasks ? job->waiting_tasks : 1;
    bool is_delayed = job->pending && job->eligible > overview->now &&
                      (uint64_t)job->eligible == pilot->tag.wait.backoff_until;
    if (is_delayed && (!source->next_begin || job->eligible < source->next_begin))
        source->next_begin = job->eligible;
    if (is_delayed && !*source->reason && pilot->tag.wait.failed_reason)
        snprintf(source->reason, sizeof source->reason, "%s", pilot->tag.wait.failed_reason);
}

static void add_backoff(struct pg_overview *overview, const struct pg_backoff_source *failing)
{
    struct pg_source_state state =
        pg_source_state_of_row(overview->pool, &overview->table, failing, overview->now);
    if ((!failing->failures && !state.avoided.count) || failing->forget_at <= overview->now ||
        !pg_overview_covers(overview, failing->user_id))
        return;
    struct pg_source *source = find(overview, failing->id);
    if (!source)
        source = add(overview, (struct pg_source){failing->id, failing->profile, failing->captures,
                                                  .user_id = failing->user_id, .state = state});
    source->delay_s = failing->observe ? 0 : failing->delay_s;
    if (source->trouble_at >= failing->failed_at)
        return;
    source->trouble_at = failing->failed_at;
    memcpy(source->reason, failing->reason, sizeof source->reason);
}

void pg_overview_add_states(struct pg_overview *overview, const struct pg_config *config)
{
    PG_EACH (each, overview->sources) {
        struct pg_source *source = *each;
        const struct pg_profile *profile = pg_config_profile(config, source->profile);
        struct pg_journal_entry entry = {
            .profile = source->profile, .user_id = source->user_id, .captures = source->named};
        source->state = pg_source_state_of(overview->pool, &overview->table, &entry, overview->now);
        if (profile && profile->mode == PG_MODE_ENFORCE)
            source->max_pilots = profile->max_pilots;
    }
    PG_EACH (source, overview->table.sources)
        add_backoff(overview, source);
    PG_EACH (source, overview->sources)
        (*source)->state.is_unknown = !overview->has_table;
}

bool pg_source_is_full(const struct pg_source *source)
{
    return source->max_pilots && source->queued >= source->max_pilots;
}

bool pg_source_is_failing(const struct pg_source *source)
{
    return source->delay_s || source->next_begin || source->starts[0].would_be_refused ||
           source->trouble_at > source->starts[0].time || source->state.avoided.count;
}

static bool needs_attention(const struct pg_source *source)
{
    return pg_source_is_failing(source) || source->state.pause || pg_source_is_full(source) ||
           source->blocked || source->idle_since || source->expired;
}

static int by_urgency(const void *first, const void *second)
{
    const struct pg_source *one = *(struct pg_source *const *)first;
    const struct pg_source *other = *(struct pg_source *const *)second;
    int order = needs_attention(other) - needs_attention(one);
    order = order ? order : compare(other->running + other->waiting, one->running + one->waiting);
    order = order ? order : strcmp(one->profile, other->profile);
    order = order ? order : strcmp(one->captures, other->captures);
    return order ? order : compare(one->user_id, other->user_id);
}

/* Takes the newest that there is room for, and keeps the events in the order of time. */
static void take_events(struct pg_overview *overview, struct pg_latest *latest)
{
    pg_journal_entries *events = &overview->events;
    for (size_t i = latest->count; i-- > 0 && events->count < PG_OVERVIEW_EVENTS;) {
        struct pg_journal_entry entry =
            pg_journal_entry_copy(overview->pool, &latest->entries[i % PG_OVERVIEW_EVENTS]);
        size_t place = events->count;
        PG_PUSH(overview->pool, events, entry);
        for (; place && events->items[place - 1].time >= entry.time; place--)
            events->items[place] = events->items[place - 1];
        events->items[place] = entry;
    }
    for (size_t i = 0; i < PG_OVERVIEW_EVENTS; i++)
        pg_pool_clear(&latest->pools[i]);
}

static void leave_to_pool(void *source)
{
    (void)source;
}

void pg_overview_finish(struct pg_overview *overview)
{
    tdestroy(overview->source_tree, leave_to_pool);
    overview->source_tree = NULL;
    PG_SORT(overview->sources, by_urgency);
    take_events(overview, &overview->troubles);
    take_events(overview, &overview->starts);
}
