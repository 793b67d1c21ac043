/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/workers/pilots.h"

#include <stdlib.h>
#include <string.h>

#include "base/members.h"
#include "base/pairs_codec.h"
#include "core/backoff.h"

#define FORMAT "pilotguard-queue 1"

/* These keys are stored. A bare "pilot" ends each one's. */
#define M(member) PG_MEMBER(struct pg_watched_pilot, #member, member)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it names a member */
#define SETTING(name) M(name.ours), M(name.earlier), M(name.is_changing), M(name.earlier_was_ours)
static const struct pg_member members[] = {M(id),        M(array_id),     M(submitted_at),
                                           M(tag),       M(is_array),     M(was_launched),
                                           M(has_left),  SETTING(begin),  SETTING(excluded),
                                           M(own_begin), M(own_excluded), M(is_delayed),
                                           M(is_let_go), M(probe_at),     {0}};

void pg_watched_pilots_encode(struct pg_text *bytes, pg_watched_pilots pilots)
{
    struct pg_pool scratch = {0};
    pg_pairs pairs = {0};
    pg_pairs_add(&scratch, &pairs, "format", FORMAT);
    pg_pairs_encode(bytes, pairs);
    PG_EACH (pilot, pilots) {
        pg_pool_clear(&scratch);
        pairs = (pg_pairs){0};
        pg_members_encode(&scratch, &pairs, members, pilot);
        pg_pairs_add(&scratch, &pairs, "pilot", NULL);
        pg_pairs_encode(bytes, pairs);
    }
    pg_pool_clear(&scratch);
}

/* One at a time and into a list of the right size, since there may be 100,000. */
bool pg_watched_pilots_decode(struct pg_pool *pool, char *bytes, size_t length,
                              pg_watched_pilots *pilots)
{
    static const char start[] = "format=" FORMAT;
    static const char mark[] = "\0pilot";
    if (length < sizeof start || memcmp(bytes, start, sizeof start) != 0 || bytes[length - 1])
        return false;
    char *end = bytes + length;
    size_t count = 0;
    for (char *at = bytes; (at = memmem(at, (size_t)(end - at), mark, sizeof mark));
         at += sizeof mark)
        count++;
    *pilots = (pg_watched_pilots){pg_alloc(pool, count, sizeof *pilots->items), 0, count};
    for (char *at = bytes; pilots->count < count; pilots->count++) {
        struct pg_pool_start room;
        struct pg_pool scratch = PG_POOL_IN(&room);
        char *next = (char *)memmem(at, (size_t)(end - at), mark, sizeof mark) + sizeof mark;
        pg_pairs pairs;
        pg_pairs_decode(&scratch, at, (size_t)(next - at), &pairs);
        pg_members_decode(pairs, members, &pilots->items[pilots->count]);
        pg_pool_clear(&scratch);
        if (!pilots->items[pilots->count].tag)
            return false;
        at = next;
    }
    return true;
}

uint64_t pg_steered_value_of_text(const char *text)
{
    return pg_empty(text) ? 0 : pg_hash(text, strlen(text)) | 1;
}

void pg_steered_value_intend(struct pg_steered_value *setting, uint64_t present, uint64_t next)
{
    *setting = (struct pg_steered_value){next, present, true, setting->ours != 0};
}

/* Returns true if somebody else has replaced our value. */
static bool settle(struct pg_steered_value *setting, uint64_t present)
{
    bool had_failed = setting->is_changing && present == setting->earlier;
    bool is_ours = had_failed ? setting->earlier_was_ours : present == setting->ours;
    bool is_replaced = setting->ours && !is_ours && !had_failed;
    *setting = (struct pg_steered_value){.ours = is_ours ? present : 0};
    return is_replaced;
}

static void settle_both(struct pg_pool *pool, struct pg_watched_pilot *pilot, time_t now)
{
    const struct pg_queued_job *job = pilot->job;
    if (settle(&pilot->begin, (uint64_t)job->eligible))
        pilot->is_let_go = job->eligible <= now;
    if (!pilot->begin.ours)
        pilot->own_begin = job->eligible > now ? job->eligible : 0;
    pilot->is_delayed &= pilot->begin.ours != 0;
    settle(&pilot->excluded, pg_steered_value_of_text(job->excluded_nodes));
    pilot->own_excluded =
        pilot->excluded.ours ? pg_copy(pool, pilot->own_excluded) : job->excluded_nodes;
}

/* The worker of release 1.0.0 put the tag's nodes after the job's own. */
static void adopt_old_exclusion(struct pg_pool *pool, struct pg_watched_pilot *pilot,
                                const char *avoided)
{
    const char *excluded = pilot->job->excluded_nodes;
    if (!avoided || !excluded ||
        !(pg_equal(excluded, avoided) || pg_ends_with(excluded, pg_concat(pool, ",", avoided))))
        return;
    size_t own = strlen(excluded) - strlen(avoided);
    pilot->own_excluded = pg_copy_bytes(pool, excluded, own ? own - 1 : 0);
    pilot->excluded.ours = pg_steered_value_of_text(excluded);
}

/* What the submit hook has done to it is in its tag. */
static struct pg_watched_pilot meet(struct pg_pool *pool, struct pg_pool *scratch,
                                    struct pg_queued_job *job, const struct pg_tag *tag)
{
    const struct pg_tag_wait *wait = &tag->wait;
    struct pg_tag source = {tag->profile, tag->captures, .observe = tag->observe,
                            .submission = tag->submission};
    struct pg_watched_pilot pilot = {.tag = pg_tag_format(scratch, &source), .job = job};
    uint64_t hold = wait->pause_hold ? wait->pause_hold : wait->avoid_hold;
    pilot.begin.ours = hold ? hold : wait->backoff_until;
    pilot.is_delayed = wait->backoff_until && pilot.begin.ours == wait->backoff_until;
    pilot.own_begin = (time_t)wait->own_begin;
    adopt_old_exclusion(pool, &pilot, wait->avoided_nodes);
    return pilot;
}

static int compare(uint32_t left, uint32_t right)
{
    return (left > right) - (left < right);
}

static int by_id(const void *one, const void *other)
{
    return compare(((const struct pg_watched_pilot *)one)->id,
                   ((const struct pg_watched_pilot *)other)->id);
}

static int by_array(const void *one, const void *other)
{
    return compare(((const struct pg_watched_pilot *)one)->array_id,
                   ((const struct pg_watched_pilot *)other)->array_id);
}

static const struct pg_watched_pilot *search(pg_watched_pilots pilots, struct pg_watched_pilot key,
                                             int (*order)(const void *, const void *))
{
    return pilots.count ? bsearch(&key, pilots.items, pilots.count, sizeof key, order) : NULL;
}

/* Slurm reuses ids. A requeue sets the submit time anew. */
static bool is_same(const struct pg_watched_pilot *known, const struct pg_queued_job *job,
                    const struct pg_tag *tag)
{
    if (known && tag->submission)
        return known->tag && strstr(known->tag, tag->submission);
    return known && (known->submitted_at == job->submitted || job->restarts);
}

/* A task that has got a record of its own has all that its array had. */
static const struct pg_watched_pilot *recall(pg_watched_pilots earlier, pg_watched_pilots arrays,
                                             const struct pg_queued_job *job,
                                             const struct pg_tag *tag)
{
    const struct pg_watched_pilot *known =
        search(earlier, (struct pg_watched_pilot){.id = job->id}, by_id);
    if (!is_same(known, job, tag) && job->array_id)
        known = search(arrays, (struct pg_watched_pilot){.array_id = job->array_id}, by_array);
    return is_same(known, job, tag) ? known : NULL;
}

/* Reading a tag takes several times the memory of what is kept here. */
static void read_source(struct pg_pool *pool, struct pg_pool *scratch,
                        struct pg_watched_pilot *pilot, const struct pg_watched_pilot *neighbour)
{
    struct pg_tag tag;
    pg_tag_read(scratch, pilot->tag, &tag);
    pilot->source = pg_backoff_id(&(struct pg_journal_entry){
        .profile = tag.profile, .user_id = pilot->job->user_id, .captures = tag.captures});
    pilot->read = PG_NEW(pool, struct pg_tag);
    if (neighbour && neighbour->source == pilot->source)
        *pilot->read = *neighbour->read;
    else
        pg_tag_read(pool, pilot->tag, pilot->read);
    pilot->read->observe = tag.observe;
    pilot->read->submission = pg_copy(pool, tag.submission);
}

static void complete(struct pg_pool *pool, struct pg_watched_pilot *pilot, const struct pg_tag *tag,
                     time_t now)
{
    const struct pg_queued_job *job = pilot->job;
    pilot->id = job->id;
    pilot->array_id = job->array_id;
    pilot->submitted_at = job->submitted;
    pilot->is_array = job->waiting_tasks;
    pilot->is_waiting = job->pending;
    pilot->has_left &= job->end_state != NULL;
    pilot->was_launched = !job->pending && (pilot->was_launched || tag->launch != PG_LAUNCH_NONE);
    pilot->has_tag = tag->profile;
    pilot->read->wait =
        (struct pg_tag_wait){.paused_by = pg_copy(pool, tag->wait.paused_by),
                             .paused_reason = pg_copy(pool, tag->wait.paused_reason),
                             .paused_until = tag->wait.paused_until};
    /* A job that runs keeps its exclusion, and would wait with it if it were requeued. */
    if (job->pending)
        settle_both(pool, pilot, now);
    else
        pilot->own_excluded = pg_copy(pool, pilot->own_excluded);
    if (!job->pending)
        pilot->begin = (struct pg_steered_value){0};
}

pg_watched_pilots pg_watched_pilots_find(struct pg_pool *pool, pg_queue jobs,
                                         pg_watched_pilots earlier, time_t now)
{
    struct pg_pool scratch = {0};
    pg_watched_pilots arrays = {0};
    pg_watched_pilots pilots = {pg_alloc(pool, jobs.count, sizeof(struct pg_watched_pilot)), 0,
                                jobs.count};
    PG_EACH (known, earlier)
        if (known->is_array)
            PG_PUSH(pool, &arrays, *known);
    PG_SORT(arrays, by_array);
    PG_SORT(earlier, by_id);

    PG_EACH (job, jobs) {
        struct pg_tag tag;
        pg_pool_clear(&scratch);
        bool has_tag = pg_tag_read(&scratch, job->admin_comment, &tag);
        const struct pg_watched_pilot *known = recall(earlier, arrays, job, &tag);
        if (!known && !has_tag)
            continue;
        struct pg_watched_pilot pilot = known ? *known : meet(pool, &scratch, job, &tag);
        pilot.job = job;
        pilot.tag = pg_copy(pool, pilot.tag);
        read_source(pool, &scratch, &pilot, pilots.count ? &pilots.items[pilots.count - 1] : NULL);
        complete(pool, &pilot, &tag, now);
        PG_PUSH(pool, &pilots, pilot);
    }
    pg_pool_clear(&scratch);
    return pilots;
}
