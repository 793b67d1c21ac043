/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The end of a policy's workers, on a machine so busy that a killed process lingers. */

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "policy/service.h"
#include "supervisor/orphans.h"
#include "unit.h"

#define LINGERING_MS 300
#define NAME "pilotguard-test"

/* Takes the place of libc's: a worker here ends by itself. */
int kill(pid_t pid, int sig)
{
    (void)pid;
    (void)sig;
    return 0;
}

static pid_t start_lingerer(void)
{
    prctl(PR_SET_NAME, NAME);
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        pg_deadline_pause(PG_NEVER, LINGERING_MS);
        _exit(0);
    }
    return pid;
}

TEST(a_policy_that_is_done_with_leaves_no_zombie)
{
    struct pg_policy_service *service = pg_policy_service_create(&(struct pg_keeper_setup){0});
    struct pg_dispatch_worker *worker = calloc(1, sizeof *worker);
    assert_non_null(worker);
    pid_t pid = start_lingerer();
    worker->process = &(struct pg_worker){.pid = pid};
    pg_dispatch_add(&service->supervisor.dispatch, worker);
    pg_policy_service_destroy(service);
    assert_int_equal(waitpid(pid, NULL, 0), -1);
}

TEST(a_worker_from_before_an_exec_leaves_no_zombie)
{
    if (access(pg_format(pool, "/proc/self/task/%d/children", getpid()), R_OK) < 0)
        skip();
    pid_t pid = start_lingerer();
    pg_orphans_reap(pool);
    assert_int_equal(waitpid(pid, NULL, 0), -1);
}

RUN(CASE(a_policy_that_is_done_with_leaves_no_zombie),
    CASE(a_worker_from_before_an_exec_leaves_no_zombie))
