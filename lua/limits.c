/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/limits.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "lua/file_table.h"

/* How far one instruction may overshoot PolicyMemory, before the collector gets its chance. */
#define OVERSHOOT_BYTES (17 * PG_MIB)
/* How long Lua gets to reach its next instruction, where the count hook stops it. */
#define NEXT_INSTRUCTION_WAIT_US 2000
#define TRACE_DEPTH 12

static lua_State *state;
static size_t memory_used, memory_allowed;
static _Atomic pg_deadline deadline = PG_NEVER;
static volatile sig_atomic_t timer_runs, interrupted;

/* Adds the traceback to the answer, and returns the innermost "FILE:LINE". Allocates no Lua. */
static const char *trace(void)
{
    struct pg_pool *pool = &pg_lua_request.pool;
    const char *innermost = NULL;
    lua_Debug frame;
    for (int level = 0; level < TRACE_DEPTH && lua_getstack(state, level, &frame); level++) {
        lua_getinfo(state, "Sln", &frame);
        if (frame.currentline <= 0)
            continue;
        const char *place =
            pg_format(pool, "%s:%d", pg_file_table_path(frame.source + 1), frame.currentline);
        if (!innermost)
            innermost = place;
        bool named = frame.name && *frame.name != '?';
        pg_lua_request_add_answer(PG_WIRE_TRACE,
                                  named ? pg_format(pool, "%s: in %s", place, frame.name) : place);
    }
    return innermost ? innermost : pg_file_table_path(pg_file_table_main());
}

static _Noreturn void exit_at_limit(const char *limit, const char *cause)
{
    deadline = PG_NEVER;
    const char *place = trace();
    pg_lua_request_add_answer(PG_WIRE_ENDS, limit);
    pg_lua_request_end(PG_WIRE_ERROR, pg_format(&pg_lua_request.pool, "%s: %s", place, cause));
    _exit(1);
}

static _Noreturn void run_out_of_time(void)
{
    exit_at_limit(PG_WIRE_ENDS_TIME, pg_lua_request.hook == PG_LOADING
                                         ? "the policy took too long to load"
                                         : "the policy ran past PolicyTimeout");
}

static _Noreturn void run_out_of_memory(void)
{
    exit_at_limit(PG_WIRE_ENDS_MEMORY, "the policy needs more memory than PolicyMemory");
}

/* The count hook. It is set only once a limit may be passed, so a sound policy is not slowed. */
static void check_limits(lua_State *lua, lua_Debug *frame)
{
    (void)frame;
    if (interrupted)
        run_out_of_time();
    lua_gc(lua, LUA_GCCOLLECT);
    if (memory_used > memory_allowed)
        run_out_of_memory();
    lua_sethook(lua, NULL, 0, 0);
}

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
    (void)context;
    size_t others = memory_used - (block ? old_size : 0);
    if (size == 0) {
        memory_used = others;
        free(block);
        return NULL;
    }
    if (state && size > memory_allowed + OVERSHOOT_BYTES - others)
        run_out_of_memory();
    memory_used = others + size;
    if (state && memory_used > memory_allowed)
        lua_sethook(state, check_limits, LUA_MASKCOUNT, 1);
    return realloc(block, size);
}

void pg_limits_check_pool(void)
{
    if (pg_lua_request.pool.size > memory_allowed + OVERSHOOT_BYTES)
        run_out_of_memory();
}

static void set_timer(int64_t delay_us)
{
    timer_runs = true;
    setitimer(ITIMER_REAL,
              &(struct itimerval){.it_value = {delay_us / 1000000, delay_us % 1000000}}, NULL);
}

static void set_timer_for_deadline(void)
{
    int64_t delay_us = (deadline - pg_clock_now_ns()) / 1000;
    set_timer(delay_us > 0 ? delay_us + 1 : 1);
}

/*
 * The timer is left running between calls, which spares most of them a system call. Lua runs no
 * count hook inside a C function or a finalizer, so there this handler sends the error itself. That
 * is not async-signal-safe, but at worst the worker dies without naming the line.
 */
static void on_timer(int signal_number)
{
    (void)signal_number;
    timer_runs = false;
    if (deadline == PG_NEVER)
        return;
    if (pg_clock_now_ns() < deadline) {
        set_timer_for_deadline();
    } else if (!interrupted) {
        interrupted = true;
        lua_sethook(state, check_limits, LUA_MASKCOUNT, 1);
        set_timer(NEXT_INSTRUCTION_WAIT_US);
    } else {
        run_out_of_time();
    }
}

lua_State *pg_limits_create_state(size_t memory)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    memory_allowed = memory;
    state = lua_newstate(allocate, NULL);
    return state;
}

/* The message handler. It never calls __tostring, which could run for ever. */
static int locate_error(lua_State *lua)
{
    const char *place = trace();
    const char *message = lua_isstring(lua, 1) ? lua_tostring(lua, 1) : NULL;
    const char *located = message ? pg_file_table_locate(message) : NULL;
    if (located || (message && strstr(message, place)))
        lua_pushstring(lua, located ? located : message);
    else if (message)
        lua_pushfstring(lua, "%s: %s", place, message);
    else
        lua_pushfstring(lua, "%s: a %s was raised as an error", place, luaL_typename(lua, 1));
    return 1;
}

bool pg_limits_run(lua_State *lua, lua_CFunction function)
{
    static pg_deadline previous;
    lua_settop(lua, 0);
    lua_pushcfunction(lua, locate_error);
    lua_pushcfunction(lua, function);

    interrupted = false;
    deadline = pg_pairs_get_number(pg_lua_request.question, PG_WIRE_DEADLINE, 0);
    if (!timer_runs || deadline < previous)
        set_timer_for_deadline();
    previous = deadline;
    int status = lua_pcall(lua, 0, 0, 1);
    deadline = PG_NEVER;

    if (status != LUA_OK)
        pg_lua_request_end(PG_WIRE_ERROR, lua_tostring(lua, -1));
    return status == LUA_OK;
}
