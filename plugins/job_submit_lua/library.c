/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit_lua/library.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

const char *pg_job_submit_lua_library_find(struct pg_pool *pool, const char *plugin_dir,
                                           struct pg_error *error)
{
    pg_strings folders = pg_split(pool, plugin_dir, ':');
    PG_EACH (folder, folders) {
        const char *path = pg_path_join(pool, *folder, PG_JOB_SUBMIT_LUA_PLUGIN);
        if (access(path, F_OK) == 0)
            return path;
    }
    pg_fail(pool, error,
            "there is no " PG_JOB_SUBMIT_LUA_PLUGIN " in %s: install Slurm's own Lua plugin",
            plugin_dir);
    return NULL;
}

const char *pg_job_submit_lua_library_bind(void *handle,
                                           const struct pg_job_submit_lua_symbol *symbols,
                                           size_t count, void *owner)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address && !symbols[i].is_optional)
            return symbols[i].name;
        memcpy((char *)owner + symbols[i].at, (void *)&address, sizeof address);
    }
    return NULL;
}

bool pg_job_submit_lua_library_open(struct pg_pool *pool, const char *path, int binding,
                                    uint32_t release, struct pg_job_submit_lua_library *library,
                                    struct pg_error *error)
{
    static const struct pg_job_submit_lua_symbol symbols[] = {
        {"init", offsetof(struct pg_job_submit_lua_library, init), false},
        {"job_submit", offsetof(struct pg_job_submit_lua_library, submit), false},
        {"job_modify", offsetof(struct pg_job_submit_lua_library, modify), false},
    };
    void *handle = dlopen(path, binding | RTLD_LOCAL);
    if (!handle)
        return pg_fail(pool, error, "%s", dlerror());
    const uint32_t *version = dlsym(handle, "plugin_version");
    const char *missing =
        pg_job_submit_lua_library_bind(handle, symbols, PG_COUNT(symbols), library);
    if (version && (!release || *version == release) && !missing) {
        library->release = *version;
        library->handle = handle;
        return true;
    }
    dlclose(handle);
    if (missing)
        return pg_fail(pool, error, "%s lacks %s", path, missing);
    return pg_fail(pool, error, "%s is not of the Slurm that is running: restart slurmctld", path);
}

#define AT(member) offsetof(struct pg_job_submit_lua_api, member)
#define LUA(member)                                                                                \
    {                                                                                              \
        "lua_" #member, AT(member), false                                                          \
    }
#define IN_SOME_LUA(member)                                                                        \
    {                                                                                              \
        "lua_" #member, AT(member), true                                                           \
    }

static const struct pg_job_submit_lua_symbol lua_symbols[] = {
    {"slurm_lua_job_record_field", AT(job_record_field), false},
    {"luaL_newstate", AT(newstate), false},
    LUA(close),
    LUA(gettop),
    LUA(settop),
    LUA(type),
    LUA(next),
    LUA(toboolean),
    LUA(tolstring),
    LUA(pushnil),
    LUA(pushvalue),
    LUA(pushboolean),
    LUA(pushnumber),
    LUA(pushstring),
    LUA(pushlightuserdata),
    LUA(pushcclosure),
    LUA(createtable),
    LUA(rawset),
    LUA(getfield),
    LUA(sethook),
    LUA(getstack),
    LUA(getinfo),
    IN_SOME_LUA(tonumber),
    IN_SOME_LUA(pcall),
    IN_SOME_LUA(tonumberx),
    IN_SOME_LUA(pcallk),
    IN_SOME_LUA(getglobal),
    {"lua_newuserdatauv", AT(since_5_4), true},
};

bool pg_job_submit_lua_api_bind(struct pg_pool *pool,
                                const struct pg_job_submit_lua_library *library,
                                struct pg_job_submit_lua_api *lua, struct pg_error *error)
{
    const char *missing =
        pg_job_submit_lua_library_bind(library->handle, lua_symbols, PG_COUNT(lua_symbols), lua);
    if (!missing && !(lua->tonumber && lua->pcall) &&
        !(lua->tonumberx && lua->pcallk && lua->getglobal))
        missing = "lua_pcall";
    return !missing || pg_fail(pool, error, PG_JOB_SUBMIT_LUA_PLUGIN " lacks %s", missing);
}

double pg_job_submit_lua_api_number(const struct pg_job_submit_lua_api *lua,
                                    pg_job_submit_lua_state *state, int index)
{
    return lua->tonumberx ? lua->tonumberx(state, index, NULL) : lua->tonumber(state, index);
}

#define DAEMON(member)                                                                             \
    {                                                                                              \
#member, offsetof(struct pg_job_submit_lua_daemon, member), false                          \
    }

const struct pg_job_submit_lua_symbol pg_job_submit_lua_daemon_symbols[] = {
    DAEMON(job_list),
    DAEMON(part_list),
    DAEMON(resv_list),
    DAEMON(last_job_update),
    DAEMON(last_resv_update),
    DAEMON(accounting_enforce),
    DAEMON(acct_db_conn),
    DAEMON(find_job_record),
    DAEMON(slurm_list_for_each),
    DAEMON(slurm_xsize),
    DAEMON(slurm_get_log_level),
    DAEMON(assoc_mgr_fill_in_user),
    DAEMON(assoc_mgr_fill_in_assoc),
    DAEMON(assoc_mgr_fill_in_qos),
};
const size_t pg_job_submit_lua_daemon_symbol_count = PG_COUNT(pg_job_submit_lua_daemon_symbols);
