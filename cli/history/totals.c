/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/totals.h"

#include <string.h>

#include "core/backoff.h"

#define SLOTS ((size_t)1 << 18)
_Static_assert(SLOTS > (size_t)2 * PG_TOTALS_MAX_ROWS, "probes stay short");

/* What one entry adds: a bit for each pg_total. */
typedef unsigned marks;
#define MARK(total) (1U << (total))
#define TROUBLE                                                                                    \
    (MARK(PG_TOTAL_REFUSED) | MARK(PG_TOTAL_WOULD_REFUSE) | MARK(PG_TOTAL_SHORT_RUN) |             \
     MARK(PG_TOTAL_FAILED) | MARK(PG_TOTAL_LOST) | MARK(PG_TOTAL_WARNED))

static const marks outcome_marks[PG_OUTCOME_COUNT] = {
    [PG_OUTCOME_REFUSED] = MARK(PG_TOTAL_REFUSED),
    [PG_OUTCOME_WOULD_REFUSE] = MARK(PG_TOTAL_WOULD_REFUSE),
    [PG_OUTCOME_ENDED_EARLY] = MARK(PG_TOTAL_SHORT_RUN),
    [PG_OUTCOME_FAILED] = MARK(PG_TOTAL_FAILED),
};

/* A pilot that is lost may also have a script that failed, which has an entry of its own. */
static marks outcome_of(const struct pg_journal_entry *entry)
{
    if (entry->event == PG_EVENT_LEFT)
        return entry->outcome == PG_OUTCOME_FAILED ? MARK(PG_TOTAL_LOST) : 0;
    return outcome_marks[entry->outcome];
}

static bool is_warning(const struct pg_journal_entry *entry, const struct pg_finding *finding)
{
    return finding->severity == PG_WARNING && !pg_equal(finding->reason->name, entry->reason);
}

static marks marks_of(const struct pg_journal_entry *entry)
{
    marks all = outcome_of(entry);
    if (entry->event == PG_EVENT_SUBMIT)
        all |= MARK(PG_TOTAL_SUBMITTED);
    if (entry->event == PG_EVENT_LAUNCH && entry->outcome != PG_OUTCOME_REFUSED)
        all |= MARK(PG_TOTAL_STARTED);
    if (entry->delay_s)
        all |= MARK(entry->observe ? PG_TOTAL_WOULD_DELAY : PG_TOTAL_DELAYED);
    PG_EACH (finding, entry->findings)
        if (is_warning(entry, finding))
            all |= MARK(PG_TOTAL_WARNED);
    return all;
}

static void add_marks(uint64_t *totals, marks all)
{
    for (unsigned total = 0; total < PG_TOTAL_COUNT; total++)
        totals[total] += all >> total & 1;
}

static uint64_t hash(const char *text)
{
    return pg_hash(text, strlen(text));
}

static uint64_t key_of(enum pg_grouping grouping, const struct pg_journal_entry *entry)
{
    switch (grouping) {
    case PG_BY_PROFILE:
        return hash(entry->profile);
    case PG_BY_SOURCE:
    case PG_BY_COST:
        return pg_backoff_id(entry);
    case PG_BY_REASON:
        return hash(entry->reason);
    case PG_BY_NODE:
        return hash(entry->node);
    case PG_BY_EXIT_CODE:
        return hash(entry->profile) * 31 + (uint64_t)entry->exit_code * 2 + entry->exit_code_is_cut;
    case PG_BY_END:
        return hash(entry->profile) * 31 + hash(entry->state);
    default:
        return hash(entry->profile) * 31 + hash(entry->reason);
    }
}

static void name_row(struct pg_pool *pool, struct pg_row *row, enum pg_grouping grouping,
                     const struct pg_journal_entry *entry)
{
    if (grouping == PG_BY_NODE)
        row->node = pg_copy(pool, entry->node);
    else if (grouping != PG_BY_REASON)
        row->profile = pg_copy(pool, entry->profile);
    if (grouping == PG_BY_EXIT_CODE) {
        row->exit_code = entry->exit_code;
        row->exit_code_is_cut = entry->exit_code_is_cut;
    }
    if (grouping == PG_BY_END)
        row->state = pg_copy(pool, entry->state);
    if (grouping == PG_BY_SOURCE || grouping == PG_BY_COST) {
        row->user_id = entry->user_id;
        row->captures = pg_journal_entry_captures(pool, entry);
    }
    if (grouping == PG_BY_REASON || grouping == PG_BY_OBSERVATION || grouping == PG_BY_REJECTION) {
        row->reason = pg_copy(pool, entry->reason);
        PG_EACH (finding, entry->findings)
            if (!row->example && pg_equal(finding->reason->name, entry->reason))
                row->example = pg_copy(pool, finding->message);
    }
}

static struct pg_row *row_for(struct pg_totals *totals, enum pg_grouping grouping,
                              const struct pg_journal_entry *entry)
{
    struct pg_group *group = &totals->groups[grouping];
    if (!group->slots)
        group->slots = pg_alloc(totals->pool, SLOTS, sizeof(struct pg_row *));
    uint64_t key = key_of(grouping, entry);
    size_t slot = (key ^ key >> 32) % SLOTS;
    for (; group->slots[slot]; slot = (slot + 1) % SLOTS)
        if (group->slots[slot]->key == key)
            return group->slots[slot];
    if (group->rows.count == PG_TOTALS_MAX_ROWS)
        return &group->rest;

    struct pg_row *row = PG_NEW(totals->pool, struct pg_row);
    row->key = key;
    name_row(totals->pool, row, grouping, entry);
    PG_PUSH(totals->pool, &group->rows, row);
    return group->slots[slot] = row;
}

static void add_to(struct pg_totals *totals, enum pg_grouping grouping,
                   const struct pg_journal_entry *entry, marks all)
{
    struct pg_row *row = row_for(totals, grouping, entry);
    add_marks(row->totals, all);
    row->run_time_s += entry->run_time_s;
    if (all & TROUBLE && entry->job_id)
        row->last_job = entry->job_id;
}

static void add_reasons(struct pg_totals *totals, const struct pg_journal_entry *entry)
{
    marks outcome = outcome_of(entry);
    if (entry->reason)
        add_to(totals, PG_BY_REASON, entry, outcome);
    if (entry->reason && entry->outcome == PG_OUTCOME_WOULD_REFUSE)
        add_to(totals, PG_BY_OBSERVATION, entry, outcome);
    if (entry->reason && entry->outcome == PG_OUTCOME_REFUSED && entry->event == PG_EVENT_SUBMIT)
        add_to(totals, PG_BY_REJECTION, entry, outcome);

    struct pg_journal_entry warned = *entry;
    PG_EACH (finding, entry->findings) {
        warned.reason = finding->reason->name;
        if (is_warning(entry, finding))
            add_to(totals, PG_BY_REASON, &warned, MARK(PG_TOTAL_WARNED));
    }
}

/* Each length is a multiple of the last, so that old periods fall whole into new ones. */
static time_t next_length(time_t length)
{
    static const time_t lengths[] = {60, 300, 900, 3600, 10800, 21600, 86400};
    for (size_t i = 0; i < PG_COUNT(lengths); i++)
        if (lengths[i] > length)
            return lengths[i];
    return length * 2;
}

static time_t period_start(const struct pg_totals *totals, time_t time)
{
    time_t into = (time + totals->utc_offset) % totals->period_length;
    return time - (into < 0 ? into + totals->period_length : into);
}

static size_t period_index(const struct pg_totals *totals, time_t time)
{
    return (size_t)((time - period_start(totals, totals->first)) / totals->period_length);
}

/* Lays the periods out anew, from the first entry to the last. */
static void stretch_timeline(struct pg_totals *totals)
{
    struct pg_period old[PG_TOTALS_PERIODS];
    size_t old_count = totals->period_count;
    memcpy(old, totals->periods, sizeof old);
    while (!totals->period_length || period_index(totals, totals->last) >= PG_TOTALS_PERIODS)
        totals->period_length = next_length(totals->period_length);

    totals->period_count = period_index(totals, totals->last) + 1;
    for (size_t i = 0; i < totals->period_count; i++)
        totals->periods[i] = (struct pg_period){.start = period_start(totals, totals->first) +
                                                         (time_t)i * totals->period_length};
    for (size_t i = 0; i < old_count; i++)
        for (size_t total = 0; total < PG_TOTAL_COUNT; total++)
            totals->periods[period_index(totals, old[i].start)].totals[total] +=
                old[i].totals[total];
}

static void add_to_timeline(struct pg_totals *totals, time_t time, marks all)
{
    if (!totals->period_count || time < totals->first)
        totals->first = time;
    if (time > totals->last)
        totals->last = time;
    if (!totals->period_count || time < totals->periods[0].start ||
        period_index(totals, time) >= totals->period_count)
        stretch_timeline(totals);
    add_marks(totals->periods[period_index(totals, time)].totals, all);
}

static void add_end(struct pg_totals *totals, const struct pg_journal_entry *entry)
{
    struct pg_row *row = row_for(totals, PG_BY_END, entry);
    add_marks(row->totals, outcome_of(entry));
    row->ends++;
    row->run_time_s += entry->run_time_s;
    row->last_job = entry->job_id;
}

void pg_totals_add(const struct pg_journal_entry *entry, void *context)
{
    struct pg_totals *totals = context;
    marks all = marks_of(entry);
    add_to_timeline(totals, entry->time, all);
    if (entry->state)
        add_end(totals, entry);
    if (entry->event == PG_EVENT_LEFT && !all)
        return;
    totals->decisions += entry->event != PG_EVENT_LEFT;
    add_marks(totals->overall, all);
    if (entry->outcome == PG_OUTCOME_REFUSED) {
        totals->spared.refused += entry->event == PG_EVENT_LAUNCH;
        totals->spared.rejected += entry->event == PG_EVENT_SUBMIT;
    }
    add_to(totals, PG_BY_PROFILE, entry, all);
    add_to(totals, PG_BY_SOURCE, entry, all);
    if (entry->node)
        add_to(totals, PG_BY_NODE, entry, all);
    if (entry->exit_code)
        add_to(totals, PG_BY_EXIT_CODE, entry, MARK(PG_TOTAL_FAILED));
    add_reasons(totals, entry);
}

struct pg_row *pg_totals_cost_row(struct pg_totals *totals, const struct pg_journal_entry *entry)
{
    return row_for(totals, PG_BY_COST, entry);
}

void pg_totals_add_holding(struct pg_totals *totals, struct pg_row *row,
                           const struct pg_holding *holding)
{
    if (!holding->amounts[PG_CORES])
        return;
    if (!row->cost)
        row->cost = PG_NEW(totals->pool, struct pg_cost);
    pg_cost_add(row->cost, holding);
    pg_cost_add(&totals->cost, holding);
}

static uint64_t held(const struct pg_row *row)
{
    return row->cost ? pg_cost_held(row->cost, PG_CORES) : 0;
}

static uint64_t sum(const struct pg_row *row, marks which)
{
    uint64_t result = 0;
    for (unsigned total = 0; total < PG_TOTAL_COUNT; total++)
        result += which & MARK(total) ? row->totals[total] : 0;
    return result;
}

static int compare_rows(const void *one, const void *other)
{
    static const marks ranks[] = {TROUBLE & ~MARK(PG_TOTAL_WARNED), TROUBLE, ~0U};
    const struct pg_row *left = *(struct pg_row *const *)one;
    const struct pg_row *right = *(struct pg_row *const *)other;
    if (held(left) != held(right))
        return held(left) > held(right) ? -1 : 1;
    for (size_t i = 0; i < PG_COUNT(ranks); i++)
        if (sum(left, ranks[i]) != sum(right, ranks[i]))
            return sum(left, ranks[i]) > sum(right, ranks[i]) ? -1 : 1;
    if (left->ends != right->ends)
        return left->ends > right->ends ? -1 : 1;
    return (left->key > right->key) - (left->key < right->key);
}

static void drop_sources_without_runs(struct pg_group *group)
{
    size_t kept = 0;
    PG_EACH (row, group->rows)
        if ((*row)->cost)
            group->rows.items[kept++] = *row;
    group->rows.count = kept;
}

void pg_totals_sort(struct pg_totals *totals)
{
    drop_sources_without_runs(&totals->groups[PG_BY_COST]);
    for (struct pg_group *group = totals->groups; group < totals->groups + PG_GROUPINGS; group++) {
        if (sum(&group->rest, ~0U) || group->rest.cost)
            PG_PUSH(totals->pool, &group->rows, &group->rest);
        PG_SORT(group->rows, compare_rows);
    }
}
