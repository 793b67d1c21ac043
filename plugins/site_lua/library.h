/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's job_submit_lua.so, and the Lua that it was built with: any version from 5.1 on. */
#ifndef PG_SITE_LUA_LIBRARY_H
#define PG_SITE_LUA_LIBRARY_H

#include <slurm/slurm.h>
#include <slurm/slurm_version.h>

#include "base/error.h"

#define PG_SITE_HAS_ASSOCIATION_COMMENT (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))
#define PG_SITE_HAS_IDENTITY (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0))

/* The only script that Slurm's plugin runs by itself, from the folder of slurm.conf. */
#define PG_SITE_SLURMS_SCRIPT "job_submit.lua"

/* What the plugin shares with slurmctld, in the same folder. */
#define PG_SITE_COMMON_LIBRARY "libslurmfull.so"

/* The plugin's path in one of PluginDir's folders; or NULL. */
const char *pg_site_library_find(struct pg_pool *pool, const char *plugin_dir,
                                 struct pg_error *error);

/* A name in a library, and the offset of the pointer that is to hold it. */
struct pg_site_symbol {
    const char *name;
    size_t at;
    bool is_optional;
};

/* Fills in `owner`. Returns the first name that is needed and missing, or NULL. */
const char *pg_site_library_bind(void *handle, const struct pg_site_symbol *symbols, size_t count,
                                 void *owner);

struct pg_site_library {
    void *handle;
    int (*init)(void);
    int (*submit)(job_desc_msg_t *request, uint32_t caller, char **message);
    int (*modify)(job_desc_msg_t *request, void *job, uint32_t caller, char **message);
};

/*
 * Loads it for good, and does not initialise it. It must be of the release that we were built for.
 * `binding` is RTLD_LAZY, as Slurm loads it, or RTLD_NOW to fail on any symbol that is missing.
 */
bool pg_site_library_open(struct pg_pool *pool, const char *path, int binding,
                          struct pg_site_library *library, struct pg_error *error);

/* Lua's own numbers. */
enum pg_site_type {
    PG_SITE_NIL = 0,
    PG_SITE_BOOLEAN = 1,
    PG_SITE_NUMBER = 3,
    PG_SITE_STRING = 4,
    PG_SITE_TABLE = 5,
};

typedef struct pg_site_state pg_site_state; /* a lua_State */
typedef int pg_site_function(pg_site_state *state);

/* Lua's C API without its prefix, and the one function with which Slurm reads a job's record. */
struct pg_site_lua {
    int (*job_record_field)(pg_site_state *, const void *job, const char *name);
    pg_site_state *(*newstate)(void);
    void (*close)(pg_site_state *);
    int (*gettop)(pg_site_state *);
    void (*settop)(pg_site_state *, int);
    int (*type)(pg_site_state *, int);
    int (*next)(pg_site_state *, int);
    int (*toboolean)(pg_site_state *, int);
    const char *(*tolstring)(pg_site_state *, int, size_t *);
    void (*pushnil)(pg_site_state *);
    void (*pushvalue)(pg_site_state *, int);
    void (*pushboolean)(pg_site_state *, int);
    void (*pushnumber)(pg_site_state *, double);
    void (*pushstring)(pg_site_state *, const char *);
    void (*pushlightuserdata)(pg_site_state *, void *);
    void (*pushcclosure)(pg_site_state *, pg_site_function *, int);
    void (*createtable)(pg_site_state *, int, int);
    void (*rawset)(pg_site_state *, int);
    void (*getfield)(pg_site_state *, int, const char *);
    void (*sethook)(pg_site_state *, void (*)(pg_site_state *, void *), int, int);
    int (*getstack)(pg_site_state *, int, void *);
    int (*getinfo)(pg_site_state *, const char *, void *);

    /* Lua 5.1 has the first two, and later versions the others. */
    double (*tonumber)(pg_site_state *, int);
    int (*pcall)(pg_site_state *, int, int, int);
    double (*tonumberx)(pg_site_state *, int, int *);
    int (*pcallk)(pg_site_state *, int, int, int, intptr_t, void *);
    void (*getglobal)(pg_site_state *, const char *);
    void *since_5_4;
};

bool pg_site_lua_bind(struct pg_pool *pool, const struct pg_site_library *library,
                      struct pg_site_lua *lua, struct pg_error *error);

double pg_site_lua_number(const struct pg_site_lua *lua, pg_site_state *state, int index);

/* What the controller's side calls or reads in slurmctld, beyond Slurm's public headers. */
struct pg_site_daemon {
    void **job_list, **part_list, **resv_list;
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
extern const struct pg_site_symbol pg_site_daemon_symbols[];
extern const size_t pg_site_daemon_symbol_count;

#endif
