/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/backoff.h"

#include <stdio.h>
#include <string.h>

#include "core/blame_node.h"
#include "core/blame_prolog.h"
#include "core/profile.h"

#define FIRST_DELAY_S 30
#define RETENTION_S 3600 /* how long a quiet source is remembered, beyond its delay */
/* For so long after a success elsewhere, a suspect node's failures do not count. */
#define NODE_SUSPECT_PERIOD_S 600
#define VERDICT_SLACK_S 2 /* for a short-run's verdict to arrive */
/* After a script's failure, a start must outlast it by a quarter and this much, within a bound. */
#define PROVING_MARGIN_S 10
#define LONGEST_PROVING_S 1800
/* More than one controller ever numbers, and so few that two controllers' numbers do not meet. */
#define MOST_SUBMISSIONS ((uint64_t)1 << 40)

#define SHORTEST_HALVING_S 30 /* of young_starts */

#define SET_TEXT(member, text) set_text(member, sizeof(member), text)

static void set_text(char *member, size_t size, const char *text)
{
    if ((size_t)snprintf(member, size, "%s", text ? text : "") >= size)
        memcpy(member + size - sizeof "...", "...", sizeof "...");
}

/* Ids are saved as signed numbers, so the top bit stays clear. */
static uint64_t mix(uint64_t hash, const char *text)
{
    return (hash * 31 + (text ? pg_hash(text, strlen(text)) : 0)) & INT64_MAX;
}

uint64_t pg_backoff_id(const struct pg_journal_entry *entry)
{
    uint64_t id =
        mix(pg_hash((const char *)&entry->user_id, sizeof entry->user_id), entry->profile);
    PG_EACH (capture, entry->captures)
        id = mix(mix(id, capture->key), capture->value);
    return id ? id : 1;
}

static struct pg_backoff_source *set_of(struct pg_backoff *table, uint64_t id)
{
    return &table->sources[id % (PG_BACKOFF_SOURCES / PG_BACKOFF_WAYS) * PG_BACKOFF_WAYS];
}

static struct pg_backoff_source *find(struct pg_backoff *table, uint64_t id)
{
    struct pg_backoff_source *set = set_of(table, id);
    for (size_t i = 0; i < PG_BACKOFF_WAYS; i++)
        if (set[i].id == id)
            return &set[i];
    return NULL;
}

/* The entry to evict from a set: the one with the fewest failures, then the soonest to expire. */
static struct pg_backoff_source *make_room(struct pg_backoff *table, uint64_t id)
{
    struct pg_backoff_source *set = set_of(table, id);
    struct pg_backoff_source *least = set;
    for (size_t i = 1; i < PG_BACKOFF_WAYS; i++)
        if (set[i].failures < least->failures ||
            (set[i].failures == least->failures && set[i].forget_at < least->forget_at))
            least = &set[i];
    return least;
}

static void remember_until(struct pg_backoff_source *source, time_t time)
{
    if (source->forget_at < time)
        source->forget_at = time;
}

/* The node's place, or else a free one, or else that of the node that failed longest ago. */
static size_t place_of(const struct pg_backoff_source *source, uint64_t node)
{
    size_t spare = PG_BACKOFF_NODES - 1;
    for (size_t i = 0; i < PG_BACKOFF_NODES; i++) {
        if (source->failed_nodes[i].node == node)
            return i;
        if (!source->failed_nodes[i].node)
            spare = i;
    }
    return spare;
}

void pg_backoff_note_failed_node(struct pg_backoff_source *source, struct pg_failed_node failed)
{
    memmove(source->failed_nodes + 1, source->failed_nodes,
            place_of(source, failed.node) * sizeof failed);
    source->failed_nodes[0] = failed;
}

/* A source that was probing has been mended, so the nodes of its streak were blamed wrongly. */
static void end_streak(struct pg_backoff *table, struct pg_backoff_source *source)
{
    if (source->is_probing && source->streak_nodes)
        pg_avoided_nodes_forget(&table->nodes, source->id);
    table->version += source->is_probing;
    source->is_probing = false;
    source->streak = source->streak_nodes = 0;
    source->streak_number++;
}

static void succeed(struct pg_backoff *table, struct pg_backoff_source *source, uint64_t node,
                    time_t now)
{
    for (size_t i = 0; i < PG_BACKOFF_NODES; i++) {
        struct pg_failed_node *failed = &source->failed_nodes[i];
        *failed = (struct pg_failed_node){failed->node == node ? 0 : failed->node, true};
    }
    end_streak(table, source);
    table->version += source->delay_s > 0;
    source->failures = source->delay_s = 0;
    source->succeeded_at = now;
    remember_until(source, now + NODE_SUSPECT_PERIOD_S);
}

void pg_backoff_settle(struct pg_backoff *table, struct pg_backoff_source *source, time_t now)
{
    for (size_t i = 0; i < PG_COUNT(source->pending_starts); i++) {
        struct pg_pending_start *pending = &source->pending_starts[i];
        if (pending->job_id && pending->due <= now) {
            succeed(table, source, pending->node, pending->due);
            pending->job_id = 0;
        }
    }
    if (source->forget_at <= now)
        pg_backoff_clear(table, source->id);
}

/* What was observed is not held against a source once it is enforced, nor the other way round. */
static struct pg_backoff_source *look_up(struct pg_backoff *table,
                                         const struct pg_journal_entry *entry)
{
    struct pg_backoff_source *source = find(table, pg_backoff_id(entry));
    if (!source)
        return NULL;
    pg_backoff_settle(table, source, entry->time);
    bool same = source->user_id == entry->user_id && source->observe == entry->observe;
    return source->id && same ? source : NULL;
}

static struct pg_backoff_source *
add_source(struct pg_backoff *table, const struct pg_journal_entry *entry, const char *captures)
{
    uint64_t id = pg_backoff_id(entry);
    pg_backoff_clear(table, id);
    struct pg_backoff_source *source = make_room(table, id);
    pg_backoff_clear(table, source->id);
    *source =
        (struct pg_backoff_source){.id = id, .user_id = entry->user_id, .observe = entry->observe};
    SET_TEXT(source->profile, entry->profile);
    SET_TEXT(source->captures, captures);
    return source;
}

static uint32_t delay_s_after(const struct pg_profile *profile, uint32_t failures)
{
    if (!profile->backoff_after || failures < profile->backoff_after)
        return 0;
    uint64_t doublings = failures - profile->backoff_after;
    pg_seconds delay = (pg_seconds)FIRST_DELAY_S << (doublings < 24 ? doublings : 24);
    pg_seconds most = profile->backoff_max / PG_SECOND;
    return (uint32_t)(delay < most ? delay : most);
}

void pg_backoff_wait(struct pg_backoff *table, const struct pg_profile *profile,
                     const struct pg_journal_entry *entry, struct pg_wait *wait)
{
    struct pg_backoff_source *source = look_up(table, entry);
    *wait = (struct pg_wait){0};
    if (!source)
        return;
    wait->seconds = source->delay_s = delay_s_after(profile, source->failures);
    wait->failures = source->failures;
    wait->failed_job = source->failed_job;
    memcpy(wait->reason, source->reason, sizeof wait->reason);
    wait->avoids_nodes = source->avoids_until > entry->time || source->prolog_failures;
}

/* A job id of 0 finds a free one. */
static struct pg_pending_start *pending_start_of(struct pg_backoff_source *source, uint32_t job_id)
{
    for (size_t i = 0; i < PG_COUNT(source->pending_starts); i++)
        if (source->pending_starts[i].job_id == job_id)
            return &source->pending_starts[i];
    return NULL;
}

/* How long a start must last to be a success. */
static time_t time_to_prove(const struct pg_backoff_source *source,
                            const struct pg_profile *profile)
{
    time_t least = profile->min_run_time ? profile->min_run_time / PG_SECOND + VERDICT_SLACK_S : 0;
    return least > source->proving_s ? least : source->proving_s;
}

/* A start speaks for its source for about as long as it could still fail. */
static void age_starts(struct pg_backoff_source *source, const struct pg_profile *profile,
                       time_t now)
{
    time_t period = time_to_prove(source, profile);
    time_t halvings =
        (now - source->halved_at) / (period > SHORTEST_HALVING_S ? period : SHORTEST_HALVING_S);
    if (halvings <= 0)
        return;
    source->young_starts = halvings < 32 ? source->young_starts >> halvings : 0;
    source->halved_at = now;
}

/* With no free slot the start is not tracked: any older pending one can still end the streak. */
static void start(struct pg_backoff *table, struct pg_backoff_source *source,
                  const struct pg_profile *profile, const struct pg_journal_entry *entry)
{
    struct pg_pending_start *pending = pending_start_of(source, 0);
    uint64_t node = pg_node_hash(entry->node);
    time_t due = entry->time + time_to_prove(source, profile);
    source->started_at = entry->time;
    source->young_starts++;
    if (source->was_refused)
        end_streak(table, source);
    if (due == entry->time) {
        succeed(table, source, node, entry->time);
    } else if (pending) {
        *pending = (struct pg_pending_start){entry->job_id, node, due};
        remember_until(source, due + 1);
        table->version += source->is_probing;
    }
    pg_blame_note_start(table, source, entry, due);
}

/* Its dispatcher could not have known of the last failure, so it is no retry. */
static bool was_submitted_before_failure(const struct pg_backoff_source *source,
                                         const struct pg_backoff_pilot *pilot)
{
    return source->failures &&
           (pilot->submitted_at < source->failed_at ||
            (pilot->submission &&
             source->submissions_before - 1 - pilot->submission < MOST_SUBMISSIONS));
}

/* An observed pilot fails its checks, runs all the same, and then ends early. */
static bool was_counted(const struct pg_backoff_source *source,
                        const struct pg_journal_entry *entry)
{
    return entry->event != PG_EVENT_LAUNCH && entry->job_id == source->failed_job;
}

/* A probe's failure always counts, or the next probe would follow at once. */
static bool is_excused(const struct pg_backoff_source *source, const struct pg_journal_entry *entry)
{
    const struct pg_reason *reason = pg_reason_named(entry->reason);
    uint64_t node = pg_node_hash(entry->node);
    const struct pg_failed_node *failed = &source->failed_nodes[place_of(source, node)];
    return !source->is_probing && reason && reason->scope != PG_OF_SOURCE && node &&
           failed->node == node && failed->suspect &&
           entry->time - NODE_SUSPECT_PERIOD_S < source->succeeded_at;
}

static bool has_run(const struct pg_journal_entry *entry)
{
    return entry->event == PG_EVENT_END ||
           pg_equal(entry->reason, pg_reasons[PG_OUT_OF_MEMORY].name);
}

static uint32_t proving_s_after(const struct pg_journal_entry *entry)
{
    uint64_t seconds = (uint64_t)entry->run_time_s * 5 / 4 + PROVING_MARGIN_S;
    if (!entry->exit_counts || !has_run(entry))
        return 0;
    return seconds < LONGEST_PROVING_S ? (uint32_t)seconds : LONGEST_PROVING_S;
}

static void put_off(struct pg_backoff_source *source, const struct pg_profile *profile)
{
    source->delay_s = delay_s_after(profile, source->failures);
    remember_until(source, source->failed_at + source->delay_s + RETENTION_S);
}

static void begin_probing(struct pg_backoff_source *source, const struct pg_profile *profile)
{
    /* Starts that are still running speak for the source, although they are not proven yet. */
    bool is_outweighed = !source->was_refused && source->young_starts >= source->streak;
    if (source->is_probing || !profile->backoff_after || source->streak < profile->backoff_after ||
        is_outweighed)
        return;
    source->is_probing = true;
    /* The period runs from now, and not from the first failure of the streak. */
    source->failed_at = source->last_failure_at;
    /* A pilot that started before the trouble would pass for a probe that succeeds. */
    memset(source->pending_starts, 0, sizeof source->pending_starts);
    if (source->failures < profile->backoff_after)
        source->failures = (uint32_t)profile->backoff_after;
    put_off(source, profile);
}

/* Is it a further attempt, and not one of a wave that has been counted? */
static bool is_retry(const struct pg_backoff_source *source, const struct pg_backoff_pilot *pilot,
                     time_t failed_at)
{
    return !was_submitted_before_failure(source, pilot) ||
           (source->is_probing && failed_at >= source->failed_at + source->delay_s);
}

static void count_failure(struct pg_backoff_source *source, const struct pg_profile *profile,
                          struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot)
{
    time_t failed_at = pilot->ended_at ? pilot->ended_at : entry->time;
    pg_backoff_note_failed_node(source, (struct pg_failed_node){pg_node_hash(entry->node), false});
    if (!is_retry(source, pilot, failed_at))
        return;
    source->failures += source->failures < UINT32_MAX;
    source->failed_at = failed_at;
    source->failed_job = entry->job_id;
    source->submissions_before = pilot->ended_at ? pilot->submission + 1 : pilot->next_submission;
    SET_TEXT(source->reason, entry->reason);
    SET_TEXT(source->node, entry->node);
    put_off(source, profile);
    entry->failures = source->failures;
}

/* Or it would pass for a success once it is due. */
static void forget_start(struct pg_backoff_source *source, const struct pg_journal_entry *entry)
{
    struct pg_pending_start *pending = pending_start_of(source, entry->job_id);
    if (pending)
        pending->job_id = 0;
}

static void fail(struct pg_backoff *table, struct pg_backoff_source *source,
                 const struct pg_profile *profile, struct pg_journal_entry *entry,
                 const struct pg_backoff_pilot *pilot)
{
    forget_start(source, entry);
    bool is_news = !was_counted(source, entry);
    bool counts = is_news && !is_excused(source, entry);
    source->proving_s = proving_s_after(entry);
    source->was_refused = !has_run(entry);
    source->young_starts -= source->young_starts && has_run(entry);
    source->last_failure_at = entry->time;
    if (counts)
        count_failure(source, profile, entry, pilot);
    bool is_nodes_fault = pg_blame_node(table, source, profile, entry);
    /* An excused failure is of the streak too, in case the queue cannot keep off that node. */
    source->streak += counts || (is_news && is_nodes_fault);
    if (pg_equal(entry->reason, pg_reasons[PG_PROLOG_FAILED].name))
        pg_blame_prolog(table, source, entry, pilot);
    else if (counts && !is_nodes_fault)
        begin_probing(source, profile);
    source->failed_in = ++table->version;
}

/*
 * An operator who pauses a source expects trouble, and wants it back at once afterwards. One who
 * drains a node may tell its pilots to retire, and Slurm keeps no record of such a signal.
 */
static bool was_foreseen(const struct pg_backoff *table, const struct pg_journal_entry *entry,
                         const struct pg_backoff_pilot *pilot)
{
    const struct pg_pause *pause =
        pg_pauses_find(table->pauses.items, table->pauses.count, entry->profile, entry->user_id,
                       pilot->pause_captures, entry->time);
    return has_run(entry) && (pilot->node_drains || (pause && !pause->is_automatic));
}

void pg_backoff_learn(struct pg_backoff *table, const struct pg_profile *profile,
                      struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot)
{
    bool failed = pg_journal_entry_is_failure(entry);
    bool started = entry->event == PG_EVENT_LAUNCH && entry->outcome == PG_OUTCOME_ALLOWED;
    if (!profile || profile->mode == PG_MODE_OFF || !(failed || started))
        return;

    struct pg_backoff_source *source = look_up(table, entry);
    if (failed && was_foreseen(table, entry, pilot)) {
        entry->blames_node = false;
        if (source) {
            forget_start(source, entry);
            pg_blame_forget_start(table, source, entry);
        }
        return;
    }
    source = source ? source : add_source(table, entry, pilot->captures);
    source->hold_s = (uint32_t)(profile->backoff_max / PG_SECOND);
    remember_until(source, entry->time + NODE_SUSPECT_PERIOD_S);
    age_starts(source, profile, entry->time);
    if (failed) {
        fail(table, source, profile, entry, pilot);
        return;
    }
    pg_acquit_prolog(table, source, pilot, entry->time);
    start(table, source, profile, entry);
}

void pg_backoff_learn_stuck(struct pg_backoff *table, const struct pg_config *config, uint64_t id)
{
    struct pg_backoff_source *source = find(table, id);
    const struct pg_profile *profile = source ? pg_config_profile(config, source->profile) : NULL;
    if (!profile || source->is_probing || source->prolog_failures)
        return;
    begin_probing(source, profile);
    if (source->is_probing)
        source->failed_in = ++table->version;
}

bool pg_backoff_is_unsafe(struct pg_backoff *table, uint64_t id)
{
    const struct pg_backoff_source *source = find(table, id);
    return source && !source->observe && (source->is_probing || source->avoids_until) &&
           source->failed_in > table->steered;
}

void pg_backoff_configure(struct pg_backoff *table, const struct pg_config *config)
{
    table->version++;
    PG_EACH (pause, table->pauses) {
        const struct pg_profile *profile = pg_config_profile_or_opt_in(config, pause->profile);
        pause->is_idle = profile->mode != PG_MODE_ENFORCE;
        pause->hold_s = (uint32_t)(profile->backoff_max / PG_SECOND);
    }
    for (size_t i = 0; i < PG_BACKOFF_SOURCES; i++) {
        struct pg_backoff_source *source = &table->sources[i];
        if (!source->failed_at || source->observe)
            continue;
        const struct pg_profile *profile = pg_config_profile_or_opt_in(config, source->profile);
        source->is_probing &= profile->backoff_after > 0;
        source->delay_s = delay_s_after(profile, source->failures);
        if (profile->mode != PG_MODE_ENFORCE)
            pg_backoff_clear(table, source->id);
        else if (!profile->avoid_nodes)
            pg_avoided_nodes_forget(&table->nodes, source->id);
    }
}

void pg_backoff_restore(struct pg_backoff *table, const struct pg_backoff_source *source)
{
    if (!find(table, source->id))
        *make_room(table, source->id) = *source;
}

void pg_backoff_clear(struct pg_backoff *table, uint64_t id)
{
    struct pg_backoff_source *source = find(table, id);
    if (!id || !source)
        return;
    if (source->failed_in)
        pg_avoided_nodes_forget(&table->nodes, id);
    table->version += source->failed_at > 0;
    *source = (struct pg_backoff_source){0};
}
