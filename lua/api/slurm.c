/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table `slurm`, as in job_submit/lua: logging, and constants. */
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <string.h>

#include "lua/api/sandbox.h"
#include "lua/limits.h"
#include "os/log.h"

/* clang-format off */
#define NAMED(constant) {#constant, (lua_Integer)(constant)}

static const struct constant {
    const char *name;
    lua_Integer value;
} constants[] = {
    {"SUCCESS", SLURM_SUCCESS}, {"ERROR", SLURM_ERROR}, {"FAILURE", SLURM_ERROR},
    NAMED(NO_VAL8), NAMED(NO_VAL16), NAMED(NO_VAL), NAMED(NO_VAL64),
    NAMED(INFINITE16), NAMED(INFINITE), NAMED(INFINITE64),
    NAMED(MEM_PER_CPU), NAMED(NICE_OFFSET), NAMED(KILL_JOB_BATCH),
    NAMED(JOB_SHARED_NONE), NAMED(JOB_SHARED_OK), NAMED(JOB_SHARED_USER), NAMED(JOB_SHARED_MCS),
    NAMED(MAIL_JOB_BEGIN), NAMED(MAIL_JOB_END), NAMED(MAIL_JOB_FAIL), NAMED(MAIL_JOB_REQUEUE),
    NAMED(MAIL_JOB_TIME100), NAMED(MAIL_JOB_TIME90), NAMED(MAIL_JOB_TIME80),
    NAMED(MAIL_JOB_TIME50), NAMED(MAIL_JOB_STAGE_OUT), NAMED(MAIL_ARRAY_TASKS),
    NAMED(MAIL_INVALID_DEPEND),
    NAMED(ESLURM_ACCESS_DENIED),
    NAMED(ESLURM_ACCOUNTING_POLICY),
    NAMED(ESLURM_BAD_TASK_COUNT),
    NAMED(ESLURM_DEFAULT_PARTITION_NOT_SET),
    NAMED(ESLURM_DEPENDENCY),
    NAMED(ESLURM_DISABLED),
    NAMED(ESLURM_INVALID_ACCOUNT),
    NAMED(ESLURM_INVALID_ARRAY),
    NAMED(ESLURM_INVALID_CPU_COUNT),
    NAMED(ESLURM_INVALID_FEATURE),
    NAMED(ESLURM_INVALID_GRES),
    NAMED(ESLURM_INVALID_LICENSES),
    NAMED(ESLURM_INVALID_NODE_COUNT),
    NAMED(ESLURM_INVALID_NODE_NAME),
    NAMED(ESLURM_INVALID_PARTITION_NAME),
    NAMED(ESLURM_INVALID_QOS),
    NAMED(ESLURM_INVALID_TASK_MEMORY),
    NAMED(ESLURM_INVALID_TIME_LIMIT),
    NAMED(ESLURM_INVALID_TIME_MIN_LIMIT),
    NAMED(ESLURM_INVALID_TIME_VALUE),
    NAMED(ESLURM_INVALID_WCKEY),
    NAMED(ESLURM_JOB_MISSING_SIZE_SPECIFICATION),
    NAMED(ESLURM_JOB_SCRIPT_MISSING),
    NAMED(ESLURM_MISSING_TIME_LIMIT),
    NAMED(ESLURM_NODES_BUSY),
    NAMED(ESLURM_NOT_SUPPORTED),
    NAMED(ESLURM_PARTITION_DOWN),
    NAMED(ESLURM_PARTITION_NOT_AVAIL),
    NAMED(ESLURM_PATHNAME_TOO_LONG),
    NAMED(ESLURM_QOS_THRES),
    NAMED(ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE),
    NAMED(ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE),
    NAMED(ESLURM_RESERVATION_ACCESS),
    NAMED(ESLURM_RESERVATION_INVALID),
    NAMED(ESLURM_TOO_MANY_REQUESTED_CPUS),
    NAMED(ESLURM_USER_ID_MISSING),
};
/* clang-format on */

static const struct logger {
    const char *name;
    enum pg_log_level level;
} loggers[] = {
    {"log_error", PG_LOG_ERROR},  {"log_info", PG_LOG_INFO},    {"log_verbose", PG_LOG_VERBOSE},
    {"log_debug", PG_LOG_DEBUG},  {"log_debug2", PG_LOG_DEBUG}, {"log_debug3", PG_LOG_DEBUG},
    {"log_debug4", PG_LOG_DEBUG},
};

/* Lines past the answer's limit are dropped: too much logging is no reason to fail a job. */
static void answer_lines(const char *key, const char *prefix, const char *text)
{
    pg_limits_check_pool();
    while (*(text += strspn(text, "\r\n"))) {
        size_t length = strcspn(text, "\r\n");
        int shown = length > PG_POLICY_MAX_LINE ? PG_POLICY_MAX_LINE + 1 : (int)length;
        if (!pg_lua_request_add_answer(
                key, pg_format(&pg_lua_request.pool, "%s%.*s", prefix, shown, text)))
            return;
        text += length;
    }
}

static void log_at(lua_Integer level, const char *text)
{
    answer_lines(PG_WIRE_LOG, (char[]){(char)('0' + level), '\0'}, text);
}

static int log_daemon(lua_State *lua)
{
    log_at(lua_tointeger(lua, lua_upvalueindex(1)), pg_sandbox_format(lua));
    return 0;
}

static int log_user(lua_State *lua)
{
    answer_lines(PG_WIRE_NOTICE, "", pg_sandbox_format(lua));
    return 0;
}

int pg_sandbox_print(lua_State *lua)
{
    int count = lua_gettop(lua);
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? " " : "");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    log_at(PG_LOG_INFO, lua_tostring(lua, -1));
    return 0;
}

/* An unlisted ESLURM_ name reads as slurm.ERROR: as nil, returning it would accept the job. */
static int unlisted_code(lua_State *lua)
{
    if (!pg_after(lua_tostring(lua, 2), "ESLURM_"))
        return 0;
    lua_pushinteger(lua, SLURM_ERROR);
    return 1;
}

const char *pg_sandbox_error_name(lua_Integer code)
{
    for (size_t i = 0; i < PG_COUNT(constants); i++)
        if (constants[i].value == code && *constants[i].name == 'E')
            return constants[i].name;
    return NULL;
}

int pg_sandbox_open_slurm(lua_State *lua)
{
    static const luaL_Reg to_user[] = {{"log_user", log_user}, {"user_msg", log_user}, {0}};
    static const luaL_Reg metamethods[] = {{"__index", unlisted_code}, {0}};
    luaL_newlib(lua, to_user);
    for (size_t i = 0; i < PG_COUNT(loggers); i++) {
        lua_pushinteger(lua, loggers[i].level);
        lua_pushcclosure(lua, log_daemon, 1);
        lua_setfield(lua, -2, loggers[i].name);
    }
    for (size_t i = 0; i < PG_COUNT(constants); i++) {
        lua_pushinteger(lua, constants[i].value);
        lua_setfield(lua, -2, constants[i].name);
    }
    luaL_newlib(lua, metamethods);
    lua_setmetatable(lua, -2);
    return 1;
}
