/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way to run what might hang: in a process that is killed, never waited for blindly. */
#ifndef PG_OS_WORKER_H
#define PG_OS_WORKER_H

#include <sys/types.h>

#include "os/channel.h"

/* Where a worker finds its end of the channel. Its other standard descriptors are /dev/null. */
#define PG_WORKER_CHANNEL 0

/* Starts as {0}. A worker leads a process group, which ends with it. */
struct pg_worker {
    pid_t pid;   /* 0 once reaped */
    int channel; /* open while `running` */
    bool running;
    bool spares_group; /* what it has started may outlive it */
    int status;        /* from waitpid, once reaped */
    int pinned_cpu;    /* the CPU of its affinity, plus 1; or 0 */
};

/* The path of one of pilotguard's own worker programs. */
const char *pg_worker_path(struct pg_pool *pool, const char *program);

/*
 * Opens such a program, and from then on starts that file even if an upgrade has put another in its
 * place. A daemon calls it as it loads the plugin, before any thread starts a worker, and so talks
 * only to its own build's. A program that is absent is left to be found by its path.
 *
 * `program` must be a literal. The file is never closed: a plugin that Slurm unloads stays mapped,
 * so after loading it again the daemon still runs this build.
 */
void pg_worker_hold(struct pg_pool *pool, const char *program);

/* Starts such a program with an empty environment. Safe in a threaded daemon. */
bool pg_worker_spawn(struct pg_pool *pool, struct pg_worker *worker, const char *program,
                     struct pg_error *error);

/* The same, but it has the caller's environment, standard output and standard error. */
bool pg_worker_spawn_with_environment(struct pg_pool *pool, struct pg_worker *worker,
                                      const char *program, struct pg_error *error);

/* Such a program calls this first, to close what the daemon left open and to take its own name. */
void pg_worker_enter(void);

/*
 * Runs `body` in a copy of this process that holds no descriptor but the standard three. It must
 * not rely on a lock that another thread may hold, unless missing the deadline is acceptable.
 */
bool pg_worker_fork(struct pg_pool *pool, struct pg_worker *worker,
                    void (*body)(struct pg_pool *pool, void *context), void *context,
                    struct pg_error *error);

/* The same, but the copy keeps the other descriptors: Slurm's code goes on writing to its log. */
bool pg_worker_fork_in_daemon(struct pg_pool *pool, struct pg_worker *worker,
                              void (*body)(struct pg_pool *pool, void *context), void *context,
                              struct pg_error *error);

/*
 * Sets its affinity to the caller's CPU, which is free as soon as the caller waits. Waking an idle
 * CPU for the worker, and this one again for the answer, costs more than a short call itself.
 */
void pg_worker_pin(struct pg_worker *worker);

/* Kills it, and closes the channel. Returns at once. */
void pg_worker_kill(struct pg_worker *worker);

/* Collects it once it has ended. False if it has not by the deadline, which may be 0. */
bool pg_worker_reap(struct pg_worker *worker, pg_deadline deadline);

/* Kills it and reaps it, unless it is stuck in the kernel: that one is left to init. */
void pg_worker_stop(struct pg_worker *worker);

/* The same with a longer wait. In a daemon, an unreaped worker stays a zombie until it exits. */
void pg_worker_stop_patiently(struct pg_worker *worker);

struct pg_program {
    pg_strings argv; /* the first is the program's path; there is no shell */
    pg_strings environment;
    bool with_stderr;  /* read its stderr as well as its stdout */
    size_t most_bytes; /* more output is an error, EFBIG */
    bool drops_excess; /* or else it is read to the end, and little of it is kept */
    /* If set, this is given the output piece by piece as it comes, and none is kept. */
    void (*take)(void *context, const char *bytes, size_t length);
    void *context;
    pg_deadline deadline;
};

/* Stands for a NUL byte in a program's output, which would otherwise hide all that follows. */
#define PG_SPELT_NUL "\\x00"

/*
 * Runs any program to its end, and returns its output and wait status; or NULL, with ETIMEDOUT at
 * the deadline. It stays in the caller's process group, so call this inside a worker.
 */
const char *pg_worker_run_program(struct pg_pool *pool, const struct pg_program *program,
                                  int *status, struct pg_error *error);

#endif
