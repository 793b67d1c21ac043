/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/workers/plan.h"

#include <stdlib.h>

#include "core/delay.h"
#include "slurm/client/hostlist.h"

/* A probe that has not started by then is joined by one of another shape. */
#define PROBE_PATIENCE_S 10
/* For a probe that has started or ended, until the table shows what became of it. */
#define VERDICT_WAIT_S 30
#define END_WAIT_S 3

/* The pilots of one source, sorted by shape and id. */
struct flock {
    struct pg_pool *pool;
    struct pg_plan *plan;
    pg_watched_pilots pilots;
    time_t now;
    struct pg_backoff_source source; /* all 0 if the table has none */
    const struct pg_pause *pause;
    const char *nodes; /* to avoid, or NULL */
};

static int compare(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int by_flock(const void *one, const void *other)
{
    const struct pg_watched_pilot *left = one;
    const struct pg_watched_pilot *right = other;
    int order = compare(left->source, right->source);
    order = order ? order : compare(left->job->shape, right->job->shape);
    return order ? order : compare(left->id, right->id);
}

static int by_shape(const void *one, const void *other)
{
    const struct pg_fit *left = one;
    const struct pg_fit *right = other;
    int order = compare(left->source, right->source);
    return order ? order : compare(left->shape, right->shape);
}

static int by_shape_latest_first(const void *one, const void *other)
{
    const struct pg_fit *left = one;
    const struct pg_fit *right = other;
    int order = by_shape(one, other);
    return order ? order : compare(right->number, left->number);
}

void pg_fits_sort(pg_fits *fits, time_t now)
{
    size_t kept = 0;
    for (size_t i = 0; i < fits->count; i++)
        fits->items[i].number = i;
    PG_SORT(*fits, by_shape_latest_first);
    PG_EACH (fit, *fits)
        if (fit->tested_at > now - PG_FIT_LIFE_S &&
            (!kept || by_shape(fit, &fits->items[kept - 1])))
            fits->items[kept++] = *fit;
    fits->count = kept;
}

/* The pilots from `first` on that share its source, and if asked its shape. */
static pg_watched_pilots run_from(pg_watched_pilots pilots, size_t first, bool of_one_shape)
{
    pg_watched_pilots run = {pilots.items + first, 0, 0};
    while (first + run.count < pilots.count && run.items[run.count].source == run.items->source &&
           (!of_one_shape || run.items[run.count].job->shape == run.items->job->shape))
        run.count++;
    return run;
}

static bool is_steered(const struct pg_watched_pilot *pilot)
{
    return pilot->is_waiting && !pilot->read->observe;
}

/* An array that is at its throttle starts a task the moment that a refused one ends. */
static bool is_in_line(const struct pg_watched_pilot *pilot)
{
    return is_steered(pilot) && !pilot->job->held;
}

/* Would Slurm schedule it, but for us? */
static bool is_ready(const struct pg_watched_pilot *pilot)
{
    return is_in_line(pilot) && !pilot->job->awaits_others;
}

/* Slurm cannot tell where one component of many would run. */
static bool can_avoid(const struct pg_watched_pilot *pilot)
{
    return is_steered(pilot) && !pilot->job->is_component && pg_empty(pilot->job->required_nodes);
}

/* The first component's wait is the whole job's. */
static bool can_wait(const struct pg_watched_pilot *pilot)
{
    return is_steered(pilot) && !pilot->job->follows_component;
}

static time_t probe_due(const struct flock *flock)
{
    return flock->source.failed_at + flock->source.delay_s;
}

static bool is_probe(const struct flock *flock, const struct pg_watched_pilot *pilot)
{
    return flock->source.is_probing && pilot->probe_at >= probe_due(flock);
}

static bool is_under_way(const struct flock *flock, const struct pg_watched_pilot *pilot)
{
    const struct pg_queued_job *job = pilot->job;
    if (job->pending || job->started < probe_due(flock))
        return false;
    for (size_t i = 0; i < PG_COUNT(flock->source.pending_starts); i++)
        if (flock->source.pending_starts[i].job_id == pilot->id && job->active)
            return true;
    if (job->active)
        return job->is_configuring || flock->now < job->started + VERDICT_WAIT_S;
    return flock->now < job->ended + END_WAIT_S;
}

/* The oldest pilot that could start at that time; of an array, a task that has its own record. */
static struct pg_watched_pilot *better_probe(struct pg_watched_pilot *best,
                                             struct pg_watched_pilot *pilot, time_t at)
{
    if (!is_ready(pilot) || !can_wait(pilot) || pilot->own_begin > at)
        return best;
    if (best && (best->job->waiting_tasks > 1) != (pilot->job->waiting_tasks > 1))
        return best->job->waiting_tasks > 1 ? pilot : best;
    return !best || pilot->id < best->id ? pilot : best;
}

/*
 * A second pilot of the same shape would fare no better in the scheduler. Returns the array that
 * must first give up a task, or NULL.
 */
static struct pg_watched_pilot *choose_probe(const struct flock *flock)
{
    time_t at = probe_due(flock) > flock->now ? probe_due(flock) : flock->now;
    struct pg_watched_pilot *best = NULL;
    for (size_t first = 0; first < flock->pilots.count;) {
        pg_watched_pilots shape = run_from(flock->pilots, first, true);
        struct pg_watched_pilot *next = best;
        bool has_probe = false;
        PG_EACH (pilot, shape) {
            bool is_out = is_probe(flock, pilot) && is_ready(pilot);
            time_t out_at = pilot->job->eligible > pilot->probe_at && pilot->is_delayed
                                ? pilot->job->eligible
                                : pilot->probe_at;
            if (is_under_way(flock, pilot) || (is_out && flock->now < out_at + PROBE_PATIENCE_S))
                return NULL;
            has_probe |= is_out;
            next = better_probe(next, pilot, at);
        }
        best = has_probe ? best : next;
        first += shape.count;
    }
    if (best && best->job->waiting_tasks > 1)
        return best;
    if (best)
        best->probe_at = at;
    return NULL;
}

/* A wait is renewed only when it is running out, since each renewal costs a request. */
static time_t held_until(const struct flock *flock, const struct pg_watched_pilot *pilot,
                         uint32_t hold_s, time_t end)
{
    time_t until = pg_delay_hold_until(hold_s, end, flock->now);
    time_t ours = (time_t)pilot->begin.ours;
    bool lasts = ours <= until && ours - flock->now >= (until - flock->now) / 2 && until != end;
    return lasts ? ours : until;
}

/* The begin time that we want it to have, or 0 for its own. */
static time_t begin_of(const struct flock *flock, const struct pg_watched_pilot *pilot)
{
    const struct pg_backoff_source *source = &flock->source;
    time_t delayed = pilot->is_delayed && source->delay_s ? (time_t)pilot->begin.ours : 0;
    time_t begin = delayed;
    if (!can_wait(pilot))
        return flock->pause ? 0 : delayed;
    if (flock->pause)
        begin = held_until(flock, pilot, flock->pause->hold_s, flock->pause->until);
    else if (is_probe(flock, pilot) && !pilot->is_let_go)
        begin = delayed > probe_due(flock) ? delayed : probe_due(flock);
    else if (source->is_probing && !pilot->is_let_go)
        begin = held_until(flock, pilot, source->hold_s, pilot->job->latest_begin);
    if (!flock->pause && pilot->job->latest_begin && begin > pilot->job->latest_begin)
        begin = pilot->job->latest_begin;
    return begin > flock->now && begin > pilot->own_begin ? begin : 0;
}

static bool shows(const struct pg_tag_wait *wait, const struct pg_pause *pause)
{
    if (!pause)
        return !wait->paused_by;
    return pg_equal(wait->paused_by, pause->by) && wait->paused_until == (uint64_t)pause->until &&
           pg_equal(wait->paused_reason, *pause->reason ? pause->reason : NULL);
}

static void set_exclusion(const struct flock *flock, struct pg_change *change, bool avoids)
{
    const struct pg_watched_pilot *pilot = change->pilot;
    if (avoids)
        change->excluded = pg_empty(pilot->own_excluded)
                               ? flock->nodes
                               : pg_format(flock->pool, "%s,%s", pilot->own_excluded, flock->nodes);
    change->sets_excluded = pg_steered_value_of_text(change->excluded) != pilot->excluded.ours;
}

static void steer(const struct flock *flock, struct pg_watched_pilot *pilot, bool avoids)
{
    struct pg_change change = {pilot, .begin = begin_of(flock, pilot)};
    if (!pilot->is_waiting)
        return;
    /* A wait that has run out by itself needs no undoing. */
    time_t ours = (time_t)pilot->begin.ours > flock->now ? (time_t)pilot->begin.ours : 0;
    change.sets_begin = change.begin != ours;
    change.pause = is_steered(pilot) ? flock->pause : NULL;
    change.sets_pause = pilot->has_tag && !shows(&pilot->read->wait, change.pause) &&
                        (change.begin || pilot->job->eligible > flock->now);
    pilot->is_let_go &= flock->source.is_probing;
    set_exclusion(flock, &change, avoids && can_avoid(pilot));
    if (change.sets_begin || change.sets_excluded || change.sets_pause)
        PG_PUSH(flock->pool, &flock->plan->changes, change);
}

enum fitting {
    FITS,
    DOES_NOT_FIT,
    ON_TRIAL,
    CANNOT_BE_TRIED,
};

/* An exclusion goes on one pilot first, and on the rest only if that could still start. */
static enum fitting try_on(const struct flock *flock, pg_watched_pilots shape, pg_fits fits)
{
    struct pg_fit fit = {flock->source.id, shape.items->job->shape,
                         pg_steered_value_of_text(flock->nodes), flock->source.failed_in,
                         .tested_at = flock->now};
    const struct pg_fit *known =
        fits.count ? bsearch(&fit, fits.items, fits.count, sizeof fit, by_shape) : NULL;
    if (known && known->nodes == fit.nodes && (known->fits || known->failed_in == fit.failed_in))
        return known->fits ? FITS : DOES_NOT_FIT;
    struct pg_change change = {.is_trial = true, .fit = fit};
    /* The youngest is the least likely to start meanwhile. */
    PG_EACH (pilot, shape)
        if (can_avoid(pilot) && is_in_line(pilot) &&
            (is_ready(pilot) || !change.pilot || !is_ready(change.pilot)))
            change.pilot = pilot;
    if (!change.pilot)
        return CANNOT_BE_TRIED;
    set_exclusion(flock, &change, true);
    PG_PUSH(flock->pool, &flock->plan->changes, change);
    return ON_TRIAL;
}

/* Has one of them just been on a node that the source avoids? */
static bool has_met_bad_node(const struct flock *flock, pg_watched_pilots shape)
{
    PG_EACH (pilot, shape) {
        const struct pg_queued_job *job = pilot->job;
        time_t at = job->ended && !job->active ? job->ended : job->started;
        if (job->first_node && flock->now < at + VERDICT_WAIT_S &&
            pg_hostlist_has(flock->nodes, job->first_node))
            return true;
    }
    return false;
}

static void plan_flock(const struct flock *flock, pg_fits fits)
{
    bool may_fit = false;
    bool is_burning = false;
    size_t exposed = 0; /* the pilots in line that cannot keep off the bad nodes */
    struct pg_watched_pilot *array =
        flock->source.is_probing && !flock->pause ? choose_probe(flock) : NULL;
    for (size_t first = 0; first < flock->pilots.count;) {
        pg_watched_pilots shape = run_from(flock->pilots, first, true);
        enum fitting fitting = flock->nodes ? try_on(flock, shape, fits) : CANNOT_BE_TRIED;
        bool is_safe = !flock->nodes || fitting == FITS || fitting == ON_TRIAL;
        size_t before = exposed;
        PG_EACH (pilot, shape) {
            if (!is_safe && is_in_line(pilot))
                exposed += pilot->job->waiting_tasks ? pilot->job->waiting_tasks : 1;
            if (fitting != ON_TRIAL)
                steer(flock, pilot, fitting == FITS);
        }
        array = fitting == ON_TRIAL ? NULL : array;
        may_fit |= is_safe;
        is_burning |= exposed > before && has_met_bad_node(flock, shape);
        first += shape.count;
    }
    /* Last of all, so that the task inherits just what is remembered of its array. */
    if (array)
        PG_PUSH(flock->pool, &flock->plan->changes, (struct pg_change){array, .splits = true});
    /* A dispatcher that sends one pilot at a time has no queue to lose, and back-off slows it. */
    if (exposed > 1 && (is_burning || !may_fit) && !flock->source.is_probing)
        PG_PUSH(flock->pool, &flock->plan->stuck, flock->source.id);
    flock->plan->is_steering |=
        flock->nodes || flock->pause || flock->source.delay_s || flock->source.prolog_failures;
}

/* In observe mode, the table only says what would have been done. */
static void look_up(struct flock *flock, const struct pg_backoff_lists *table)
{
    const struct pg_watched_pilot *pilot = flock->pilots.items;
    pg_strings nodes = {0};
    PG_EACH (source, table->sources)
        if (source->id == pilot->source && !source->observe)
            flock->source = *source;
    if (flock->source.id)
        PG_EACH (node, table->nodes)
            if (node->source == pilot->source && node->until > flock->now)
                PG_PUSH(flock->pool, &nodes, node->name);
    flock->nodes = nodes.count ? pg_hostlist_format(flock->pool, nodes) : NULL;
    flock->pause = pg_pauses_find(
        table->pauses.items, table->pauses.count, pilot->read->profile, pilot->job->user_id,
        pg_pause_captures(flock->pool, pilot->read->captures), flock->now);
}

struct pg_plan pg_plan_queue(struct pg_pool *pool, const struct pg_backoff_lists *table,
                             pg_fits fits, pg_watched_pilots pilots, time_t now)
{
    struct pg_plan plan = {0};
    PG_SORT(pilots, by_flock);
    for (size_t first = 0; first < pilots.count;) {
        struct flock flock = {pool, &plan, run_from(pilots, first, false), .now = now};
        look_up(&flock, table);
        plan_flock(&flock, fits);
        first += flock.pilots.count;
    }
    return plan;
}

void pg_change_intend(const struct pg_change *change)
{
    struct pg_watched_pilot *pilot = change->pilot;
    if (change->sets_begin) {
        pg_steered_value_intend(&pilot->begin, (uint64_t)pilot->job->eligible,
                                (uint64_t)change->begin);
        pilot->is_delayed = false;
    }
    if (change->sets_excluded)
        pg_steered_value_intend(&pilot->excluded,
                                pg_steered_value_of_text(pilot->job->excluded_nodes),
                                pg_steered_value_of_text(change->excluded));
}
