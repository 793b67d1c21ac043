/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A policy's workers, on a machine so busy that calls are held up and killed processes linger. */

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

static enum pg_turn_outcome hold_up(struct pg_pool *unused, struct pg_turn *turn)
{
    (void)unused;
    (void)turn;
    return PG_TURN_HELD_UP;
}

TEST(a_call_that_is_held_up_is_made_again_but_not_for_ever)
{
    static const enum pg_turn_outcome outcomes[] = {PG_TURN_HELD_UP, PG_TURN_HELD_UP,
                                                    PG_TURN_TIMED_OUT};
    struct pg_dispatch dispatch = {.has_breaker = true};
    struct pg_worker process = {0};
    struct pg_dispatch_worker workers[PG_COUNT(outcomes)];
    pg_dispatch_init(&dispatch);
    for (size_t i = 0; i < PG_COUNT(outcomes); i++) {
        workers[i] = (struct pg_dispatch_worker){.process = &process};
        pg_dispatch_add(&dispatch, &workers[i]);
        struct pg_turn turn = {hold_up, .source = 1, .timeout = PG_MINUTE};
        assert_int_equal(pg_dispatch_take_turn(pool, &dispatch, &turn), outcomes[i]);
    }
    pg_dispatch_finish(&dispatch);
}

RUN(CASE(a_call_that_is_held_up_is_made_again_but_not_for_ever),
    CASE(a_policy_that_is_done_with_leaves_no_zombie),
    CASE(a_worker_from_before_an_exec_leaves_no_zombie))
