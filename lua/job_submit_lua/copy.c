/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/copy.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "job_submit_lua/copy_note.h"
#include "lua/job_submit_lua/faults.h"
#include "lua/job_submit_lua/link.h"
#include "os/file.h"

/*
 * The copy is slurmctld's child, so that it outlives this worker and is reaped like any other. It
 * stays in this worker's process group until slurmctld has heard of it.
 */
static pid_t fork_sibling(void)
{
#ifdef __s390__
    return (pid_t)syscall(SYS_clone, 0, CLONE_PARENT | SIGCHLD, 0, 0, 0);
#else
    return (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
#endif
}

static bool is_connection(int fd)
{
    struct stat status;
    struct sockaddr peer;
    int type;
    return (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)) ||
           (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
            type == SOCK_STREAM && getpeername(fd, &peer, &(socklen_t){sizeof peer}) == 0);
}

/* The script's connections to servers, and its pipes to commands. */
static pg_ids find_connections(struct pg_pool *pool)
{
    pg_ids found = {0};
    pg_strings names = pg_file_list_folder(pool, "/proc/self/fd", "");
    PG_EACH (name, names) {
        uint64_t fd;
        if (pg_parse_number(*name, INT32_MAX, &fd) && fd > STDERR_FILENO &&
            (int)fd != pg_job_submit_lua_link.channel && is_connection((int)fd))
            PG_PUSH(pool, &found, (uint32_t)fd);
    }
    return found;
}

/*
 * On one that it shared, the copy would read the answer to the question that hung its original. And
 * a command would wait for ever for the end of its input.
 */
static void cut(pg_ids connections)
{
    int unconnected = socket(AF_UNIX, SOCK_STREAM, 0);
    PG_EACH (fd, connections)
        dup3(unconnected, (int)*fd, O_CLOEXEC);
    close(unconnected);
}

bool pg_job_submit_lua_copy(struct pg_pool *pool)
{
    pg_ids connections = find_connections(pool);
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork_sibling() : -1;
    if (pid == 0) {
        cut(connections);
        pg_job_submit_lua_link_adopt(ends[1]);
        pg_job_submit_lua_faults_renew();
    } else {
        pg_job_submit_lua_copy_note_send(pg_job_submit_lua_link.channel,
                                         (struct pg_job_submit_lua_copy_note){
                                             pid > 0 ? pid : 0, ends[0], (int)connections.count});
    }
    close(ends[0]);
    close(ends[1]);
    return pid == 0;
}
