/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/path.h"
#include "lua/job_submit_lua/link.h"
#include "lua/job_submit_lua/symbols.h"
#include "os/file.h"
#include "slurm/release.h"

#define GLOBALS_IN_LUA_5_1 (-10002)
#define FAR_FUTURE (sizeof(time_t) > 4 ? (time_t)(INT64_C(1) << 33) : INT32_MAX)
#define LARGEST_JOB_RECORD 8192

struct pg_job_submit_lua_binding pg_job_submit_lua_binding;
static struct pg_job_submit_lua_binding *const binding = &pg_job_submit_lua_binding;

static job_desc_msg_t unset_request;
static job_desc_msg_t request; /* kept from call to call, since most of it stays the same */
static pg_job_submit_lua_records partitions;

void *pg_job_submit_lua_binding_decoy(void)
{
    static char *words[PG_JOB_SUBMIT_LUA_LARGEST_RECORD / sizeof(char *)];
    static char texts[PG_COUNT(words)][sizeof "4096"];
    for (size_t i = 0; i < PG_COUNT(words) && !words[i]; i++) {
        snprintf(texts[i], sizeof texts[i], "%zu", i * sizeof(char *));
        words[i] = texts[i];
    }
    return (void *)words;
}

static bool open_slurm(struct pg_pool *pool, const char *library, struct pg_error *error)
{
#define AT(member) offsetof(struct pg_job_submit_lua_binding, member)
    static const struct pg_job_submit_lua_symbol symbols[] = {
        {"slurm_xstrdup", AT(allocator.copy), false},
        {"slurm_xfree", AT(allocator.free), false},
        {"slurm_xrecalloc", AT(allocator.resize), false},
        {"slurm_conf", AT(conf), false},
        {"slurm_init_job_desc_msg", AT(init_request), false},
        {"slurm_list_create", AT(list_create), false},
        {"slurm_list_append", AT(list_append), false},
        {"slurm_list_destroy", AT(list_destroy), false},
    };
    const char *path =
        pg_path_join(pool, pg_path_folder(pool, library), PG_JOB_SUBMIT_LUA_COMMON_LIBRARY);
    void *handle = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    if (!handle)
        return pg_fail(pool, error, "%s", dlerror());
    const char *missing =
        pg_job_submit_lua_library_bind(handle, symbols, PG_COUNT(symbols), binding);
    return !missing || pg_fail(pool, error, "%s lacks %s", path, missing);
}

/* Slurm's plugin loads its script again when that is newer, so it gets one from the far future. */
static char *write_wrapper(struct pg_pool *pool, struct pg_error *error)
{
    static const char text[] =
        "local host = assert(package.loadlib('', 'pg_job_submit_lua_host_open'))()\n"
        "slurm_job_submit = assert((loadstring or load)(host.wrapper, '=pilotguard'))(host)\n"
        "slurm_job_modify = slurm_job_submit\n";
    static const struct timespec times[] = {{.tv_sec = FAR_FUTURE}, {.tv_sec = FAR_FUTURE}};
    int fd = memfd_create("wrapper", MFD_CLOEXEC);
    if (fd >= 0 && pg_file_write_all(fd, text, sizeof text - 1) && futimens(fd, times) == 0)
        return binding->allocator.copy(pg_format(pool, "/proc/self/fd/%d", fd));
    pg_fail_errno(pool, error, "cannot make a file in memory");
    return NULL;
}

static bool initialise(struct pg_pool *pool, pg_pairs order, struct pg_error *error)
{
    char *wrapper = write_wrapper(pool, error);
    if (!wrapper)
        return false;
    binding->conf->cluster_name =
        binding->allocator.copy(pg_pairs_get(order, PG_JOB_SUBMIT_LUA_CLUSTER));
    binding->conf->plugindir =
        binding->allocator.copy(pg_pairs_get(order, PG_JOB_SUBMIT_LUA_PLUGIN_DIR));
    pg_job_submit_lua_symbols_set_script(wrapper);
    binding->init_request(&unset_request);
    request = unset_request;
    job_list = binding->list_create(NULL);
    part_list = binding->list_create(NULL);
    /* The wrapper learns from this one how Slurm presents a reservation. */
    resv_list = binding->list_create(NULL);
    binding->list_append(resv_list, pg_job_submit_lua_binding_decoy());
    last_resv_update = 1;
    if (binding->library.init() != SLURM_SUCCESS || !binding->state)
        return pg_fail(pool, error, "%s does not start: %s",
                       pg_pairs_get(order, PG_JOB_SUBMIT_LUA_LIBRARY),
                       pg_job_submit_lua_symbols_last_error());

    /* Each call looks at that path. This one is the cheapest, and can still be told in a log. */
    memset(wrapper, '/', strlen(wrapper));

    /* The wrapper's entry stays at the bottom of the stack. */
    binding->lua.settop(binding->state, 0);
    if (binding->lua.getglobal)
        binding->lua.getglobal(binding->state, "slurm_job_submit");
    else
        binding->lua.getfield(binding->state, GLOBALS_IN_LUA_5_1, "slurm_job_submit");
    return true;
}

bool pg_job_submit_lua_binding_open(struct pg_pool *pool, pg_pairs order, struct pg_error *error)
{
    const char *path = pg_pairs_get(order, PG_JOB_SUBMIT_LUA_LIBRARY);
    /* slurmctld follows pointers in its records by the layout that this process finds. */
    uint32_t release = (uint32_t)pg_pairs_get_number(order, PG_JOB_SUBMIT_LUA_RELEASE, 0);
    if (!open_slurm(pool, path, error) ||
        !pg_job_submit_lua_library_open(pool, path, RTLD_NOW, release, &binding->library, error))
        return false;
    if (!PG_SAME_SERIES(binding->library.release, SLURM_VERSION_NUMBER))
        return pg_fail(pool, error,
                       "pilotguard was built for Slurm %s, and %s is of another series",
                       PG_SLURM_RELEASE, path);
    return pg_job_submit_lua_api_bind(pool, &binding->library, &binding->lua, error) &&
           initialise(pool, order, error);
}

void pg_job_submit_lua_binding_close(void)
{
    pg_job_submit_lua_state *state = binding->state;
    binding->state = NULL;
    if (state)
        binding->lua.close(state);
}

const char *pg_job_submit_lua_binding_task(const char *task, const char *argument)
{
    const struct pg_job_submit_lua_api *lua = &binding->lua;
    pg_job_submit_lua_state *state = binding->state;
    lua->settop(state, 1);
    lua->pushvalue(state, 1);
    lua->pushstring(state, task);
    lua->pushstring(state, argument);
    if ((lua->pcallk ? lua->pcallk(state, 2, 0, 0, 0, NULL) : lua->pcall(state, 2, 0, 0)) == 0)
        return NULL;
    const char *error = lua->tolstring(state, -1, NULL);
    return error ? error : "it raised an error that is no string";
}

void pg_job_submit_lua_binding_set_partitions(pg_job_submit_lua_records records)
{
    partitions = records;
    binding->list_destroy(part_list);
    part_list = binding->list_create(NULL);
    PG_EACH (partition, partitions)
        binding->list_append(part_list, *partition);
}

/* In place of its AllowGroups, each partition gets a list of one: the job's user, or another. */
static void set_access(const char *access, uint32_t owner)
{
    static uint32_t listed[2];
    static uint32_t unlisted[2];
    const struct pg_job_submit_lua_layout *layout = &binding->layout;
    listed[0] = owner;
    unlisted[0] = owner == 1 ? 2 : 1;
    for (size_t i = 0; access && access[i] && i < partitions.count; i++) {
        int count = access[i] != PG_JOB_SUBMIT_LUA_ALL_USERS;
        const uint32_t *users = access[i] == PG_JOB_SUBMIT_LUA_LISTED ? listed : unlisted;
        pg_job_submit_lua_records_set_pointer(partitions.items[i], layout->users_at,
                                              count ? users : NULL);
        if (layout->user_count_at)
            memcpy(partitions.items[i] + layout->user_count_at, &count, sizeof count);
    }
}

void *pg_job_submit_lua_binding_job(uint32_t owner)
{
    static _Alignas(max_align_t) uint32_t job[LARGEST_JOB_RECORD / sizeof(uint32_t)];
    for (size_t i = 0; i < PG_COUNT(job); i++)
        job[i] = owner;
    return job;
}

static void set_identity(const char *user_name)
{
#if PG_JOB_SUBMIT_LUA_HAS_IDENTITY
    static const char *identity[32];
    identity[binding->layout.name_at / sizeof(char *)] = user_name;
    request.id = user_name ? (void *)identity : NULL;
#else
    (void)user_name;
#endif
}

bool pg_job_submit_lua_binding_call(struct pg_pool *pool, pg_pairs order, pg_pairs *reply)
{
    job_desc_msg_t given = unset_request;
    if (!pg_job_submit_lua_request_decode(pool, order, &given))
        return false;
    pg_job_submit_lua_request_assign(&binding->allocator, &request, &given);
    uint32_t caller = (uint32_t)pg_pairs_get_number(order, PG_JOB_SUBMIT_LUA_CALLER, 0);
    uint32_t owner = (uint32_t)pg_pairs_get_number(order, PG_JOB_SUBMIT_LUA_OWNER, 0);
    set_access(pg_pairs_get(order, PG_JOB_SUBMIT_LUA_ACCESS), owner);
    set_identity(pg_pairs_get(order, PG_JOB_SUBMIT_LUA_USER_NAME));

    char *message = NULL;
    int result = pg_equal(pg_pairs_get(order, PG_JOB_SUBMIT_LUA_ORDER), PG_JOB_SUBMIT_LUA_MODIFY)
                     ? binding->library.modify(&request, pg_job_submit_lua_binding_job(owner),
                                               caller, &message)
                     : binding->library.submit(&request, caller, &message);
    pg_pairs_add_number(pool, reply, PG_JOB_SUBMIT_LUA_RESULT, result);
    pg_pairs_add(pool, reply, PG_JOB_SUBMIT_LUA_MESSAGE, pg_copy(pool, message));
    binding->allocator.free((void **)&message);
    pg_job_submit_lua_request_encode(pool, reply, &given, &request);
    return true;
}
