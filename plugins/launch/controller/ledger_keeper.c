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
    struct pg_throttle complaints;

    pthread_mutex_t lock; /* guards the rest, and is never held over I/O */
    struct pg_ledger *ledger;
    _Atomic uint64_t unsaved; /* the number of the first entry that is not in the file */
};

/* One task of either thread. */
struct task {
    struct pg_ledger_keeper *launches;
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

static void complain(struct pg_pool *pool, struct pg_ledger_keeper *launches,
                     const struct pg_error *error)
{
    if (!pg_throttle_allows(&launches->complaints, PG_MINUTE))
        return;
    launches->log(PG_LOG_ERROR,
                  pg_format(pool, "%s; across a crash of slurmctld, a pilot could start twice",
                            error->message));
}

/* Under the lock. Entries that the ring has dropped meanwhile cannot be saved. */
static uint64_t first_unsaved(const struct pg_ledger_keeper *launches)
{
    uint64_t first = pg_ledger_first(launches->ledger);
    return launches->unsaved > first ? launches->unsaved : first;
}

static void read_files(struct pg_pool *pool, void *context)
{
    struct task *task = context;
    struct pg_ledger_keeper *launches = task->launches;
    struct pg_error error;
    size_t damaged = 0;
    if (!pg_ledger_file_read(pool, launches->folder, task->loaded, &damaged, &error))
        complain(pool, launches, &error);
    task->done = true;
    if (damaged)
        launches->log(PG_LOG_ERROR,
                      pg_format(pool,
                                "passed over %zu damaged lines of the record of launches in %s",
                                damaged, launches->folder));
}

/* What hooks added while the disk was slow goes on top, as it is newer. */
static bool load(struct pg_ledger_keeper *launches)
{
    struct task task = {launches, pg_ledger_create(PG_LEDGER_CAPACITY), false};
    struct pg_ledger *spare = task.loaded;
    if (task.loaded && attempt(&task, read_files)) {
        uint64_t unsaved = pg_ledger_end(task.loaded);
        pthread_mutex_lock(&launches->lock);
        spare = launches->ledger;
        for (uint64_t at = first_unsaved(launches); at < pg_ledger_end(spare); at++)
            pg_ledger_add(task.loaded, pg_ledger_at(spare, at));
        launches->ledger = task.loaded;
        launches->unsaved = unsaved;
        pthread_mutex_unlock(&launches->lock);
    }
    free(spare);
    return task.done;
}

static void append_unsaved(struct pg_pool *pool, void *context)
{
    struct task *task = context;
    struct pg_ledger_keeper *launches = task->launches;
    struct pg_ledger_entry entries[ENTRIES_AT_ONCE];
    for (;; pg_pool_clear(pool)) {
        size_t count = 0;
        pthread_mutex_lock(&launches->lock);
        uint64_t at = first_unsaved(launches);
        while (at < pg_ledger_end(launches->ledger) && count < ENTRIES_AT_ONCE)
            entries[count++] = *pg_ledger_at(launches->ledger, at++);
        pthread_mutex_unlock(&launches->lock);

        struct pg_error error;
        task->done = !count;
        if (!count)
            return;
        if (!pg_ledger_file_append(pool, launches->folder, entries, count, &error)) {
            complain(pool, launches, &error);
            return;
        }
        launches->unsaved = at; /* only this thread changes it */
        eventfd_write(launches->appended, 1);
    }
}

/* Takes all posts so far, after waiting up to so long for the first. False if there was none. */
static bool await(int event, pg_millis longest)
{
    eventfd_t posts;
    return pg_deadline_poll(pg_deadline_in(longest), event, POLLIN) &&
           eventfd_read(event, &posts) == 0;
}

static void *run_appender(void *context)
{
    struct pg_ledger_keeper *launches = context;
    for (bool last = false; !last;) {
        last = launches->stopping;
        time_t since = launches->control_since();
        bool fine = !since || since == launches->loaded_for || load(launches);
        if (fine)
            launches->loaded_for = since;
        fine = fine && attempt(&(struct task){.launches = launches}, append_unsaved);
        if (last)
            break;
        if (fine)
            await(launches->added, since ? ACTIVE_POLL_MS : STANDBY_POLL_MS);
        else
            pg_deadline_pause(PG_NEVER, RETRY_MS);
    }
    return NULL;
}

static void sync_files(struct pg_pool *pool, void *context)
{
    const struct task *task = context;
    struct pg_error error;
    if (!pg_ledger_file_sync(pool, task->launches->folder, &error))
        complain(pool, task->launches, &error);
}

static void *run_syncer(void *context)
{
    struct pg_ledger_keeper *launches = context;
    while (!launches->stopping)
        if (await(launches->appended, PG_HOUR) && !launches->stopping)
            attempt(&(struct task){.launches = launches}, sync_files);
    return NULL;
}

static bool stop(struct pg_ledger_keeper *launches, pthread_t thread, int event)
{
    launches->stopping = true;
    eventfd_write(event, 1);
    return pg_thread_join(thread, LONGEST_STOP_MS);
}

void pg_ledger_keeper_destroy(struct pg_ledger_keeper *launches)
{
    pthread_mutex_destroy(&launches->lock);
    close(launches->added);
    close(launches->appended);
    free(launches->ledger);
    free(launches);
}

struct pg_ledger_keeper *pg_ledger_keeper_create(const char *folder, time_t (*control_since)(void),
                                                 pg_log_fn *log)
{
    struct pg_ledger_keeper *launches = calloc(1, sizeof *launches);
    if (!launches)
        return NULL;
    launches->folder = folder;
    launches->control_since = control_since;
    launches->log = log;
    launches->ledger = pg_ledger_create(PG_LEDGER_CAPACITY);
    pthread_mutex_init(&launches->lock, NULL);
    launches->added = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    launches->appended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool syncs = launches->ledger && launches->added >= 0 && launches->appended >= 0 &&
                 pg_thread_start(&launches->syncer, run_syncer, launches);
    if (syncs && pg_thread_start(&launches->appender, run_appender, launches))
        return launches;
    if (!syncs || stop(launches, launches->syncer, launches->appended))
        pg_ledger_keeper_destroy(launches);
    return NULL;
}

bool pg_ledger_keeper_stop(struct pg_ledger_keeper *launches)
{
    bool stopped = stop(launches, launches->appender, launches->added);
    stopped &= stop(launches, launches->syncer, launches->appended);
    return stopped;
}

time_t pg_ledger_keeper_loaded_for(const struct pg_ledger_keeper *launches)
{
    return launches->loaded_for;
}

struct pg_launch_heard pg_ledger_keeper_hear(struct pg_ledger_keeper *launches,
                                             const struct pg_launch_message *message,
                                             enum pg_mode mode, time_t now)
{
    pthread_mutex_lock(&launches->lock);
    struct pg_launch_heard heard = pg_launch_hear(launches->ledger, message, mode, now);
    pthread_mutex_unlock(&launches->lock);
    eventfd_write(launches->added, 1);
    return heard;
}

void pg_ledger_keeper_await_saved(struct pg_ledger_keeper *launches, pg_deadline deadline)
{
    pthread_mutex_lock(&launches->lock);
    uint64_t end = pg_ledger_end(launches->ledger);
    bool is_saved = first_unsaved(launches) == end;
    pthread_mutex_unlock(&launches->lock);
    while (!is_saved && pg_deadline_pause(deadline, 1))
        is_saved = launches->unsaved >= end;
}
