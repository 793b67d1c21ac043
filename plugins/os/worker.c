/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

/* A killed process that takes longer than this to end is waiting for a dead mount. */
#define EXIT_WAIT_MS 100
/* On a very busy machine it may only be waiting for a processor, and need this long. */
#define LONGEST_EXIT_WAIT_MS (2 * PG_SECOND)

/*
 * posix_spawn takes no descriptor, so the new process finds a held program by this path. Without
 * /proc nothing is held. Nor can NFS keep a file that another host has replaced.
 */
#define HELD_FD 3
#define HELD_PATH "/proc/self/fd/3"

/* As many as one daemon has. */
static struct held_program {
    const char *name;
    int fd;
} held[4];

/* Its row, or else the first free one, or else NULL. */
static struct held_program *held_row(const char *program)
{
    for (struct held_program *row = held; row < held + PG_COUNT(held); row++)
        if (!row->name || pg_equal(row->name, program))
            return row;
    return NULL;
}

const char *pg_worker_path(struct pg_pool *pool, const char *program)
{
    return pg_format(pool, "%s/%s", PG_WORKER_DIR, program);
}

void pg_worker_hold(struct pg_pool *pool, const char *program)
{
    struct held_program *row = held_row(program);
    if (!row || row->name || access("/proc/self/fd", F_OK) < 0)
        return;
    row->fd = open(pg_worker_path(pool, program), O_PATH | O_CLOEXEC);
    if (row->fd >= 0)
        row->name = program;
}

/* All that posix_spawn is given. */
struct spawn {
    const char *path;
    char *const *argv, *const *environment;
    int flags;
    posix_spawn_file_actions_t actions;
};

/* Closes the child's end, and ours too if there is no child. Then it is false, with errno set. */
static bool adopt(struct pg_worker *worker, pid_t pid, const int ends[2])
{
    int number = errno;
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *worker = (struct pg_worker){.pid = pid, .channel = ends[0], .running = true};
    errno = number;
    return pid >= 0;
}

/* As fork, it returns -1 with errno set. It destroys the actions. */
static pid_t start(struct spawn *spawn)
{
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, (short)(spawn->flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

    pid_t pid;
    int number = posix_spawn(&pid, spawn->path, &spawn->actions, &attributes, spawn->argv,
                             spawn->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&spawn->actions);
    errno = number;
    return number ? -1 : pid;
}

static void add_null(struct spawn *spawn, int fd)
{
    posix_spawn_file_actions_addopen(&spawn->actions, fd, "/dev/null", O_RDWR, 0);
}

/* With no environment, it has no standard output or standard error either. */
static bool spawn_own(struct pg_pool *pool, struct pg_worker *worker, const char *program,
                      char *const *environment, struct pg_error *error)
{
    char *argv[] = {pg_copy(pool, pg_worker_path(pool, program)), NULL};
    struct spawn spawn = {.path = argv[0],
                          .argv = argv,
                          .environment = environment ? environment : &argv[1],
                          .flags = POSIX_SPAWN_SETPGROUP};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        posix_spawn_file_actions_init(&spawn.actions);
        posix_spawn_file_actions_adddup2(&spawn.actions, ends[1], PG_WORKER_CHANNEL);
        const struct held_program *row = held_row(program);
        if (row && row->name) {
            posix_spawn_file_actions_adddup2(&spawn.actions, row->fd, HELD_FD);
            spawn.path = HELD_PATH;
        }
        for (int fd = STDOUT_FILENO; !environment && fd <= STDERR_FILENO; fd++)
            add_null(&spawn, fd);
        if (adopt(worker, start(&spawn), ends))
            return true;
    }
    return pg_fail_errno(pool, error, "cannot run %s", argv[0]);
}

bool pg_worker_spawn(struct pg_pool *pool, struct pg_worker *worker, const char *program,
                     struct pg_error *error)
{
    return spawn_own(pool, worker, program, NULL, error);
}

bool pg_worker_spawn_with_environment(struct pg_pool *pool, struct pg_worker *worker,
                                      const char *program, struct pg_error *error)
{
    return spawn_own(pool, worker, program, environ, error);
}

static void close_inherited(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) == 0)
        return;
#endif
    for (int fd = getdtablesize() - 1; fd > STDERR_FILENO; fd--)
        close(fd);
}

void pg_worker_enter(void)
{
    /* The kernel names a process after the path that was run, which for a held program is "3". */
    prctl(PR_SET_NAME, program_invocation_short_name);
    close_inherited();
}

static void detach(int channel)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(channel, PG_WORKER_CHANNEL);
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
}

bool pg_worker_fork_in_daemon(struct pg_pool *pool, struct pg_worker *worker,
                              void (*body)(struct pg_pool *pool, void *context), void *context,
                              struct pg_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        pid_t pid = fork();
        if (pid == 0) {
            detach(ends[1]);
            _exit(!pg_pool_try(pool, body, context));
        }
        if (adopt(worker, pid, ends))
            return true;
    }
    return pg_fail_errno(pool, error, "cannot start a worker");
}

struct body_call {
    void (*body)(struct pg_pool *pool, void *context);
    void *context;
};

static void enter_and_run(struct pg_pool *pool, void *context)
{
    const struct body_call *body_call = context;
    close_inherited();
    body_call->body(pool, body_call->context);
}

bool pg_worker_fork(struct pg_pool *pool, struct pg_worker *worker,
                    void (*body)(struct pg_pool *pool, void *context), void *context,
                    struct pg_error *error)
{
    return pg_worker_fork_in_daemon(pool, worker, enter_and_run, &(struct body_call){body, context},
                                    error);
}

void pg_worker_pin(struct pg_worker *worker)
{
    int processor = sched_getcpu();
    if (processor < 0 || processor + 1 == worker->pinned_cpu)
        return;
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)processor, &set);
    sched_setaffinity(worker->pid, sizeof set, &set);
    worker->pinned_cpu = processor + 1;
}

void pg_worker_kill(struct pg_worker *worker)
{
    if (worker->pid > 0)
        kill(worker->pid, SIGKILL);
    if (worker->pid > 0 && !worker->spares_group)
        kill(-worker->pid, SIGKILL);
    if (worker->running)
        close(worker->channel);
    worker->running = false;
}

bool pg_worker_reap(struct pg_worker *worker, pg_deadline deadline)
{
    struct timespec pause = {.tv_nsec = 20000};
    while (worker->pid > 0 && waitpid(worker->pid, &worker->status, WNOHANG) == 0) {
        if (pg_deadline_left_ms(deadline) == 0)
            return false;
        nanosleep(&pause, NULL);
        if (pause.tv_nsec < 5000000)
            pause.tv_nsec += pause.tv_nsec / 2;
    }
    worker->pid = 0;
    return true;
}

void pg_worker_stop(struct pg_worker *worker)
{
    pg_worker_kill(worker);
    pg_worker_reap(worker, pg_deadline_in(EXIT_WAIT_MS));
}

void pg_worker_stop_patiently(struct pg_worker *worker)
{
    pg_worker_kill(worker);
    pg_worker_reap(worker, pg_deadline_in(LONGEST_EXIT_WAIT_MS));
}

static char **as_vector(struct pg_pool *pool, pg_strings strings)
{
    char **vector = pg_alloc(pool, strings.count + 1, sizeof(char *));
    for (size_t i = 0; i < strings.count; i++)
        vector[i] = pg_copy(pool, strings.items[i]);
    return vector;
}

/* A script cannot open /dev/stderr if that is a socket, so its output goes to a pipe. */
static bool spawn_program(struct pg_pool *pool, struct pg_worker *worker,
                          const struct pg_program *program)
{
    struct spawn spawn = {.path = program->argv.items[0],
                          .argv = as_vector(pool, program->argv),
                          .environment = as_vector(pool, program->environment)};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    posix_spawn_file_actions_init(&spawn.actions);
    posix_spawn_file_actions_adddup2(&spawn.actions, ends[1], STDOUT_FILENO);
    if (program->with_stderr)
        posix_spawn_file_actions_adddup2(&spawn.actions, ends[1], STDERR_FILENO);
    else
        add_null(&spawn, STDERR_FILENO);
    add_null(&spawn, STDIN_FILENO);
    return adopt(worker, start(&spawn), ends);
}

static void add_output(struct pg_text *output, const char *bytes, size_t length)
{
    for (const char *nul; (nul = memchr(bytes, '\0', length)); bytes = nul + 1) {
        pg_text_add_bytes(output, bytes, (size_t)(nul - bytes));
        pg_text_add(output, PG_SPELT_NUL);
        length -= (size_t)(nul - bytes) + 1;
    }
    pg_text_add_bytes(output, bytes, length);
}

/* Returns 0 or an errno. A daemon that the program left behind may keep the output open. */
static int read_output(struct pg_worker *worker, const struct pg_program *program,
                       struct pg_text *output)
{
    char block[4096];
    while (output->length <= program->most_bytes || program->drops_excess) {
        bool ended = pg_worker_reap(worker, 0);
        ssize_t length = read(worker->channel, block, sizeof block);
        if (length > 0 && program->take)
            program->take(program->context, block, (size_t)length);
        else if (length > 0 && output->length <= program->most_bytes)
            add_output(output, block, (size_t)length);
        else if (length == 0 || ended)
            return pg_worker_reap(worker, program->deadline) ? 0 : ETIMEDOUT;
        else if (pg_deadline_left_ms(program->deadline) == 0)
            return ETIMEDOUT;
        else
            pg_deadline_poll(pg_deadline_sooner(program->deadline, pg_deadline_in(EXIT_WAIT_MS)),
                             worker->channel, POLLIN);
    }
    return EFBIG;
}

const char *pg_worker_run_program(struct pg_pool *pool, const struct pg_program *program,
                                  int *status, struct pg_error *error)
{
    struct pg_worker worker = {0};
    if (!spawn_program(pool, &worker, program)) {
        pg_fail_errno(pool, error, "cannot run %s", program->argv.items[0]);
        return NULL;
    }

    struct pg_text output = {.pool = pool};
    int number = read_output(&worker, program, &output);
    pg_worker_stop(&worker);
    *status = worker.status;
    if (number == 0)
        return pg_text_string(&output);
    if (number == EFBIG)
        pg_fail(pool, error, "%s wrote more than %zu bytes", program->argv.items[0],
                program->most_bytes);
    else
        pg_fail(pool, error, "%s did not end in time", program->argv.items[0]);
    error->number = number;
    return NULL;
}
