/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The controller's plugin, with its threads and a real policy worker, while each allocation of a
 * hook fails in turn. AddressSanitizer finds what is leaked, and a held lock hangs the next call.
 *
 * To cover another kind of request, write its `prepare` and `check`, and a test that sweeps them.
 */

#include <errno.h>
#include <limits.h>
#include <slurm/slurm_errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "core/tag.h"
#include "launch/answer_code.h"
#include "launch/report.h"
#include "policy/service.h"
#include "slurm/compat.h"
#include "slurm/daemon.h"
#include "store/config_load.h"
#include "unit.h"

#define USER 1000
#define PILOT_TAG "pilotguard:profile=gateway,site=A"

int init(void);
void fini(void);
int job_submit(job_desc_msg_t *descriptor, uint32_t caller, char **message);
int job_modify(job_desc_msg_t *descriptor, void *record, uint32_t caller, char **message);

/* How many more of this thread's allocations succeed before one fails; negative for all. */
static _Thread_local long allocations_left = -1;
static const char *config_path, *built_worker;

static bool allocation_fails(void)
{
    return allocations_left >= 0 && allocations_left-- == 0;
}

/*
 * The linker's --wrap sends the plugin's calls here. Slurm's own allocator is left alone: it ends
 * the daemon when it fails.
 */
/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming) */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, pg_alloc, struct pg_pool *from, size_t count, size_t size)
{
    if (allocation_fails())
        pg_pool_run_out(from);
    return __real_pg_alloc(from, count, size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return allocation_fails() ? NULL : __real_calloc(count, size);
}

WRAP(char *, strdup, const char *string)
{
    return allocation_fails() ? NULL : __real_strdup(string);
}

/* The sweeps use up workers, and a busy machine may take longer to start one than a hook would
 * wait. */
WRAP(pg_millis, pg_breaker_spare_time, const struct pg_breaker *breaker, uint64_t source,
     pg_deadline now)
{
    (void)breaker, (void)source, (void)now;
    return PG_MINUTE;
}

/* Nor would fini wait for its disk. */
WRAP(int, fsync, int fd)
{
    (void)fd;
    return 0;
}

/* `make check` runs before the worker is installed. */
WRAP(int, posix_spawn, pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
     const posix_spawnattr_t *attributes, char *const argv[], char *const environment[])
{
    (void)path;
    return __real_posix_spawn(pid, built_worker, actions, attributes, argv, environment);
}

/* The default DataDir is no place for a test's last good files. */
WRAP(bool, pg_fileset_save, struct pg_pool *from, const struct pg_fileset *files,
     const char *data_dir, const char *origin, struct pg_error *error)
{
    (void)from, (void)files, (void)data_dir, (void)origin, (void)error;
    return true;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming) */

static void add_variable(char ***list, uint32_t *count, const char *variable)
{
    slurm_xrecalloc((void **)list, *count + 2, sizeof **list, true, false, __FILE__, __LINE__,
                    __func__);
    (*list)[(*count)++] = slurm_xstrdup(variable);
}

static job_desc_msg_t *new_descriptor(void)
{
    job_desc_msg_t *descriptor = NULL;
    slurm_xrecalloc((void **)&descriptor, 1, sizeof *descriptor, true, false, __FILE__, __LINE__,
                    __func__);
    slurm_init_job_desc_msg(descriptor);
    descriptor->user_id = descriptor->group_id = USER;
    return descriptor;
}

static void free_list(char **list, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        slurm_xfree((void **)&list[i]);
    slurm_xfree((void **)&list);
}

/* These three take the place of slurmctld's. Every job record is a pilot's. */

/* libslurm's own would load the machine's slurm.conf. */
void slurm_free_job_desc_msg(job_desc_msg_t *descriptor)
{
#define TEXT(name, access) slurm_xfree((void **)&descriptor->name);
#define NUMBER(name, access, bits)
#include "core/fields.def"
    free_list(descriptor->environment, descriptor->env_size);
    free_list(descriptor->spank_job_env, descriptor->spank_job_env_size);
    slurm_xfree((void **)&descriptor);
}

char *slurm_get_extra_conf_path(const char *name)
{
    (void)name;
    return slurm_xstrdup(config_path);
}

job_desc_msg_t *copy_job_record_to_job_desc(void *record)
{
    (void)record;
    job_desc_msg_t *copy = new_descriptor();
    PG_DESCRIPTOR_JOB_ID(copy) = 7;
    add_variable(&copy->spank_job_env, &copy->spank_job_env_size, PG_ENV_TAG "=" PILOT_TAG);
    return copy;
}

static void set_up_site(void)
{
    char self[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", self));
    built_worker = pg_path_join(pool, pg_path_folder(pool, self), "../../lua/pilotguard-policy");
    slurm_conf.state_save_location = pg_copy(pool, scratch_path(""));
    const char *policy = scratch_file(
        "pilotguard.lua",
        "function pilot_classify(job) return job.name == 'classified' and 'gateway' or nil end\n"
        "function pilot_submit(job)\n"
        "    if job.name == 'pilot-BANNED' then return pilot.refuse('banned') end\n"
        "    if job.name == 'pilot-ERROR' then error('a mistake') end\n"
        "    job.time_limit, job.environment.COLOUR = 7, job.environment.COLOUR .. 'dish'\n"
        "    slurm.log_user('welcome')\n"
        "end\n"
        "function pilot_modify(update) update.comment = 'judged' end\n");
    config_path =
        scratch_file("pilotguard.conf", pg_format(pool,
                                                  "DataDir=%s Policy=%s PolicyTimeout=10s\n"
                                                  "OnPolicyError=allow\n"
                                                  "Profile=gateway MatchName=pilot-{site}\n",
                                                  scratch_path("data"), policy));
}

struct request {
    bool is_update;
    uint32_t caller;
    void (*prepare)(job_desc_msg_t *descriptor);
    /* Of any outcome but EAGAIN, which makes the client try again. */
    void (*check)(const job_desc_msg_t *descriptor, int result);
};

/* False once the hook needed no more allocations than this. */
static bool call_with_failure(const struct request *request, long allocations)
{
    job_desc_msg_t *descriptor = new_descriptor();
    char *message = NULL;
    request->prepare(descriptor);
    allocations_left = allocations;
    int result = request->is_update ? job_modify(descriptor, descriptor, request->caller, &message)
                                    : job_submit(descriptor, request->caller, &message);
    bool failed = allocations_left < 0;
    allocations_left = -1;
    if (!failed || result != EAGAIN)
        request->check(descriptor, result);
    slurm_xfree((void **)&message);
    slurm_free_job_desc_msg(descriptor);
    return failed;
}

static void sweep(struct request request)
{
    set_up_site();
    init();
    long allocations = 0;
    while (call_with_failure(&request, allocations))
        allocations++;
    fini();
    assert_true(allocations > 0);
}

static const char *variable(char **list, uint32_t count, const char *name)
{
    return pg_env_get((pg_strings){.items = (const char **)list, .count = count}, name);
}

static const char *job_name;

static void prepare_job(job_desc_msg_t *descriptor)
{
    descriptor->name = slurm_xstrdup(job_name);
    descriptor->script = slurm_xstrdup("#!/bin/sh\n");
    descriptor->requeue = 1;
    add_variable(&descriptor->environment, &descriptor->env_size, "COLOUR=red");
    add_variable(&descriptor->environment, &descriptor->env_size, PG_ENV_TAG "=forged");
}

static void check_guarded(const job_desc_msg_t *descriptor, int result)
{
    assert_int_equal(result, SLURM_SUCCESS);
    assert_int_equal(descriptor->requeue, 0);
    assert_contains(descriptor->admin_comment, "profile=gateway");
    assert_contains(variable(descriptor->environment, descriptor->env_size, PG_ENV_TAG),
                    "profile=gateway");
    assert_contains(variable(descriptor->spank_job_env, descriptor->spank_job_env_size, PG_ENV_TAG),
                    "profile=gateway");
}

static void check_guarded_and_edited(const job_desc_msg_t *descriptor, int result)
{
    check_guarded(descriptor, result);
    assert_int_equal(descriptor->time_limit, 7);
    assert_contains(variable(descriptor->environment, descriptor->env_size, "COLOUR"), "reddish");
}

static void check_rejected(const job_desc_msg_t *descriptor, int result)
{
    (void)descriptor;
    assert_int_equal(result, ESLURM_ACCESS_DENIED);
}

static void check_left_alone(const job_desc_msg_t *descriptor, int result)
{
    assert_int_equal(result, SLURM_SUCCESS);
    assert_int_equal(descriptor->requeue, 1);
    assert_null(descriptor->admin_comment);
    assert_null(variable(descriptor->environment, descriptor->env_size, PG_ENV_TAG));
}

static void sweep_submission(const char *name, void (*check)(const job_desc_msg_t *, int))
{
    job_name = name;
    sweep((struct request){.caller = USER, .prepare = prepare_job, .check = check});
}

TEST(a_pilot_is_guarded_and_edited_in_full_or_asked_to_try_again)
{
    sweep_submission("pilot-A", check_guarded_and_edited);
}

TEST(a_pilot_that_only_the_policy_recognises_never_passes_as_an_ordinary_job)
{
    sweep_submission("classified", check_guarded_and_edited);
}

TEST(a_banned_pilot_is_never_accepted)
{
    sweep_submission("pilot-BANNED", check_rejected);
}

TEST(a_pilot_whose_policy_fails_is_still_guarded)
{
    sweep_submission("pilot-ERROR", check_guarded);
}

TEST(an_ordinary_job_is_left_alone)
{
    sweep_submission("analysis", check_left_alone);
}

static void prepare_leader(job_desc_msg_t *descriptor)
{
    prepare_job(descriptor);
    descriptor->het_job_offset = 0;
}

static void check_next_component(const job_desc_msg_t *leader, int result)
{
    check_guarded(leader, result);
    job_desc_msg_t *component = new_descriptor();
    char *message = NULL;
    prepare_job(component);
    slurm_xfree((void **)&component->name);
    component->het_job_offset = 1;
    check_guarded(component, job_submit(component, USER, &message));
    slurm_xfree((void **)&message);
    slurm_free_job_desc_msg(component);
}

TEST(the_components_after_an_accepted_leader_are_guarded)
{
    job_name = "pilot-A";
    sweep((struct request){.caller = USER, .prepare = prepare_leader, check_next_component});
}

static void prepare_requeue(job_desc_msg_t *descriptor)
{
    descriptor->requeue = 1;
}

TEST(an_update_never_turns_requeue_on)
{
    sweep((struct request){.is_update = true, USER, prepare_requeue, check_rejected});
}

static void prepare_comment(job_desc_msg_t *descriptor)
{
    descriptor->comment = slurm_xstrdup("mine");
}

static void check_judged(const job_desc_msg_t *descriptor, int result)
{
    assert_int_equal(result, SLURM_SUCCESS);
    assert_string_equal(descriptor->comment, "judged");
}

TEST(an_update_never_escapes_the_policy)
{
    sweep((struct request){.is_update = true, USER, prepare_comment, check_judged});
}

/* Each is of another job, so that the controller has not heard it before. */
static void add_report(job_desc_msg_t *descriptor, time_t read_at)
{
    static uint32_t job;
    job++;
    struct pg_report report = {
        .message =
            {.launch = job, .job = job, .job_id = job, .node = "c1", .asks = true, .user_id = USER},
        .comment = PILOT_TAG,
        .comment_read_at = read_at};
    pg_tag_read(pool, PILOT_TAG ",launch=refused,reason=token-missing,node=c1", &report.tag);
    pg_add_finding(pool, &report.findings, PG_TOKEN_MISSING, "/absent does not exist");
    pg_strings variables = pg_report_to_list(pool, &report);
    PG_EACH (item, variables)
        add_variable(&descriptor->spank_job_env, &descriptor->spank_job_env_size, *item);
}

/* A thread reads the record of launches, and until then a node is asked to send again. */
static bool takes_reports(void)
{
    job_desc_msg_t *descriptor = new_descriptor();
    char *message = NULL;
    add_report(descriptor, time(NULL));
    int result = job_modify(descriptor, descriptor, 0, &message);
    slurm_xfree((void **)&message);
    slurm_free_job_desc_msg(descriptor);
    return result == SLURM_SUCCESS;
}

static void prepare_report(job_desc_msg_t *descriptor)
{
    for (pg_deadline deadline = pg_deadline_in(PG_MINUTE); !takes_reports();)
        assert_true(pg_deadline_pause(deadline, 10));
    add_report(descriptor, time(NULL));
}

static void check_report(const job_desc_msg_t *descriptor, int result)
{
    assert_int_equal(result, SLURM_SUCCESS);
    assert_contains(descriptor->admin_comment, "launch=refused");
}

TEST(a_nodes_report_is_taken_or_can_be_sent_again)
{
    sweep((struct request){.is_update = true, .caller = 0, prepare_report, check_report});
}

static void prepare_stale_report(job_desc_msg_t *descriptor)
{
    add_report(descriptor, pg_daemon_control_since());
}

static void check_asked_again(const job_desc_msg_t *descriptor, int result)
{
    assert_int_equal(pg_answer_of_code(result).answer, PG_ANSWER_AGAIN);
    assert_null(descriptor->admin_comment);
}

TEST(a_report_on_a_job_that_was_read_from_an_earlier_controller_is_never_written)
{
    sweep(
        (struct request){.is_update = true, .caller = 0, prepare_stale_report, check_asked_again});
}

static void ignore_log(enum pg_log_level level, const char *line)
{
    (void)level, (void)line;
}

TEST(a_supervisor_that_ran_out_of_memory_loads_the_policy_in_its_next_round)
{
    set_up_site();
    struct pg_config *config = pg_config_file_load(pool, config_path, (struct pg_trust){0}).config;
    bool failed = true;
    for (long allocations = 0; failed; allocations++) {
        struct pg_policy_service *service = pg_policy_service_create(
            &(struct pg_keeper_setup){.log = ignore_log, .keeps_last_good = true});
        allocations_left = allocations;
        pg_policy_service_load(service, config);
        failed = allocations_left < 0;
        allocations_left = -1;
        pg_policy_service_load(service, config);
        assert_true(pg_dispatch_health(&service->supervisor.dispatch).loaded_at);
        pg_policy_service_destroy(service);
    }
}

RUN(CASE(a_pilot_is_guarded_and_edited_in_full_or_asked_to_try_again),
    CASE(a_pilot_that_only_the_policy_recognises_never_passes_as_an_ordinary_job),
    CASE(a_banned_pilot_is_never_accepted), CASE(a_pilot_whose_policy_fails_is_still_guarded),
    CASE(an_ordinary_job_is_left_alone), CASE(the_components_after_an_accepted_leader_are_guarded),
    CASE(an_update_never_turns_requeue_on), CASE(an_update_never_escapes_the_policy),
    CASE(a_nodes_report_is_taken_or_can_be_sent_again),
    CASE(a_report_on_a_job_that_was_read_from_an_earlier_controller_is_never_written),
    CASE(a_supervisor_that_ran_out_of_memory_loads_the_policy_in_its_next_round))
