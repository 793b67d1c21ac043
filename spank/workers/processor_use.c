/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/workers/processor_use.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "os/cgroup.h"
#include "os/clock.h"
#include "os/file.h"

#define DEEPEST_TREE 4096

/* The fields of /proc/PID/stat, counted from the one after the name. */
enum {
    STATE,
    PARENT,
    USER_TIME = 11,
    SYSTEM_TIME,
    REAPED_USER,
    REAPED_SYSTEM,
    IGNORED = 30
};

struct process {
    pid_t pid, parent_pid;
    const struct process *parent;
    uid_t owner;
    const char *name;
    const char *title; /* of a slurmstepd, and else NULL */
    pg_millis own_time, reaped_time;
    bool is_stopped, forgets_children;
};

struct pg_processes {
    const char *root;
    PG_LIST(struct process) all; /* by pid */
};

/* "" if it cannot be read. */
static const char *read_text(struct pg_pool *pool, const char *root, const char *path)
{
    const char *text = pg_file_text(pool, pg_concat(pool, root, path), PG_MIB);
    return text ? text : "";
}

static pg_millis time_in(pg_strings fields, size_t user)
{
    return (strtoll(fields.items[user], NULL, 10) + strtoll(fields.items[user + 1], NULL, 10)) *
           PG_SECOND / sysconf(_SC_CLK_TCK);
}

/* A name may hold spaces and brackets. */
static void add_process(struct pg_pool *pool, struct pg_pool *scratch,
                        struct pg_processes *processes, pid_t pid)
{
    const char *line =
        read_text(scratch, processes->root, pg_format(scratch, "/proc/%d/stat", pid));
    const char *name = pg_after(strchr(line, '('), "(");
    const char *end = name ? strrchr(name, ')') : NULL;
    pg_strings fields = pg_split(scratch, pg_after(end, ")"), ' ');
    struct stat status;
    if (!end || fields.count <= IGNORED ||
        stat(pg_format(scratch, "%s/proc/%d", processes->root, pid), &status) < 0)
        return;
    struct process process = {.pid = pid,
                              .parent_pid = (pid_t)strtol(fields.items[PARENT], NULL, 10),
                              .owner = status.st_uid,
                              .name = pg_copy_bytes(pool, name, (size_t)(end - name)),
                              .own_time = time_in(fields, USER_TIME),
                              .reaped_time = time_in(fields, REAPED_USER),
                              .is_stopped = strchr("Tt", *fields.items[STATE]),
                              .forgets_children =
                                  strtoull(fields.items[IGNORED], NULL, 10) >> (SIGCHLD - 1) & 1};
    if (process.owner == geteuid() && pg_equal(process.name, "slurmstepd"))
        process.title =
            read_text(pool, processes->root, pg_format(scratch, "/proc/%d/cmdline", pid));
    PG_PUSH(pool, &processes->all, process);
}

static int by_pid(const void *one, const void *other)
{
    return ((const struct process *)one)->pid - ((const struct process *)other)->pid;
}

static const struct process *find(const struct pg_processes *processes, pid_t pid)
{
    return processes->all.count ? bsearch(&(struct process){.pid = pid}, processes->all.items,
                                          processes->all.count, sizeof(struct process), by_pid)
                                : NULL;
}

struct pg_processes *pg_processes_read(struct pg_pool *pool, const char *root)
{
    struct pg_processes *processes = PG_NEW(pool, struct pg_processes);
    pg_strings names = pg_file_list_folder(pool, pg_concat(pool, root, "/proc"), "");
    processes->root = root;
    PG_EACH (name, names) {
        struct pg_pool scratch = {0};
        uint64_t pid;
        if (pg_parse_number(*name, INT32_MAX, &pid))
            add_process(pool, &scratch, processes, (pid_t)pid);
        pg_pool_clear(&scratch);
    }
    PG_SORT(processes->all, by_pid);
    PG_EACH (process, processes->all)
        process->parent = find(processes, process->parent_pid);
    return processes;
}

static pg_strings cgroups_of(struct pg_pool *pool, const char *root, const struct process *process)
{
    return pg_cgroups_parse(pool,
                            read_text(pool, root, pg_format(pool, "/proc/%d/cgroup", process->pid)))
        .inside;
}

/* The counter of the job's cgroup, which misses nothing that ran in it; -1 if there is none. */
static pg_millis cgroup_time(struct pg_pool *pool, const char *root, const struct process *task)
{
    pg_strings folders = cgroups_of(pool, root, task);
    PG_EACH (folder, folders) {
        const char *step = strstr(*folder, "/step_");
        const char *job = pg_copy_bytes(pool, *folder, step ? (size_t)(step - *folder) : 0);
        const char *micros =
            pg_after(read_text(pool, root, pg_concat(pool, job, "/cpu.stat")), "usage_usec ");
        const char *nanos = read_text(pool, root, pg_concat(pool, job, "/cpuacct.usage"));
        if (micros || *nanos)
            return micros ? strtoll(micros, NULL, 10) / 1000
                          : strtoll(nanos, NULL, 10) / PG_NS_PER_MS;
    }
    return -1;
}

/* The child of `reaper` that the process descends from, or NULL. */
static const struct process *branch_of(const struct process *process, pid_t reaper, uid_t user_id,
                                       bool *is_users)
{
    for (size_t depth = 0; process && depth < DEEPEST_TREE; depth++, process = process->parent) {
        *is_users |= process->owner == user_id;
        if (process->parent_pid == reaper)
            return process;
    }
    return NULL;
}

/* These have a daemon do the work, outside the job and as another user. */
static bool delegates(const struct process *process)
{
    return pg_equal(process->name, "docker") || pg_equal(process->name, "crunch-run");
}

/*
 * A slurmstepd is an orphan, so whoever adopted it also adopts what the job leaves behind. The
 * user's processes there are strays, and any of them may be doing this job's work.
 */
struct pg_processor_use pg_processor_use_of(struct pg_pool *pool, struct pg_processes *processes,
                                            pid_t stepd, uint32_t job_id, uid_t user_id)
{
    const char *title = pg_format(pool, "slurmstepd: [%u.", job_id);
    const struct process *known = find(processes, stepd);
    struct pg_processor_use use = {.is_running = known && pg_after(known->title, title)};
    if (!use.is_running)
        return use;
    pg_millis of_steps = 0;
    pg_millis of_cgroup = -1;
    bool loses_time = false;
    PG_LIST(const struct process *) strays = {0};
    PG_EACH (process, processes->all) {
        bool is_users = false;
        const struct process *branch = branch_of(process, known->parent_pid, user_id, &is_users);
        if (branch && !branch->title && is_users)
            PG_PUSH(pool, &strays, process);
        if (!branch || !pg_after(branch->title, title))
            continue;
        of_steps += process->reaped_time + (process == branch ? 0 : process->own_time);
        use.steps += process == branch ? (uint64_t)process->pid : 0;
        use.is_unknown |= process->is_stopped || delegates(process);
        /* With SIGCHLD ignored, the kernel adds no child's time to its parent's. */
        loses_time |= process->forgets_children;
        if (of_cgroup < 0 && process->parent == branch)
            of_cgroup = cgroup_time(pool, processes->root, process);
    }
    use.time = of_cgroup > of_steps ? of_cgroup : of_steps;
    PG_EACH (stray, strays)
        if (of_cgroup < 0 || !cgroups_of(pool, processes->root, *stray).count) {
            use.time += (*stray)->own_time + (*stray)->reaped_time;
            loses_time |= (*stray)->forgets_children;
        }
    if (of_cgroup < 0) {
        use.time += known->parent ? known->parent->reaped_time : 0;
        use.is_unknown |= loses_time || !known->parent;
    }
    return use;
}
