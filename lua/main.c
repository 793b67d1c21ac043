/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-policy: gives up its privileges, loads one policy, and serves calls until EOF. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lua/api/files.h"
#include "lua/api/sandbox.h"
#include "lua/hooks.h"
#include "lua/limits.h"
#include "lua/tools/lint.h"
#include "lua/tools/test_cases.h"
#include "os/accounts.h"
#include "os/worker.h"

#define NOBODY 65534

static bool confine(struct pg_error *error)
{
    if (!pg_user_become(&pg_lua_request.pool, &(struct pg_user){.uid = NOBODY, .gid = NOBODY},
                        error))
        return false;
    /* pg_user_become set it, and it fires when the parent's thread ends, not the whole daemon. */
    prctl(PR_SET_PDEATHSIG, 0);

    const struct rlimit none = {0};
    if (chdir("/") < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        setrlimit(RLIMIT_CORE, &none) < 0 || setrlimit(RLIMIT_FSIZE, &none) < 0 ||
        setrlimit(RLIMIT_NPROC, &none) < 0)
        return pg_fail_errno(&pg_lua_request.pool, error, "cannot confine the policy's worker");
    return true;
}

static int load(lua_State *lua)
{
    const char *purpose = pg_pairs_get(pg_lua_request.question, PG_WIRE_PURPOSE);
    pg_sandbox_open(lua);
    if (pg_equal(purpose, PG_PURPOSE_CASES))
        lua_register(lua, "test", pg_test_cases_add);
    pg_files_compile(lua, pg_file_table_main());
    if (!pg_equal(purpose, PG_PURPOSE_LINT))
        lua_call(lua, 0, 0);
    pg_files_fetch_named(lua);
    if (pg_equal(purpose, PG_PURPOSE_LINT))
        pg_lint(lua);
    pg_hooks_announce(lua);
    return 0;
}

static lua_State *start(void)
{
    struct pg_error error;
    pg_file_table_init(pg_pairs_get(pg_lua_request.question, PG_WIRE_PATH));
    if (!confine(&error)) {
        pg_lua_request_end(PG_WIRE_ERROR, error.message);
        return NULL;
    }
    lua_State *lua = pg_limits_create_state(
        (size_t)pg_pairs_get_number(pg_lua_request.question, PG_WIRE_MEMORY, 0));
    if (!lua || !pg_limits_run(lua, load))
        return NULL;
    pg_lua_request_end(PG_WIRE_ACCEPT, NULL);
    return lua;
}

int main(void)
{
    struct stat channel;
    if (fstat(PG_WORKER_CHANNEL, &channel) < 0 || !S_ISSOCK(channel.st_mode)) {
        fputs("pilotguard-policy is started by pilotguard; see `pilotguard policy --help`\n",
              stderr);
        return 2;
    }
    pg_worker_enter();
    pg_lua_request_begin();
    lua_State *lua = start();
    while (lua) {
        pg_lua_request_begin();
        pg_hooks_serve(lua);
    }
    _exit(1);
}
