/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/workers/look.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "core/queue_protocol.h"
#include "os/file.h"
#include "slurm/client/controller.h"
#include "slurm/client/pending_job.h"

#define LARGEST_FILE (1024 * PG_MIB)
/* A pilot on trial may have started meanwhile, and then another is tried. */
#define MOST_ROUNDS 4
/* A job must not start between the reading and the writing of its tag. */
#define LEAST_WAIT_FOR_TAG_S 2
#define MANY_CHANGES 500

struct looking {
    struct pg_watched_user *user;
    struct pg_pool *pool; /* for this look alone */
    struct pg_backoff_lists table;
    pg_watched_pilots pilots;
    struct pg_user_look result;
};

static void complain(struct pg_pool *pool, struct pg_error error)
{
    pg_say_to_plugin(pool, PG_QUEUE_SAY_ERROR, error.message, (pg_pairs){0});
}

static const char *path_of(struct pg_pool *pool, const struct pg_watched_user *user)
{
    return pg_format(pool, "%s/%u", user->folder, user->id);
}

static void read_file(struct pg_watched_user *user)
{
    struct pg_pool *pool = &user->pool;
    const char *path = path_of(pool, user);
    struct pg_file file;
    struct pg_error error = {0};
    user->is_read = true;
    if (pg_file_read(pool, path, LARGEST_FILE, &file, &error) &&
        !pg_watched_pilots_decode(pool, file.bytes, file.length, &user->pilots))
        pg_fail(pool, &error, "%s is damaged, so its pilots' waits must run out by themselves",
                path);
    if (error.message && error.number != ENOENT)
        complain(pool, error);
}

/* A full disk must not let the queue burn, so the worker then goes by its memory alone. */
static void save(struct looking *looking)
{
    struct pg_watched_user *user = looking->user;
    struct pg_pool kept = {0};
    struct pg_text bytes = {.pool = &kept};
    struct pg_error error;
    const char *path = path_of(looking->pool, user);
    pg_watched_pilots_encode(&bytes, looking->pilots);
    uint64_t hash = pg_hash(bytes.bytes, bytes.length);
    if (!looking->pilots.count)
        unlink(path);
    else if (hash != user->saved &&
             !(pg_file_make_folder(looking->pool, user->folder, 0750, &error) &&
               pg_file_replace(looking->pool, path, bytes.bytes, bytes.length, 0640, &error))) {
        complain(looking->pool, error);
        hash = 0;
    }
    user->saved = hash;

    pg_fits fits = user->fits;
    user->fits = (pg_fits){0};
    PG_EACH (fit, fits)
        PG_PUSH(&kept, &user->fits, *fit);
    user->pilots = (pg_watched_pilots){0};
    pg_watched_pilots_decode(&kept, bytes.bytes, bytes.length, &user->pilots);
    pg_pool_clear(&user->pool);
    user->pool = kept;
}

/* A node that has left the cluster would have Slurm refuse the whole list. */
static void drop_unknown_nodes(struct looking *looking, pg_nodes nodes)
{
    const struct pg_backoff_lists all = looking->table;
    looking->table.nodes.items = NULL;
    looking->table.nodes.count = 0;
    PG_EACH (node, all.nodes)
        if (pg_nodes_find(nodes, node->name))
            PG_PUSH(looking->pool, &looking->table.nodes, *node);
}

static bool avoids_nodes(const struct looking *looking, time_t now)
{
    PG_EACH (source, looking->table.sources)
        if (source->user_id == looking->user->id && !source->observe && source->avoids_until > now)
            return true;
    return false;
}

/* The job is read again, so that nobody's edit of its comment is lost. */
static bool write_pause(struct pg_pool *pool, const struct pg_change *change,
                        struct pg_error *error)
{
    const struct pg_pause *pause = change->pause;
    pg_queue parts = {0};
    struct pg_tag tag;
    if (!pg_queue_load_job(pool, change->pilot->id, &parts, error))
        return false;
    PG_EACH (job, parts) {
        if (job->id != change->pilot->id || !job->pending ||
            job->eligible < time(NULL) + LEAST_WAIT_FOR_TAG_S ||
            !pg_tag_read(pool, job->admin_comment, &tag))
            continue;
        tag.wait.paused_by = pause ? pause->by : NULL;
        tag.wait.paused_reason = pause && *pause->reason ? pause->reason : NULL;
        tag.wait.paused_until = pause ? (uint64_t)pause->until : 0;
        struct pg_job_changes changes = {.admin_comment =
                                             pg_tag_write(pool, job->admin_comment, &tag)};
        return pg_pending_job_change(pool, job, &changes, error);
    }
    return true;
}

static bool set(struct pg_pool *pool, const struct pg_change *change, struct pg_error *error)
{
    const struct pg_watched_pilot *pilot = change->pilot;
    struct pg_queued_job *job = pilot->job;
    const char *own = pilot->own_excluded ? pilot->own_excluded : "";
    struct pg_job_changes changes = {.sets_begin = change->sets_begin,
                                     .begin = change->begin ? change->begin : pilot->own_begin};
    if (change->sets_excluded)
        changes.excluded_nodes = change->excluded ? change->excluded : own;
    if ((change->sets_begin || change->sets_excluded) &&
        !pg_pending_job_change(pool, job, &changes, error))
        return false;
    /* The next round plans on this. */
    job->eligible = change->sets_begin ? changes.begin : job->eligible;
    job->excluded_nodes = change->sets_excluded ? changes.excluded_nodes : job->excluded_nodes;
    return true;
}

static bool split(struct pg_pool *pool, const struct pg_queued_job *job, struct pg_error *error)
{
    struct pg_job_changes changes = {.sets_begin = true, .begin = job->eligible, .splits = true};
    return pg_pending_job_change(pool, job, &changes, error);
}

static void carry_out(struct looking *looking, const struct pg_change *change, bool is_last_round)
{
    struct pg_pool scratch = {0};
    struct pg_error error = {0};
    struct pg_watched_pilot *pilot = change->pilot;
    bool is_done = change->splits ? split(&scratch, pilot->job, &error)
                                  : (!change->sets_pause || change->pause ||
                                     write_pause(&scratch, change, &error)) &&
                                        set(&scratch, change, &error);
    looking->result.must_return |= change->splits && is_done;
    if (change->is_trial && (is_done || is_last_round)) {
        struct pg_fit fit = change->fit;
        fit.fits = is_done && pg_pending_job_can_start(&scratch, pilot->job);
        PG_PUSH(&looking->user->pool, &looking->user->fits, fit);
    }
    pilot->is_waiting = is_done;
    if (!is_done && error.number != EALREADY)
        complain(&scratch, error);
    pg_pool_clear(&scratch);
}

/* The waits come first, since the notes of a pause take twice as long, and nothing hangs on them.
 */
static bool carry_out_all(struct looking *looking, const struct pg_plan *plan, bool is_last_round)
{
    bool has_trials = false;
    PG_EACH (change, plan->changes)
        pg_change_intend(change);
    if (plan->changes.count)
        save(looking);
    PG_EACH (change, plan->changes) {
        has_trials |= change->is_trial;
        carry_out(looking, change, is_last_round);
    }
    PG_EACH (change, plan->changes) {
        struct pg_pool scratch = {0};
        struct pg_error error;
        if (change->sets_pause && change->pause && !write_pause(&scratch, change, &error))
            complain(&scratch, error);
        if (change->sets_pause)
            change->pilot->has_tag = false; /* so that the next round leaves it alone */
        pg_pool_clear(&scratch);
    }
    return has_trials;
}

/*
 * A stuck source is about to be put off, which takes an update of each pilot. Its exclusions can go
 * back in that same update, and a deep queue is then safe in half the time.
 */
static bool is_worth_putting_off(const struct pg_plan *plan)
{
    PG_EACH (change, plan->changes)
        if (plan->stuck.count != 1 || change->pilot->source != plan->stuck.items[0])
            return false;
    return plan->changes.count > MANY_CHANGES;
}

static void steer(struct looking *looking)
{
    struct pg_plan plan;
    unsigned round = 0;
    bool has_put_off = looking->user->has_put_off;
    do {
        time_t now = time(NULL);
        pg_fits_sort(&looking->user->fits, now);
        plan = pg_plan_queue(looking->pool, &looking->table, looking->user->fits, looking->pilots,
                             now);
        round++;
        looking->user->has_put_off = !has_put_off && is_worth_putting_off(&plan);
    } while (!looking->user->has_put_off && carry_out_all(looking, &plan, round >= MOST_ROUNDS) &&
             round <= MOST_ROUNDS);
    looking->result.must_return |= looking->user->has_put_off;
    looking->result.is_steering = plan.is_steering;
    PG_EACH (source, plan.stuck)
        pg_say_to_plugin(looking->pool, PG_QUEUE_SAY_STUCK,
                         pg_format(looking->pool, "%" PRIu64, *source), (pg_pairs){0});
}

static bool look(struct looking *looking, const struct pg_settled_counts *settled,
                 struct pg_error *error)
{
    struct pg_pool *pool = looking->pool;
    struct pg_watched_user *user = looking->user;
    pg_queue jobs = {0};
    pg_nodes nodes = {0};
    pg_deadline began = pg_clock_now_ns();
    if (!pg_queue_load_user(pool, user->id, &jobs, error))
        return false;
    looking->result.spent = pg_clock_now_ns() - began;
    time_t now = time(NULL);
    looking->pilots = pg_watched_pilots_find(pool, jobs, user->pilots, now);
    PG_EACH (pilot, looking->pilots)
        looking->result.has_pilots |= !pilot->job->end_state;
    if (((looking->result.has_pilots && avoids_nodes(looking, now)) ||
         pg_departures_need_nodes(looking->pilots)) &&
        !pg_nodes_load(pool, &nodes, error))
        return false;
    drop_unknown_nodes(looking, nodes);

    looking->result.must_return = pg_departures_report(pool, looking->pilots, nodes, now);
    if (settled)
        pg_counts_report(pool, user->id, looking->pilots, settled);
    if (!looking->result.must_return)
        steer(looking);
    save(looking);
    return true;
}

struct pg_user_look pg_user_look_at(struct pg_watched_user *user,
                                    const struct pg_backoff_lists *table,
                                    const struct pg_settled_counts *settled)
{
    static bool is_connected;
    struct pg_pool pool = {0};
    struct looking looking = {user, &pool, .table = *table};
    struct pg_error error;
    if (!user->is_read)
        read_file(user);
    is_connected =
        (is_connected || pg_controller_connect(&pool, &error)) && look(&looking, settled, &error);
    looking.result.has_failed = !is_connected;
    if (!is_connected)
        complain(&pool, error);
    pg_pool_clear(&pool);
    return looking.result;
}
