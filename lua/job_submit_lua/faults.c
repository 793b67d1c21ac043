/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "lua/job_submit_lua/binding.h"
#include "lua/job_submit_lua/link.h"
#include "os/descendants.h"

#define MEMORY_CHECK_US 10000 /* of processor time, which any growth takes */
#define WAIT_FOR_HOOK_US 2000
#define LONGEST_FAREWELL_S 2
#define DEEPEST_FRAME 50
#define EVERY_INSTRUCTION 8 /* LUA_MASKCOUNT */

static volatile sig_atomic_t is_busy;
static volatile sig_atomic_t pending; /* the fault that waits for Lua's hook */
static int sizes_file = -1;
static size_t most_resident;

/* The start of a lua_Debug, with room for the rest. */
struct frame {
    int event;
    const char *name, *name_kind, *kind, *source;
    union {
        int line;
        struct {
            size_t source_length;
            int line;
        } since_5_4;
        char room[1024];
    };
};

/* The innermost line that is in a file. Neither call allocates, so a signal handler may ask. */
static const char *find_place(struct pg_pool *pool)
{
    const struct pg_job_submit_lua_api *lua = &pg_job_submit_lua_binding.lua;
    pg_job_submit_lua_state *state = pg_job_submit_lua_binding.state;
    struct frame frame;
    for (int level = 0; state && level < DEEPEST_FRAME && lua->getstack(state, level, &frame);
         level++) {
        lua->getinfo(state, "Sl", &frame);
        int line = lua->since_5_4 ? frame.since_5_4.line : frame.line;
        if (line > 0 && *frame.source == '@')
            return pg_format(pool, "%.900s:%d", frame.source + 1, line);
    }
    return NULL;
}

/* What earlier calls have left running, such as a mail in the background, is not this one's. */
static _Noreturn void end_everything(void)
{
    pg_descendants_kill();
    _exit(1);
}

_Noreturn void pg_job_submit_lua_faults_report(enum pg_job_submit_lua_fault fault,
                                               const char *format, ...)
{
    /* The heap may be damaged, or in the middle of a change. */
    static _Alignas(max_align_t) char reserve[32768];
    struct pg_pool pool = {.next = reserve, .left = sizeof reserve};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    va_list arguments;
    va_start(arguments, format);
    pg_pairs words = {0};
    pg_pairs_add(&pool, &words, PG_JOB_SUBMIT_LUA_FAULT, pg_job_submit_lua_fault_names[fault]);
    pg_pairs_add(&pool, &words, PG_JOB_SUBMIT_LUA_TEXT, pg_vformat(&pool, format, arguments));
    va_end(arguments);
    pg_pairs_add(&pool, &words, PG_JOB_SUBMIT_LUA_PLACE, find_place(&pool));
    pg_job_submit_lua_link_send(&pool, words);
    end_everything();
}

static _Noreturn void report_pending(void)
{
    pg_job_submit_lua_faults_report((enum pg_job_submit_lua_fault)pending,
                                    "needed more than JobSubmitLuaMemory");
}

static void on_instruction(pg_job_submit_lua_state *state, void *frame)
{
    (void)state, (void)frame;
    report_pending();
}

static void on_hook_overdue(int signal)
{
    (void)signal;
    report_pending();
}

static void handle(int signal, void (*handler)(int))
{
    sigaction(signal,
              &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK},
              NULL);
}

/* Only in a hook is Lua's line exact. None runs while a C function does, hence the alarm. */
static void interrupt(enum pg_job_submit_lua_fault fault)
{
    if (pending)
        return;
    pending = (sig_atomic_t)fault;
    handle(SIGALRM, on_hook_overdue);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = WAIT_FOR_HOOK_US}, NULL);
    if (pg_job_submit_lua_binding.state)
        pg_job_submit_lua_binding.lua.sethook(pg_job_submit_lua_binding.state, on_instruction,
                                              EVERY_INSTRUCTION, 1);
}

static void on_time_up(int signal)
{
    (void)signal;
    if (is_busy)
        interrupt(PG_JOB_SUBMIT_LUA_TIMEOUT);
}

static size_t resident_bytes(void)
{
    char sizes[128] = "";
    const char *second =
        pread(sizes_file, sizes, sizeof sizes - 1, 0) > 0 ? strchr(sizes, ' ') : NULL;
    return second ? strtoul(second, NULL, 10) * (size_t)getpagesize() : 0;
}

static void on_memory_check(int signal)
{
    (void)signal;
    int number = errno;
    if (is_busy && !pg_job_submit_lua_link.is_sending && resident_bytes() > most_resident)
        interrupt(PG_JOB_SUBMIT_LUA_OUT_OF_MEMORY);
    errno = number;
}

static void on_crash(int number)
{
    if (is_busy && pg_job_submit_lua_link_is_ours())
        pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_CRASH, "crashed with signal %d", number);
    handle(number, SIG_DFL);
    raise(number);
}

static void on_early_exit(void)
{
    if (is_busy && pg_job_submit_lua_link_is_ours())
        pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_EXIT, "tried to end the process");
}

/* An idle worker goes on to close its Lua state. */
static void on_parent_gone(int signal)
{
    if (!pg_job_submit_lua_link_is_ours())
        _exit(128 + signal);
    if (is_busy)
        end_everything();
    shutdown(pg_job_submit_lua_link.channel, SHUT_RDWR);
    alarm(LONGEST_FAREWELL_S);
}

/* As in slurmctld, the write fails. Unlike SIG_IGN, this is not passed on to children. */
static void on_broken_pipe(int signal)
{
    (void)signal;
}

void pg_job_submit_lua_faults_catch(void)
{
    static char stack[128 * 1024];
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < PG_COUNT(crashes); i++)
        handle(crashes[i], on_crash);
    handle(PG_JOB_SUBMIT_LUA_TIME_IS_UP, on_time_up);
    handle(SIGPIPE, on_broken_pipe);
    handle(SIGTERM, on_parent_gone);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    atexit(on_early_exit);
}

static void watch_memory(void)
{
    struct timeval interval = {.tv_usec = MEMORY_CHECK_US};
    close(sizes_file);
    sizes_file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    handle(SIGPROF, on_memory_check);
    setitimer(ITIMER_PROF, &(struct itimerval){interval, interval}, NULL);
}

/* A resource limit would bind the script's commands too, and Lua's allocator misses C modules. */
void pg_job_submit_lua_faults_limit_memory(size_t bytes)
{
    most_resident = SIZE_MAX;
    watch_memory();
    most_resident = resident_bytes() + bytes;
}

void pg_job_submit_lua_faults_renew(void)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    watch_memory();
}

void pg_job_submit_lua_faults_set_busy(bool busy)
{
    if (busy)
        pg_descendants_spare();
    is_busy = busy;
    if (pending)
        report_pending();
}
