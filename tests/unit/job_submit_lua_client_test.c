/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The spares of the worker for JobSubmitLua, which are children of whoever asked for them. */

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "job_submit_lua/client.h"
#include "unit.h"

static struct pg_job_submit_lua_client start_built_worker(void)
{
    const char *path = pg_path_join(pool, pg_path_folder(pool, program_invocation_name),
                                    "../../lua/job_submit_lua/" PG_JOB_SUBMIT_LUA_WORKER);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    pid_t pid = fork();
    assert_true(pid >= 0);
    setpgid(pid, pid);
    if (pid == 0) {
        dup2(ends[1], PG_WORKER_CHANNEL);
        execl(path, path, NULL);
        _exit(1);
    }
    close(ends[1]);
    return (struct pg_job_submit_lua_client){
        .worker = {pid, ends[0], .running = true, .spares_group = true}};
}

static bool copy(struct pg_job_submit_lua_client *client, struct pg_job_submit_lua_client *spare,
                 pg_millis time)
{
    bool lost_connections;
    return pg_job_submit_lua_client_copy(client, spare, &lost_connections, pg_deadline_in(time));
}

/* It makes the spare only after the caller has given up. */
static void end_after_late_answer(struct pg_job_submit_lua_client *client)
{
    id_t pid = (id_t)client->worker.pid;
    struct pg_job_submit_lua_client spare;
    siginfo_t change;
    kill((pid_t)pid, SIGSTOP);
    assert_int_equal(waitid(P_PID, pid, &change, WSTOPPED), 0);
    assert_false(copy(client, &spare, 0));
    kill((pid_t)pid, SIGCONT);
    assert_int_equal(waitid(P_PID, pid, &change, WEXITED | WNOWAIT), 0);
    /* The spare ends by itself, but on a busy machine later than the client waits. */
    assert_true(pg_worker_reap(&client->worker, PG_NEVER));
    assert_int_equal(waitid(P_PGID, pid, &change, WEXITED | WNOWAIT), 0);
    pg_job_submit_lua_client_end(client);
}

static bool has_child(void)
{
    siginfo_t ignored;
    return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

TEST(a_spare_that_comes_too_late_is_reaped)
{
    struct pg_job_submit_lua_client client = start_built_worker();
    end_after_late_answer(&client);
    assert_false(has_child());
}

TEST(an_earlier_spare_lives_on_and_its_own_late_spare_is_reaped_too)
{
    struct pg_job_submit_lua_client client = start_built_worker();
    struct pg_job_submit_lua_client spare;
    assert_true(copy(&client, &spare, PG_MINUTE));
    end_after_late_answer(&client);
    assert_int_equal(getpgid(spare.worker.pid), spare.worker.pid);
    end_after_late_answer(&spare);
    assert_false(has_child());
}

RUN(CASE(a_spare_that_comes_too_late_is_reaped),
    CASE(an_earlier_spare_lives_on_and_its_own_late_spare_is_reaped_too))
