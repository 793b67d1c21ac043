/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/backoff.h"

#include "base/members.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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

static void note_failed_node(struct pg_backoff_source *source, struct pg_failed_node failed)
{
    memmove(source->failed_nodes + 1, source->failed_nodes,
            place_of(source, failed.node) * sizeof failed);
    source->failed_nodes[0] = failed;
}

static void stop_avoiding(struct pg_backoff_source *source, uint64_t node)
{
    struct pg_avoided_node *nodes = source->avoided_nodes;
    size_t kept = 0;
    for (size_t i = 0; i < PG_MOST_AVOIDED_NODES; i++)
        if (mix(0, nodes[i].name) != node)
            nodes[kept++] = nodes[i];
    memset(nodes + kept, 0, (PG_MOST_AVOIDED_NODES - kept) * sizeof *nodes);
}

static void avoid(struct pg_backoff_source *source, const char *name, time_t until)
{
    struct pg_avoided_node *nodes = source->avoided_nodes;
    if (pg_empty(name) || strlen(name) >= sizeof nodes->name)
        return;
    stop_avoiding(source, mix(0, name));
    memmove(nodes + 1, nodes, (PG_MOST_AVOIDED_NODES - 1) * sizeof *nodes);
    SET_TEXT(nodes->name, name);
    nodes->until = until;
    remember_until(source, until);
}

static void succeed(struct pg_backoff_source *source, uint64_t node, time_t now)
{
    for (size_t i = 0; i < PG_BACKOFF_NODES; i++) {
        struct pg_failed_node *failed = &source->failed_nodes[i];
        *failed = (struct pg_failed_node){failed->node == node ? 0 : failed->node, true};
    }
    stop_avoiding(source, node);
    source->failures = source->delay_s = 0;
    source->succeeded_at = now;
    remember_until(source, now + NODE_SUSPECT_PERIOD_S);
}

void pg_backoff_settle(struct pg_backoff_source *source, time_t now)
{
    for (size_t i = 0; i < PG_COUNT(source->pending_starts); i++) {
        struct pg_pending_start *pending = &source->pending_starts[i];
        if (pending->job_id && pending->due <= now) {
            succeed(source, pending->node, pending->due);
            pending->job_id = 0;
        }
    }
    if (source->forget_at <= now)
        *source = (struct pg_backoff_source){0};
}

/* What was observed is not held against a source once it is enforced, nor the other way round. */
static struct pg_backoff_source *look_up(struct pg_backoff *table,
                                         const struct pg_journal_entry *entry)
{
    struct pg_backoff_source *source = find(table, pg_backoff_id(entry));
    if (!source)
        return NULL;
    pg_backoff_settle(source, entry->time);
    bool same = source->user_id == entry->user_id && source->observe == entry->observe;
    return source->id && same ? source : NULL;
}

static struct pg_backoff_source *
add_source(struct pg_backoff *table, const struct pg_journal_entry *entry, const char *captures)
{
    uint64_t id = pg_backoff_id(entry);
    pg_backoff_clear(table, id);
    struct pg_backoff_source *source = make_room(table, id);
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
    wait->seconds = wait->failures = 0;
    wait->avoided_nodes[0] = '\0';
    if (!source)
        return;
    wait->seconds = source->delay_s = delay_s_after(profile, source->failures);
    wait->failures = source->failures;
    wait->failed_job = source->failed_job;
    memcpy(wait->reason, source->reason, sizeof wait->reason);
    char *end = wait->avoided_nodes;
    for (size_t i = 0; i < profile->avoid_nodes && source->avoided_nodes[i].until > entry->time;
         i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), source->avoided_nodes[i].name);
}

/* A job id of 0 finds a free one. */
static struct pg_pending_start *pending_start_of(struct pg_backoff_source *source, uint32_t job_id)
{
    for (size_t i = 0; i < PG_COUNT(source->pending_starts); i++)
        if (source->pending_starts[i].job_id == job_id)
            return &source->pending_starts[i];
    return NULL;
}

/* With no free slot the start is not tracked: any older pending one can still end the streak. */
static void start(struct pg_backoff_source *source, const struct pg_profile *profile,
                  const struct pg_journal_entry *entry)
{
    struct pg_pending_start *pending = pending_start_of(source, 0);
    uint64_t node = mix(0, entry->node);
    if (!profile->min_run_time && !source->proving_s) {
        succeed(source, node, entry->time);
    } else if (pending) {
        pg_seconds least = profile->min_run_time / PG_SECOND + VERDICT_SLACK_S;
        time_t due = entry->time + (least > source->proving_s ? least : source->proving_s);
        *pending = (struct pg_pending_start){entry->job_id, node, due};
        remember_until(source, due + 1);
    }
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

static bool counts_against(const struct pg_backoff_source *source,
                           const struct pg_journal_entry *entry)
{
    /* An observed pilot fails its checks, runs all the same, and then ends early. */
    bool counted = entry->event == PG_EVENT_END && entry->job_id == source->failed_job;
    uint64_t node = mix(0, entry->node);
    const struct pg_failed_node *failed = &source->failed_nodes[place_of(source, node)];
    bool is_nodes_fault = node && failed->node == node && failed->suspect &&
                          entry->time - NODE_SUSPECT_PERIOD_S < source->succeeded_at;
    return !counted && !is_nodes_fault;
}

static uint32_t proving_s_after(const struct pg_journal_entry *entry)
{
    uint64_t seconds = (uint64_t)entry->run_time_s * 5 / 4 + PROVING_MARGIN_S;
    if (!entry->exit_counts)
        return 0;
    return seconds < LONGEST_PROVING_S ? (uint32_t)seconds : LONGEST_PROVING_S;
}

static uint32_t fail(struct pg_backoff_source *source, const struct pg_profile *profile,
                     const struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot)
{
    struct pg_pending_start *pending = pending_start_of(source, entry->job_id);
    if (pending)
        pending->job_id = 0;
    source->proving_s = proving_s_after(entry);
    if (profile->avoid_nodes)
        avoid(source, entry->node, entry->time + profile->backoff_max / PG_SECOND);
    if (!counts_against(source, entry))
        return 0;
    note_failed_node(source, (struct pg_failed_node){mix(0, entry->node), false});
    if (was_submitted_before_failure(source, pilot))
        return 0;

    source->failures += source->failures < UINT32_MAX;
    source->failed_at = entry->time;
    source->failed_job = entry->job_id;
    source->submissions_before = pilot->next_submission;
    SET_TEXT(source->reason, entry->reason);
    SET_TEXT(source->node, entry->node);
    source->delay_s = delay_s_after(profile, source->failures);
    remember_until(source, entry->time + source->delay_s + RETENTION_S);
    return source->failures;
}

uint32_t pg_backoff_learn(struct pg_backoff *table, const struct pg_profile *profile,
                          const struct pg_journal_entry *entry,
                          const struct pg_backoff_pilot *pilot)
{
    bool failed = pg_journal_entry_is_failure(entry);
    bool started = entry->event == PG_EVENT_LAUNCH && entry->outcome == PG_OUTCOME_ALLOWED;
    if (!profile || !(profile->backoff_after || profile->avoid_nodes) || !(failed || started))
        return 0;

    struct pg_backoff_source *source = look_up(table, entry);
    if (!source && (failed || profile->min_run_time))
        source = add_source(table, entry, pilot->captures);
    if (source && started)
        start(source, profile, entry);
    return source && failed ? fail(source, profile, entry, pilot) : 0;
}

void pg_backoff_restore(struct pg_backoff *table, const struct pg_backoff_source *source)
{
    if (!find(table, source->id))
        *make_room(table, source->id) = *source;
}

void pg_backoff_clear(struct pg_backoff *table, uint64_t id)
{
    struct pg_backoff_source *source = find(table, id);
    if (source)
        *source = (struct pg_backoff_source){0};
}

#define AVOIDED_KEY "avoided"
#define PENDING_START_KEY "trial"

/* These keys are stored. */
#define SAVED(key, member) PG_MEMBER(struct pg_backoff_source, key, member)
static const struct pg_member numbers[] = {SAVED("id", id),
                                           SAVED("user_id", user_id),
                                           SAVED("failures", failures),
                                           SAVED("observe", observe),
                                           SAVED("forget_at", forget_at),
                                           SAVED("failed_at", failed_at),
                                           SAVED("failed_job", failed_job),
                                           SAVED("succeeded_at", succeeded_at),
                                           SAVED("delay", delay_s),
                                           SAVED("proving", proving_s),
                                           {0}};
/* Here the size is that of an array. */
#define SAVED_TEXT(member)                                                                         \
    {                                                                                              \
#member, offsetof(struct pg_backoff_source, member),                                       \
            sizeof(((struct pg_backoff_source *)0)->member)                                        \
    }
static const struct pg_member texts[] = {SAVED_TEXT(profile), SAVED_TEXT(captures),
                                         SAVED_TEXT(reason), SAVED_TEXT(node)};

pg_pairs pg_backoff_encode(struct pg_pool *pool, const struct pg_backoff_source *source)
{
    pg_pairs message = {0};
    pg_members_encode(pool, &message, numbers, source);
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        pg_pairs_add(pool, &message, texts[i].key, (const char *)source + texts[i].offset);
    for (size_t i = 0; i < PG_COUNT(source->pending_starts); i++) {
        const struct pg_pending_start *pending = &source->pending_starts[i];
        if (pending->job_id)
            pg_pairs_add(pool, &message, PENDING_START_KEY,
                         pg_format(pool, "%" PRIu32 " %" PRIu64 " %lld", pending->job_id,
                                   pending->node, (long long)pending->due));
    }
    for (size_t i = PG_BACKOFF_NODES; i-- > 0;) {
        const struct pg_failed_node *failed = &source->failed_nodes[i];
        if (failed->node)
            pg_pairs_add_number(pool, &message, failed->suspect ? "suspect_node" : "failed_node",
                                (long long)failed->node);
    }
    for (size_t i = PG_MOST_AVOIDED_NODES; i-- > 0;) {
        const struct pg_avoided_node *node = &source->avoided_nodes[i];
        if (node->until)
            pg_pairs_add(pool, &message, AVOIDED_KEY,
                         pg_format(pool, "%lld %s", (long long)node->until, node->name));
    }
    return message;
}

static struct pg_pending_start decode_pending_start(struct pg_pool *pool, const char *text)
{
    pg_strings words = pg_split(pool, text, ' ');
    uint64_t job_id;
    uint64_t node;
    uint64_t due;
    if (words.count == 3 && pg_parse_number(words.items[0], UINT32_MAX, &job_id) &&
        pg_parse_number(words.items[1], INT64_MAX, &node) &&
        pg_parse_number(words.items[2], INT64_MAX / 2, &due))
        return (struct pg_pending_start){(uint32_t)job_id, node, (time_t)due};
    return (struct pg_pending_start){0};
}

static void decode_avoided(struct pg_pool *pool, struct pg_backoff_source *source, const char *text)
{
    pg_strings words = pg_split(pool, text, ' ');
    uint64_t until;
    if (words.count == 2 && pg_parse_number(words.items[0], INT64_MAX / 2, &until))
        avoid(source, words.items[1], (time_t)until);
}

struct pg_backoff_source pg_backoff_decode(struct pg_pool *pool, pg_pairs message)
{
    struct pg_backoff_source source = {0};
    pg_members_decode(message, numbers, &source);
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        set_text((char *)&source + texts[i].offset, texts[i].size,
                 pg_pairs_get(message, texts[i].key));
    pg_strings pending_starts = pg_pairs_get_all(pool, message, PENDING_START_KEY);
    for (size_t i = 0; i < pending_starts.count && i < PG_COUNT(source.pending_starts); i++)
        source.pending_starts[i] = decode_pending_start(pool, pending_starts.items[i]);
    PG_EACH (pair, message) {
        struct pg_failed_node failed = {.suspect = pg_equal(pair->key, "suspect_node")};
        if ((failed.suspect || pg_equal(pair->key, "failed_node")) &&
            pg_parse_number(pair->value, INT64_MAX, &failed.node))
            note_failed_node(&source, failed);
        if (pg_equal(pair->key, AVOIDED_KEY))
            decode_avoided(pool, &source, pair->value);
    }
    return source;
}
