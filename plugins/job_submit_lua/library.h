/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's job_submit_lua.so, and the Lua that it was built with: any version from 5.1 on. */
#ifndef PG_JOB_SUBMIT_LUA_LIBRARY_H
#define PG_JOB_SUBMIT_LUA_LIBRARY_H

#include <slurm/slurm.h>
#include <slurm/slurm_version.h>

#include "base/error.h"

#define PG_JOB_SUBMIT_LUA_HAS_ASSOCIATION_COMMENT                                                  \
    (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))
#define PG_JOB_SUBMIT_LUA_HAS_IDENTITY (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0))

#define PG_JOB_SUBMIT_LUA_PLUGIN "job_submit_lua.so"

/* The only script that Slurm's plugin runs by itself, from the folder of slurm.conf. */
#define PG_JOB_SUBMIT_LUA_SLURMS_SCRIPT "job_submit.lua"

/* What the plugin shares with slurmctld, in the same folder. */
#define PG_JOB_SUBMIT_LUA_COMMON_LIBRARY "libslurmfull.so"

/* The plugin's path in one of PluginDir's folders; or NULL. */
const char *pg_job_submit_lua_library_find(struct pg_pool *pool, const char *plugin_dir,
                                           struct pg_error *error);

/* A name in a library, and the offset of the pointer that is to hold it. */
struct pg_job_submit_lua_symbol {
    const char *name;
    size_t at;
    bool is_optional;
};

/* Fills in `owner`. Returns the first name that is needed and missing, or NULL. */
const char *pg_job_submit_lua_library_bind(void *handle,
                                           const struct pg_job_submit_lua_symbol *symbols,
                                           size_t count, void *owner);

struct pg_job_submit_lua_library {
    void *handle;
    uint32_t release;
    int (*init)(void);
    int (*submit)(job_desc_msg_t *request, uint32_t caller, char **message);
    int (*modify)(job_desc_msg_t *request, void *job, uint32_t caller, char **message);
};

/*
 * Loads it for good, and does not initialise it. It must be of exactly this release, unless that is
 * 0: even a point release may move the members of the private records that it reads. `binding` is
 * RTLD_LAZY, as Slurm loads it, or RTLD_NOW to fail on any symbol that is missing.
 */
bool pg_job_submit_lua_library_open(struct pg_pool *pool, const char *path, int binding,
                                    uint32_t release, struct pg_job_submit_lua_library *library,
                                    struct pg_error *error);

/* Lua's own numbers. */
enum pg_job_submit_lua_type {
    PG_JOB_SUBMIT_LUA_NIL = 0,
    PG_JOB_SUBMIT_LUA_BOOLEAN = 1,
    PG_JOB_SUBMIT_LUA_NUMBER = 3,
    PG_JOB_SUBMIT_LUA_STRING = 4,
    PG_JOB_SUBMIT_LUA_TABLE = 5,
};

typedef struct pg_job_submit_lua_state pg_job_submit_lua_state; /* a lua_State */
typedef int pg_job_submit_lua_function(pg_job_submit_lua_state *state);

/* Lua's C API without its prefix, and the one function with which Slurm reads a job's record. */
struct pg_job_submit_lua_api {
    int (*job_record_field)(pg_job_submit_lua_state *, const void *job, const char *name);
    pg_job_submit_lua_state *(*newstate)(void);
    void (*close)(pg_job_submit_lua_state *);
    int (*gettop)(pg_job_submit_lua_state *);
    void (*settop)(pg_job_submit_lua_state *, int);
    int (*type)(pg_job_submit_lua_state *, int);
    int (*next)(pg_job_submit_lua_state *, int);
    int (*toboolean)(pg_job_submit_lua_state *, int);
    const char *(*tolstring)(pg_job_submit_lua_state *, int, size_t *);
    void (*pushnil)(pg_job_submit_lua_state *);
    void (*pushvalue)(pg_job_submit_lua_state *, int);
    void (*pushboolean)(pg_job_submit_lua_state *, int);
    void (*pushnumber)(pg_job_submit_lua_state *, double);
    void (*pushstring)(pg_job_submit_lua_state *, const char *);
    void (*pushlightuserdata)(pg_job_submit_lua_state *, void *);
    void (*pushcclosure)(pg_job_submit_lua_state *, pg_job_submit_lua_function *, int);
    void (*createtable)(pg_job_submit_lua_state *, int, int);
    void (*rawset)(pg_job_submit_lua_state *, int);
    void (*getfield)(pg_job_submit_lua_state *, int, const char *);
    void (*sethook)(pg_job_submit_lua_state *, void (*)(pg_job_submit_lua_state *, void *), int,
                    int);
    int (*getstack)(pg_job_submit_lua_state *, int, void *);
    int (*getinfo)(pg_job_submit_lua_state *, const char *, void *);

    /* Lua 5.1 has the first two, and later versions the others. */
    double (*tonumber)(pg_job_submit_lua_state *, int);
    int (*pcall)(pg_job_submit_lua_state *, int, int, int);
    double (*tonumberx)(pg_job_submit_lua_state *, int, int *);
    int (*pcallk)(pg_job_submit_lua_state *, int, int, int, intptr_t, void *);
    void (*getglobal)(pg_job_submit_lua_state *, const char *);
    void *since_5_4;
};

bool pg_job_submit_lua_api_bind(struct pg_pool *pool,
                                const struct pg_job_submit_lua_library *library,
                                struct pg_job_submit_lua_api *lua, struct pg_error *error);

double pg_job_submit_lua_api_number(const struct pg_job_submit_lua_api *lua,
                                    pg_job_submit_lua_state *state, int index);

/* What the controller's side calls or reads in slurmctld, beyond Slurm's public headers. */
struct pg_job_submit_lua_daemon {
    void **job_list, **part_list, **resv_list;
    time_t *last_job_update, *last_resv_update;
    uint16_t *accounting_enforce;
    void **acct_db_conn;
    void *(*find_job_record)(uint32_t id);
    int (*slurm_list_for_each)(void *list, int (*visit)(void *item, void *context), void *context);
    size_t (*slurm_xsize)(void *memory);
    int (*slurm_get_log_level)(void);
    int (*assoc_mgr_fill_in_user)(void *, void *user, int enforce, void *, bool locked);
    int (*assoc_mgr_fill_in_assoc)(void *, void *association, int enforce, void *, bool locked);
    int (*assoc_mgr_fill_in_qos)(void *, void *qos, int enforce, void *, bool locked);
};
extern const struct pg_job_submit_lua_symbol pg_job_submit_lua_daemon_symbols[];
extern const size_t pg_job_submit_lua_daemon_symbol_count;

#endif
