/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/backoff_codec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/pairs_codec.h"

/* All these keys are stored. An item's members come first, and its bare name ends it. */
#define VERSION_KEY "table_version"
#define PENDING_START_KEY "trial"
#define OLD_AVOIDED_KEY "avoided" /* "UNTIL NAME", among the members of a source of 1.0.0's */

#define SOURCE(member) PG_MEMBER(struct pg_backoff_source, #member, member)
static const struct pg_member source_members[] = {
    SOURCE(id),
    SOURCE(user_id),
    SOURCE(failures),
    SOURCE(observe),
    SOURCE(forget_at),
    SOURCE(failed_at),
    SOURCE(failed_job),
    SOURCE(succeeded_at),
    PG_MEMBER(struct pg_backoff_source, "delay", delay_s),
    PG_MEMBER(struct pg_backoff_source, "proving", proving_s),
    SOURCE(profile),
    SOURCE(captures),
    SOURCE(reason),
    SOURCE(node),
    SOURCE(is_probing),
    SOURCE(hold_s),
    SOURCE(avoids_until),
    SOURCE(failed_in),
    SOURCE(streak),
    SOURCE(streak_nodes),
    SOURCE(streak_number),
    SOURCE(last_failure_at),
    SOURCE(flaky_until),
    SOURCE(drained_node),
    SOURCE(prolog_failures),
    SOURCE(was_refused),
    {0}};

#define NODE(member) PG_MEMBER(struct pg_avoided_node, #member, member)
static const struct pg_member node_members[] = {
    NODE(source),        NODE(strikes),     NODE(until), NODE(forget_at),
    NODE(streak_number), NODE(has_refused), NODE(name),  {0}};

#define PAUSE(member) PG_MEMBER(struct pg_pause, #member, member)
const struct pg_member pg_pause_members[] = {PAUSE(profile),
                                             PAUSE(user_id),
                                             PAUSE(captures),
                                             PAUSE(by),
                                             PAUSE(reason),
                                             PAUSE(is_automatic),
                                             PAUSE(since),
                                             PAUSE(until),
                                             PAUSE(hold_s),
                                             PAUSE(is_idle),
                                             {0}};

#define COUNT(member) PG_MEMBER(struct pg_pilot_count, #member, member)
static const struct pg_member count_members[] = {
    COUNT(source), COUNT(user_id), COUNT(submitted), COUNT(offset), {0}};

struct pg_backoff_lists pg_backoff_list(struct pg_pool *pool, struct pg_backoff *table, time_t now)
{
    struct pg_backoff_lists lists = {0};
    for (size_t i = 0; i < PG_BACKOFF_SOURCES; i++) {
        struct pg_backoff_source *source = &table->sources[i];
        if (source->id)
            pg_backoff_settle(table, source, now);
        if (source->failed_at || source->pending_starts->job_id)
            PG_PUSH(pool, &lists.sources, *source);
    }
    PG_EACH (node, table->nodes)
        if (node->until > now)
            PG_PUSH(pool, &lists.nodes, *node);
    pg_pauses_remove(&table->pauses, NULL, now);
    PG_EACH (pause, table->pauses)
        PG_PUSH(pool, &lists.pauses, *pause);
    for (size_t i = 0; i < PG_COUNTED_SOURCES; i++)
        if (table->counts.items[i].submitted)
            PG_PUSH(pool, &lists.counts, table->counts.items[i]);
    lists.version = table->version;
    return lists;
}

void pg_backoff_put_back(struct pg_backoff *table, const struct pg_backoff_lists *lists, time_t now)
{
    table->version += lists->version + 1;
    PG_EACH (source, lists->sources)
        pg_backoff_restore(table, source);
    PG_EACH (node, lists->nodes)
        if (!pg_avoided_nodes_find(&table->nodes, node->source, node->name, now))
            pg_avoided_nodes_add(&table->nodes, node, now);
    PG_EACH (pause, lists->pauses)
        pg_pauses_add(&table->pauses, pause, now);
    PG_EACH (count, lists->counts)
        *pg_pilot_counts_of(&table->counts, count->source, count->user_id) = *count;
}

static void add_item(struct pg_pool *pool, pg_pairs *message, const char *name,
                     const struct pg_member *members, const void *item, pg_pairs more)
{
    pg_members_encode(pool, &more, members, item);
    pg_pairs_nest(pool, message, pg_concat(pool, name, "."), more);
    pg_pairs_add(pool, message, name, NULL);
}

static pg_pairs lists_of(struct pg_pool *pool, const struct pg_backoff_source *source)
{
    pg_pairs pairs = {0};
    for (size_t i = 0; i < PG_COUNT(source->pending_starts); i++) {
        const struct pg_pending_start *pending = &source->pending_starts[i];
        if (pending->job_id)
            pg_pairs_add(pool, &pairs, PENDING_START_KEY,
                         pg_format(pool, "%" PRIu32 " %" PRIu64 " %lld", pending->job_id,
                                   pending->node, (long long)pending->due));
    }
    for (size_t i = PG_BACKOFF_NODES; i-- > 0;) {
        const struct pg_failed_node *failed = &source->failed_nodes[i];
        if (failed->node)
            pg_pairs_add_number(pool, &pairs, failed->suspect ? "suspect_node" : "failed_node",
                                (long long)failed->node);
    }
    return pairs;
}

void pg_backoff_encode(struct pg_pool *pool, pg_pairs *message,
                       const struct pg_backoff_lists *lists)
{
    pg_pairs_add_number(pool, message, VERSION_KEY, (long long)lists->version);
    PG_EACH (source, lists->sources)
        add_item(pool, message, "source", source_members, source, lists_of(pool, source));
    PG_EACH (node, lists->nodes)
        add_item(pool, message, "node", node_members, node, (pg_pairs){0});
    PG_EACH (pause, lists->pauses)
        add_item(pool, message, "pause", pg_pause_members, pause, (pg_pairs){0});
    PG_EACH (count, lists->counts)
        add_item(pool, message, "count", count_members, count, (pg_pairs){0});
}

static uint64_t number_at(pg_strings words, size_t at, uint64_t most)
{
    uint64_t number = 0;
    if (at < words.count)
        pg_parse_number(words.items[at], most, &number);
    return number;
}

static void add_source(struct pg_pool *pool, struct pg_backoff_lists *lists, pg_pairs pairs)
{
    struct pg_backoff_source source = {0};
    size_t pending = 0;
    pg_members_decode(pairs, source_members, &source);
    PG_EACH (pair, pairs) {
        pg_strings words = pg_split(pool, pair->value ? pair->value : "", ' ');
        struct pg_failed_node failed = {number_at(words, 0, INT64_MAX),
                                        pg_equal(pair->key, "suspect_node")};
        if (failed.suspect || pg_equal(pair->key, "failed_node"))
            pg_backoff_note_failed_node(&source, failed);
        if (pg_equal(pair->key, PENDING_START_KEY) && pending < PG_COUNT(source.pending_starts))
            source.pending_starts[pending++] =
                (struct pg_pending_start){(uint32_t)failed.node, number_at(words, 1, INT64_MAX),
                                          (time_t)number_at(words, 2, INT64_MAX / 2)};
        if (pg_equal(pair->key, OLD_AVOIDED_KEY) && words.count == 2) {
            time_t until = (time_t)failed.node;
            source.avoids_until = until > source.avoids_until ? until : source.avoids_until;
            struct pg_avoided_node node = {source.id, 1, until, .forget_at = until};
            snprintf(node.name, sizeof node.name, "%s", words.items[1]);
            source.failed_in = 1;
            PG_PUSH(pool, &lists->nodes, node);
        }
    }
    PG_PUSH(pool, &lists->sources, source);
}

/* Takes a list of any type, whose room is zeroed. */
#define ADD_ITEM(list, members)                                                                    \
    (pg_members_decode(item, members, pg_list_room(pool, &(list), sizeof *(list).items)),          \
     (void)(list).count++)

struct pg_backoff_lists pg_backoff_decode(struct pg_pool *pool, pg_pairs message)
{
    struct pg_backoff_lists lists = {.version =
                                         (uint64_t)pg_pairs_get_number(message, VERSION_KEY, 0)};
    pg_pairs item = {0};
    PG_EACH (pair, message) {
        const char *dot = strchr(pair->key, '.');
        if (dot) {
            pg_pairs_add(pool, &item, dot + 1, pair->value);
            continue;
        }
        if (pg_equal(pair->key, "source") && lists.sources.count < PG_BACKOFF_SOURCES)
            add_source(pool, &lists, item);
        else if (pg_equal(pair->key, "node") && lists.nodes.count < PG_AVOIDED_NODES)
            ADD_ITEM(lists.nodes, node_members);
        else if (pg_equal(pair->key, "pause") && lists.pauses.count < PG_MOST_PAUSES)
            ADD_ITEM(lists.pauses, pg_pause_members);
        else if (pg_equal(pair->key, "count") && lists.counts.count < PG_COUNTED_SOURCES)
            ADD_ITEM(lists.counts, count_members);
        item.count = 0;
    }
    return lists;
}
