/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/controller/ledger_keeper.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/controller/ledger_file.h"
#include "os/thread.h"
#include "os/throttle.h"

#define ENTRIES_AT_ONCE 256
#define STANDBY_POLL_MS 10
#define ACTIVE_POLL_MS 250
#define SYNC_REST_MS PG_SECOND /* a sync for each launch would slow all else on that disk */
#define RETRY_MS PG_SECOND
#define LONGEST_STOP_MS (2 * PG_SECOND)

struct pg_ledger_keeper {
    const char *folder;
    time_t (*control_since)(void);
    pg_log_fn *log;
    pthread_t appender, syncer;
    int added, appended; /* eventfds, which wake the one and the other */
    atomic_bool stopping;
    _Atomic time_t loaded_for;
    struct pg_ledger_lines lines;
    struct pg_throttle complaints, rewrites;

    pthread_mutex_t lock; /* guards the rest, and is never held over I/O */
    struct pg_ledger *ledger;
    _Atomic uint64_t unsaved; /* the number of the first entry that is not in the file */
};

enum progress {
    MORE,
    DONE,
    FAILED
};

/* One task of either thread. */
struct task {
    struct pg_ledger_keeper *keeper;
    struct pg_ledger *loaded;
    bool done;
};

static bool attempt(struct task *task, void (*body)(struct pg_pool *pool, void *task))
{
    struct pg_pool scratch = {0};
    pg_pool_try(&scratch, body, task);
    pg_pool_clear(&scratch);
    return task->done;
}

static void complain(struct pg_pool *pool, struct pg_ledger_keeper *keeper,
                     const struct pg_error *error)
{
    if (!pg_throttle_allows(&keeper->complaints, PG_MINUTE))
        return;
    keeper->log(PG_LOG_ERROR,
                pg_format(pool, "%s; across a crash of slurmctld, a pilot could start twice",
                          error->message));
}

/* Under the lock. Entries that have lost their numbers meanwhile wait for the next draft. */
static uint64_t first_unsaved(const struct pg_ledger_keeper *keeper)
{
    uint64_t first = pg_ledger_first(keeper->ledger);
    return keeper->unsaved > first ? keeper->unsaved : first;
}

static void read_files(struct pg_pool *pool, void *context)
{
    struct task *task = context;
    struct pg_ledger_keeper *keeper = task->keeper;
    struct pg_error error;
    keeper->lines.damaged = 0;
    if (!pg_ledger_file_read(pool, keeper->folder, task->loaded, &keeper->lines, &error))
        complain(pool, keeper, &error);
    task->done = true;
    if (keeper->lines.damaged)
        keeper->log(PG_LOG_ERROR,
                    pg_format(pool, "passed over %zu damaged lines of the ledger in %s",
                              keeper->lines.damaged, keeper->folder));
}

/* What hooks added while the disk was slow goes on top, as it is newer. */
static bool load(struct pg_ledger_keeper *keeper)
{
    struct task task = {keeper, pg_ledger_create(PG_LEDGER_CAPACITY), false};
    struct pg_ledger *spare = task.loaded;
    if (task.loaded && attempt(&task, read_files)) {
        uint64_t unsaved = pg_ledger_end(task.loaded);
        pthread_mutex_lock(&keeper->lock);
        spare = keeper->ledger;
        for (uint64_t at = first_unsaved(keeper); at < pg_ledger_end(spare); at++)
            pg_ledger_add(task.loaded, pg_ledger_at(spare, at));
        keeper->ledger = task.loaded;
        keeper->unsaved = unsaved;
        pthread_mutex_unlock(&keeper->lock);
    }
    free(spare);
    return task.done;
}

/* Appends what is unsaved to the file, or the next entries of the walk to the draft. */
static enum progress append_some(struct pg_pool *pool, struct pg_ledger_keeper *keeper,
                                 bool to_draft)
{
    struct pg_ledger_entry entries[ENTRIES_AT_ONCE];
    size_t count = 0;
    pthread_mutex_lock(&keeper->lock);
    uint64_t first = first_unsaved(keeper);
    for (; count < ENTRIES_AT_ONCE; count++) {
        const struct pg_ledger_entry *entry = NULL;
        if (to_draft)
            entry = pg_ledger_walk(keeper->ledger);
        else if (first + count < pg_ledger_end(keeper->ledger))
            entry = pg_ledger_at(keeper->ledger, first + count);
        if (!entry)
            break;
        entries[count] = *entry;
    }
    pthread_mutex_unlock(&keeper->lock);
    if (!count)
        return DONE;

    struct pg_error error;
    pg_pool_clear(pool);
    if (!pg_ledger_file_append(pool, keeper->folder, to_draft ? PG_LEDGER_DRAFT : PG_LEDGER_FILE,
                               entries, count, &error)) {
        complain(pool, keeper, &error);
        return FAILED;
    }
    if (!to_draft)
        keeper->unsaved = first + count; /* only this thread changes it */
    eventfd_write(keeper->appended, 1);
    return MORE;
}

/* New entries are saved between its batches, and the walk comes to each of them afterwards. */
static void rewrite(struct pg_pool *pool, struct pg_ledger_keeper *keeper)
{
    struct pg_error error;
    enum progress progress = MORE;
    pg_ledger_file_discard_draft(pool, keeper->folder);
    pthread_mutex_lock(&keeper->lock);
    pg_ledger_rewind(keeper->ledger);
    pthread_mutex_unlock(&keeper->lock);
    while (progress == MORE && !keeper->stopping && keeper->control_since() == keeper->loaded_for)
        progress =
            append_some(pool, keeper, false) == FAILED ? FAILED : append_some(pool, keeper, true);
    if (progress == DONE && !pg_ledger_file_adopt_draft(pool, keeper->folder, &error))
        complain(pool, keeper, &error);
    pg_ledger_file_discard_draft(pool, keeper->folder);
}

static void save(struct pg_pool *pool, void *context)
{
    struct task *task = context;
    struct pg_ledger_keeper *keeper = task->keeper;
    enum progress progress;
    while ((progress = append_some(pool, keeper, false)) == MORE)
        continue;
    task->done = progress == DONE;
    /* Slurm needs that disk too, so a draft that does not fit is not tried again at once. */
    if (keeper->loaded_for && pg_ledger_file_is_long(pool, keeper->folder) &&
        pg_throttle_allows(&keeper->rewrites, PG_MINUTE))
        rewrite(pool, keeper);
}

/* Takes all posts so far, after waiting up to so long for the first. False if there was none. */
static bool await(int event, pg_millis longest)
{
    eventfd_t posts;
    return pg_deadline_poll(pg_deadline_in(longest), event, POLLIN) &&
           eventfd_read(event, &posts) == 0;
}

/* In short steps, since Slurm waits for the threads to end. */
static void rest(const struct pg_ledger_keeper *keeper, pg_millis duration)
{
    pg_deadline rested = pg_deadline_in(duration);
    while (!keeper->stopping && pg_deadline_pause(rested, STANDBY_POLL_MS * 5))
        continue;
}

static void *run_appender(void *context)
{
    struct pg_ledger_keeper *keeper = context;
    for (bool last = false; !last;) {
        last = keeper->stopping;
        time_t since = keeper->control_since();
        bool fine = !since || since == keeper->loaded_for || load(keeper);
        if (fine)
            keeper->loaded_for = since;
        fine = fine && attempt(&(struct task){.keeper = keeper}, save);
        if (last)
            break;
        if (fine)
            await(keeper->added, since ? ACTIVE_POLL_MS : STANDBY_POLL_MS);
        else
            rest(keeper, RETRY_MS);
    }
    return NULL;
}

static void sync_files(struct pg_pool *pool, void *context)
{
    const struct task *task = context;
    struct pg_error error;
    if (!pg_ledger_file_sync(pool, task->keeper->folder, &error))
        complain(pool, task->keeper, &error);
}

static void *run_syncer(void *context)
{
    struct pg_ledger_keeper *keeper = context;
    while (!keeper->stopping) {
        if (!await(keeper->appended, PG_HOUR) || keeper->stopping)
            continue;
        attempt(&(struct task){.keeper = keeper}, sync_files);
        rest(keeper, SYNC_REST_MS);
    }
    return NULL;
}

static bool stop(struct pg_ledger_keeper *keeper, pthread_t thread, int event)
{
    keeper->stopping = true;
    eventfd_write(event, 1);
    return pg_thread_join(thread, LONGEST_STOP_MS);
}

void pg_ledger_keeper_destroy(struct pg_ledger_keeper *keeper)
{
    pthread_mutex_destroy(&keeper->lock);
    close(keeper->added);
    close(keeper->appended);
    free(keeper->ledger);
    free(keeper);
}

struct pg_ledger_keeper *pg_ledger_keeper_create(const char *folder, time_t (*control_since)(void),
                                                 pg_log_fn *log)
{
    struct pg_ledger_keeper *keeper = calloc(1, sizeof *keeper);
    if (!keeper)
        return NULL;
    keeper->folder = folder;
    keeper->control_since = control_since;
    keeper->log = log;
    keeper->ledger = pg_ledger_create(PG_LEDGER_CAPACITY);
    pthread_mutex_init(&keeper->lock, NULL);
    keeper->added = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    keeper->appended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool syncs = keeper->ledger && keeper->added >= 0 && keeper->appended >= 0 &&
                 pg_thread_start(&keeper->syncer, run_syncer, keeper);
    if (syncs && pg_thread_start(&keeper->appender, run_appender, keeper))
        return keeper;
    if (!syncs || stop(keeper, keeper->syncer, keeper->appended))
        pg_ledger_keeper_destroy(keeper);
    return NULL;
}

bool pg_ledger_keeper_stop(struct pg_ledger_keeper *keeper)
{
    bool stopped = stop(keeper, keeper->appender, keeper->added);
    stopped &= stop(keeper, keeper->syncer, keeper->appended);
    return stopped;
}

time_t pg_ledger_keeper_loaded_for(const struct pg_ledger_keeper *keeper)
{
    return keeper->loaded_for;
}

size_t pg_ledger_keeper_lines_read(const struct pg_ledger_keeper *keeper)
{
    return keeper->lines.whole;
}

struct pg_launch_heard pg_ledger_keeper_hear(struct pg_ledger_keeper *keeper,
                                             const struct pg_launch_message *message,
                                             enum pg_mode mode, time_t now)
{
    pthread_mutex_lock(&keeper->lock);
    struct pg_launch_heard heard = pg_launch_hear(keeper->ledger, message, mode, now);
    pthread_mutex_unlock(&keeper->lock);
    eventfd_write(keeper->added, 1);
    return heard;
}

void pg_ledger_keeper_await_saved(struct pg_ledger_keeper *keeper, pg_deadline deadline)
{
    pthread_mutex_lock(&keeper->lock);
    uint64_t end = pg_ledger_end(keeper->ledger);
    bool is_saved = first_unsaved(keeper) == end;
    pthread_mutex_unlock(&keeper->lock);
    while (!is_saved && pg_deadline_pause(deadline, 1))
        is_saved = keeper->unsaved >= end;
}
