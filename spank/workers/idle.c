/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-idle: measures this node's pilots once, and notes or ends those that are idle. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/members.h"
#include "base/pairs_codec.h"
#include "base/path.h"
#include "os/file.h"
#include "os/worker.h"
#include "spank/idle_watch.h"
#include "spank/workers/idle_tell.h"
#include "spank/workers/processor_use.h"

#define MEMORY_FILE "watched.state"
#define BUSY_PERCENT 2 /* of one core */
/* Over a longer gap, as while slurmd was down, a pilot is allowed no more than in this time. */
#define LONGEST_GAP_MS (2 * PG_MINUTE)
/* Several slurmds may share the folder, and a very short span would measure only noise. */
#define SHORTEST_GAP_MS PG_SECOND
/* For a run, so that a pool's outage does not have all its pilots written at once. */
#define MOST_NOTES 2
#define MOST_UNDER_MAX_IDLE 16

#define KEPT(member) PG_MEMBER(struct pg_watch, #member, member)
static const struct pg_member kept[] = {
    KEPT(time),        KEPT(steps),  KEPT(measured_at),   KEPT(quiet_since),
    KEPT(noted_since), KEPT(ask_at), KEPT(is_left_alone), {0}};

struct run {
    struct pg_pool *pool;
    const char *folder;
    struct pg_processes *processes;
    PG_LIST(struct pg_watch) watches;
};

static void log_line(struct pg_pool *pool, const char *line)
{
    struct pg_error ignored;
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, PG_IDLE_SAY_LOG, line);
    pg_channel_send(pool, PG_WORKER_CHANNEL, message, PG_NEVER, &ignored);
}

static struct pg_processor_use use_of(const struct run *run, const struct pg_watch *watch,
                                      pid_t stepd)
{
    return pg_processor_use_of(run->pool, run->processes, stepd, watch->job_id, watch->user_id);
}

static struct pg_watch *watch_of(struct run *run, struct pg_watch named)
{
    PG_EACH (watch, run->watches)
        if (watch->job_id == named.job_id && pg_equal(watch->node, named.node))
            return watch;
    PG_PUSH(run->pool, &run->watches, named);
    return &run->watches.items[run->watches.count - 1];
}

static void add_file(struct run *run, const char *name)
{
    enum {
        PERIOD,
        USER,
        JOB,
        STEPD,
        IDLE_AFTER,
        MAX_IDLE,
        NUMBERS
    };
    uint32_t numbers[NUMBERS];
    char *rest = pg_copy(run->pool, name);
    for (size_t i = 0; i < NUMBERS; i++) {
        numbers[i] = (uint32_t)strtoul(rest, &rest, 10);
        if (*rest++ != '.')
            return;
    }
    struct pg_watch *watch =
        watch_of(run, (struct pg_watch){numbers[JOB], numbers[USER], rest,
                                        .period = numbers[PERIOD] * PG_SECOND,
                                        .idle_after = numbers[IDLE_AFTER] * PG_SECOND,
                                        .max_idle = numbers[MAX_IDLE] * PG_SECOND});
    bool is_running = use_of(run, watch, (pid_t)numbers[STEPD]).is_running;
    if (is_running)
        watch->stepd = (pid_t)numbers[STEPD];
    else
        PG_PUSH(run->pool, &watch->ended_files,
                pg_format(run->pool, "%s/" PG_OUTBOX_WATCHED "/%s", run->folder, name));
}

static const char *key_of(struct pg_pool *pool, const struct pg_watch *watch)
{
    return pg_format(pool, "%u/%s/", watch->job_id, watch->node);
}

/* Without the file every pilot begins again as busy. */
static void recall(struct run *run)
{
    struct pg_file file;
    struct pg_error ignored;
    pg_pairs memory;
    if (!pg_file_read(run->pool, pg_path_join(run->pool, run->folder, MEMORY_FILE), 16 * PG_MIB,
                      &file, &ignored) ||
        !pg_pairs_decode(run->pool, file.bytes, file.length, &memory))
        return;
    PG_EACH (watch, run->watches)
        pg_members_decode(pg_pairs_nested(run->pool, memory, key_of(run->pool, watch)), kept,
                          watch);
}

/* The files of a pilot's last steps stay until its note has been taken back. */
static bool save(struct run *run)
{
    struct pg_pool *pool = run->pool;
    struct pg_text bytes = {.pool = pool};
    struct pg_error error;
    pg_pairs memory = {0};
    PG_EACH (watch, run->watches) {
        pg_pairs members = {0};
        pg_members_encode(pool, &members, kept, watch);
        if (watch->stepd || watch->noted_since)
            pg_pairs_nest(pool, &memory, key_of(pool, watch), members);
    }
    pg_pairs_encode(&bytes, memory);
    const char *path = pg_path_join(pool, run->folder, MEMORY_FILE);
    bool is_saved = pg_file_replace(pool, path, pg_text_string(&bytes), bytes.length, 0600, &error);
    if (!is_saved) {
        unlink(path);
        log_line(pool, pg_concat(pool, "idle pilots go unnoticed: ", error.message));
    }
    PG_EACH (watch, run->watches)
        if (watch->stepd || !watch->noted_since)
            PG_EACH (file, watch->ended_files)
                unlink(*file);
    return is_saved;
}

static bool has_worked(const struct pg_watch *watch, struct pg_processor_use use, pg_deadline now)
{
    pg_millis gap = (now - watch->measured_at) / PG_NS_PER_MS;
    gap = gap < SHORTEST_GAP_MS ? SHORTEST_GAP_MS : gap;
    gap = gap > LONGEST_GAP_MS ? LONGEST_GAP_MS : gap;
    return !use.is_running || use.is_unknown || use.steps != watch->steps ||
           use.time < watch->time || now < watch->measured_at ||
           (use.time - watch->time) * 100 > gap * BUSY_PERCENT;
}

static void measure(const struct run *run, struct pg_watch *watch, pg_deadline now)
{
    struct pg_processor_use use = use_of(run, watch, watch->stepd);
    if (watch->ended_files.count || has_worked(watch, use, now))
        watch->quiet_since = now;
    watch->time = use.time;
    watch->steps = use.steps;
    watch->measured_at = now;
}

/* As scancel does: SIGTERM, and after KillWait SIGKILL. slurmctld may have been slow to agree. */
static void end(struct run *run, struct pg_watch *watch)
{
    struct pg_pool *pool = run->pool;
    pg_deadline now = pg_clock_now_ns();
    run->processes = pg_processes_read(pool, "");
    if (has_worked(watch, use_of(run, watch, watch->stepd), now)) {
        watch->quiet_since = watch->measured_at;
        pg_watch_tell(pool, watch);
    } else if (slurm_kill_job2(watch->label, SIGKILL, 0, NULL) == SLURM_SUCCESS) {
        log_line(pool,
                 pg_format(pool, "idle: ended job %u, which used next to no processor for %s",
                           watch->job_id,
                           pg_format_duration(pool, (now - watch->quiet_since) / PG_NS_PER_MS)));
    } else {
        log_line(pool, pg_format(pool, "cannot end the idle job %u: %s", watch->job_id,
                                 slurm_strerror(errno)));
    }
}

/* It begins at another pilot each time, so that none keeps the others from their turn. */
static bool tell(struct run *run, uint64_t turn)
{
    unsigned told[2] = {0};
    for (size_t i = 0; i < run->watches.count; i++) {
        struct pg_watch *watch = &run->watches.items[(i + turn) % run->watches.count];
        bool may_end = watch->max_idle;
        if (!pg_watch_has_news(watch) ||
            told[may_end] >= (may_end ? MOST_UNDER_MAX_IDLE : MOST_NOTES))
            continue;
        if (!told[false] && !told[true])
            slurm_init(NULL);
        told[may_end]++;
        enum pg_told outcome = pg_watch_tell(run->pool, watch);
        if (outcome == PG_TOLD_NOBODY)
            break;
        if (outcome == PG_TOLD_END)
            end(run, watch);
        save(run); /* this process is killed if a request hangs */
    }
    return told[false] || told[true];
}

static void look(struct run *run)
{
    struct stat status;
    int lock = open(run->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0 || fstat(lock, &status) < 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH) || flock(lock, LOCK_EX | LOCK_NB) < 0)
        return;
    /* The files come first, so that the step of each is among the processes. */
    pg_strings names =
        pg_file_list_folder(run->pool, pg_path_join(run->pool, run->folder, PG_OUTBOX_WATCHED), "");
    run->processes = pg_processes_read(run->pool, "");
    pg_deadline now = pg_clock_now_ns();
    PG_EACH (name, names)
        add_file(run, *name);
    recall(run);
    PG_EACH (watch, run->watches)
        if (watch->ended_files.count ||
            llabs(now - watch->measured_at) >= SHORTEST_GAP_MS * PG_NS_PER_MS)
            measure(run, watch, now);
    if (save(run) && tell(run, (uint64_t)now / 1000))
        save(run);
}

int main(void)
{
    struct pg_pool pool = {0};
    struct pg_error error;
    pg_pairs opening = {0};
    pg_worker_enter();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pg_channel_receive(&pool, PG_WORKER_CHANNEL, &opening, pg_deadline_in(PG_MINUTE), &error);
    const char *conf_path = pg_pairs_get(opening, PG_IDLE_SAY_SLURM_CONF);
    struct run run = {&pool, .folder = pg_pairs_get(opening, PG_IDLE_SAY_FOLDER)};
    if (!pg_empty(conf_path))
        setenv("SLURM_CONF", conf_path, 1);
    if (run.folder)
        look(&run);
    pg_pool_clear(&pool);
    return !run.folder;
}
