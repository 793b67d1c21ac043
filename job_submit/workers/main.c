/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-queue: slurmctld's worker for the queue, which decides when to look at whose jobs. */

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/pairs_codec.h"
#include "core/queue_protocol.h"
#include "job_submit/workers/look.h"
#include "os/file.h"
#include "os/worker.h"

/* A job is in the queue this long after its hook has run. */
#define SETTLING_MS (2 * PG_SECOND)
/* After a submission, until the counts have settled twice over. */
#define ACTIVE_MS (6 * PG_SECOND)
#define SOON_MS 100
#define ACTIVE_PAUSE_MS PG_SECOND
#define IDLE_PAUSE_MS (5 * PG_SECOND)
/* Looks take one part in so many of the time: while all is well, and while a source is steered. */
#define HEALTHY_SHARE 200
#define STEERING_SHARE 10
/* Unused time is saved up for so long, so that a first look after a submission comes at once. */
#define LONGEST_CREDIT_MS PG_MINUTE
/* A look that takes up to this long is always charged in full. */
#define SHORT_LOOK_NS (25 * PG_NS_PER_MS)

struct user {
    struct pg_watched_user watched;
    pg_deadline look_at; /* PG_NEVER while the user has no pilots */
    pg_deadline active_until;
    int64_t cost_ns; /* what the last look was charged */
    uint64_t digest; /* of what the table says of the user's sources */
    bool is_urgent;  /* that has changed since the last look */
    bool is_behind;  /* and the looks since then have not done all that it calls for */
    bool is_steering;
};

struct snapshot {
    struct pg_pool pool;
    struct pg_settled_counts counts;
    pg_deadline taken_at;
};

struct schedule {
    struct pg_pool pool;
    const char *folder;
    PG_LIST(struct user *) users;
    pg_deadline free_at[2]; /* when healthy users, and the others, may next be looked at */

    struct pg_pool table_pool;
    struct pg_backoff_lists table;
    uint64_t next_submission;
    uint64_t steered; /* the version of the last table by which every queue has been steered */
    bool has_table;
    struct snapshot settled, young;
};

static struct user *user_of(struct schedule *schedule, uint32_t id)
{
    PG_EACH (user, schedule->users)
        if ((*user)->watched.id == id)
            return *user;
    struct user *user = PG_NEW(&schedule->pool, struct user);
    user->watched = (struct pg_watched_user){id, .folder = schedule->folder};
    PG_PUSH(&schedule->pool, &schedule->users, user);
    return user;
}

static void wake(struct schedule *schedule, const char *user_id)
{
    uint64_t id;
    if (!pg_parse_number(user_id, UINT32_MAX, &id))
        return;
    struct user *user = user_of(schedule, (uint32_t)id);
    user->look_at = pg_deadline_sooner(user->look_at, pg_clock_now_ns());
    user->active_until = pg_deadline_in(ACTIVE_MS);
}

/* 0 while all the user's sources flow freely. */
static uint64_t digest_of(const struct pg_backoff_lists *table, uint32_t user_id)
{
    uint64_t digest = 0;
    PG_EACH (source, table->sources) {
        if (source->user_id != user_id || source->observe)
            continue;
        bool is_steered = source->delay_s || source->prolog_failures;
        PG_EACH (node, table->nodes)
            if (node->source == source->id) {
                digest += pg_steered_value_of_text(node->name);
                is_steered = true;
            }
        if (is_steered)
            digest += source->id * (2 * source->failed_in + source->is_probing + 1);
    }
    PG_EACH (pause, table->pauses)
        if (!pause->is_idle && (pause->user_id == PG_ANY_USER || pause->user_id == user_id))
            digest +=
                (uint64_t)(pause->since + pause->until) + pg_steered_value_of_text(pause->reason);
    return digest;
}

/* The counts of the table in force become the settled ones in two steps. */
static void age_counts(struct schedule *schedule)
{
    struct snapshot *young = &schedule->young;
    if (pg_clock_now_ns() < young->taken_at + SETTLING_MS * PG_NS_PER_MS && young->taken_at)
        return;
    pg_pool_clear(&schedule->settled.pool);
    schedule->settled = *young;
    *young = (struct snapshot){.counts.next_submission = schedule->next_submission,
                               .taken_at = pg_clock_now_ns()};
    PG_EACH (count, schedule->table.counts)
        PG_PUSH(&young->pool, &young->counts.counts, *count);
}

static void take_table(struct schedule *schedule, struct pg_pool *pool, pg_pairs message)
{
    schedule->table = pg_backoff_decode(pool, message);
    schedule->next_submission =
        (uint64_t)pg_pairs_get_number(message, PG_QUEUE_SAY_NEXT_SUBMISSION, 0);
    schedule->has_table = true;
    pg_strings ids = pg_pairs_get_all(pool, message, PG_QUEUE_SAY_USER);
    PG_EACH (id, ids)
        wake(schedule, *id);
    PG_EACH (each, schedule->users) {
        struct user *user = *each;
        uint64_t digest = digest_of(&schedule->table, user->watched.id);
        user->is_urgent |= digest != user->digest && user->look_at != PG_NEVER;
        user->digest = digest;
    }
}

/* False once the plugin has gone. */
static bool await_table(struct schedule *schedule, pg_deadline until)
{
    struct pg_pool pool = {0};
    struct pg_error error;
    pg_pairs message = {0};
    bool is_behind = false;
    PG_EACH (user, schedule->users)
        is_behind |= (*user)->is_behind;
    schedule->steered = is_behind ? schedule->steered : schedule->table.version;
    pg_pairs_add_number(&pool, &message, PG_QUEUE_SAY_PATIENCE,
                        pg_deadline_left_ms(pg_deadline_sooner(until, pg_deadline_in(PG_HOUR))));
    pg_say_to_plugin(&pool, PG_QUEUE_SAY_STEERED, pg_format(&pool, "%" PRIu64, schedule->steered),
                     message);
    bool is_there = pg_channel_receive(&pool, PG_WORKER_CHANNEL, &message, PG_NEVER, &error);
    if (is_there && message.count)
        take_table(schedule, &pool, message);
    /* The table is in the pool, so the one that is no longer needed is cleared. */
    struct pg_pool spare = is_there && message.count ? schedule->table_pool : pool;
    if (is_there && message.count)
        schedule->table_pool = pool;
    pg_pool_clear(&spare);
    return is_there;
}

/* A new pilot of a steered source is held only for a moment, so its look cannot wait either. */
static pg_deadline due_at(const struct schedule *schedule, const struct user *user)
{
    pg_deadline free_at = schedule->free_at[user->digest || user->is_steering];
    if (user->is_urgent)
        return 0;
    return user->look_at > free_at ? user->look_at : free_at;
}

/*
 * A look may be slow only because slurmctld was held up, and charging for that would leave every
 * queue unwatched for minutes. So the charge at most doubles from one look to the next.
 */
static int64_t cost_of(const struct user *user, int64_t spent_ns)
{
    int64_t most = 2 * user->cost_ns > SHORT_LOOK_NS ? 2 * user->cost_ns : SHORT_LOOK_NS;
    return spent_ns < most ? spent_ns : most;
}

static void look_at(struct schedule *schedule, struct user *user)
{
    bool is_steered = user->digest || user->is_steering;
    const struct snapshot *settled = schedule->settled.taken_at ? &schedule->settled : NULL;
    struct pg_user_look look =
        pg_user_look_at(&user->watched, &schedule->table, settled ? &settled->counts : NULL);
    pg_deadline *free_at = &schedule->free_at[is_steered];
    pg_deadline earliest = pg_deadline_in(is_steered ? -PG_SECOND : -LONGEST_CREDIT_MS);
    user->cost_ns = cost_of(user, look.spent);
    *free_at = (*free_at > earliest ? *free_at : earliest) +
               user->cost_ns * (is_steered ? STEERING_SHARE : HEALTHY_SHARE);

    pg_millis active_for = pg_deadline_left_ms(user->active_until);
    /* The job of the last submission may not have been in the queue yet. */
    bool is_fresh = is_steered && active_for > ACTIVE_MS - SOON_MS;
    user->is_behind = (user->is_urgent || user->is_behind) && (look.must_return || look.has_failed);
    user->is_urgent = false;
    user->is_steering = look.is_steering || look.must_return;
    if (look.must_return || is_fresh)
        user->look_at = pg_deadline_in(SOON_MS);
    else if (look.has_failed || active_for || (look.is_steering && look.has_pilots))
        user->look_at = pg_deadline_in(ACTIVE_PAUSE_MS);
    else
        user->look_at = look.has_pilots ? pg_deadline_in(IDLE_PAUSE_MS) : PG_NEVER;
}

static struct user *most_overdue(const struct schedule *schedule)
{
    struct user *first = NULL;
    PG_EACH (user, schedule->users) {
        pg_deadline due = due_at(schedule, *user);
        if (!first || due < due_at(schedule, first) ||
            (due == due_at(schedule, first) && (*user)->look_at < first->look_at))
            first = *user;
    }
    return schedule->has_table ? first : NULL;
}

/* All that a table makes urgent is done before the next is asked for. */
static bool step(struct schedule *schedule)
{
    struct user *user = most_overdue(schedule);
    if (!(user && user->is_urgent) &&
        !await_table(schedule, user ? due_at(schedule, user) : PG_NEVER))
        return false;
    user = most_overdue(schedule);
    if (!user || pg_deadline_left_ms(due_at(schedule, user)))
        return true;
    age_counts(schedule);
    look_at(schedule, user);
    return true;
}

int main(void)
{
    static struct schedule schedule;
    struct pg_error error;
    pg_pairs opening;
    pg_worker_enter();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!pg_channel_receive(&schedule.pool, PG_WORKER_CHANNEL, &opening, PG_NEVER, &error))
        return 1;
    const char *slurm_conf = pg_pairs_get(opening, PG_QUEUE_SAY_SLURM_CONF);
    if (!pg_empty(slurm_conf))
        setenv("SLURM_CONF", slurm_conf, 1);
    setenv("SLURM_BITSTR_LEN", "0", 1); /* or a long list of an array's tasks is cut */
    schedule.folder = pg_pairs_get(opening, PG_QUEUE_SAY_FOLDER);
    pg_strings saved = pg_file_list_folder(&schedule.pool, schedule.folder, "");
    PG_EACH (id, saved)
        wake(&schedule, *id);
    while (step(&schedule))
        continue;
    return 0;
}
