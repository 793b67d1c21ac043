/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/daemon_io.h"

#include <poll.h>
#include <unistd.h>

#include "base/members.h"
#include "base/pairs_codec.h"
#include "launch/node/worker_protocol.h"
#include "os/cgroup.h"
#include "os/random.h"
#include "slurm/daemon.h"
#include "slurm/node_rpc.h"

/* The messages to and from the fork. */
#define FOR_DISK "for_disk"
#define REPORT "report"
#define INNER "inner."
#define RPC(member) PG_MEMBER(struct pg_rpc, #member, member)
static const struct pg_member rpc_members[] = {RPC(kind),          RPC(job_id), RPC(tasks_to_say),
                                               RPC(admin_comment), RPC(node),   {0}};
#define REPLY(member) PG_MEMBER(struct pg_rpc_reply, #member, member)
#define INFO(member) PG_MEMBER(struct pg_rpc_reply, #member, info.member)
static const struct pg_member reply_members[] = {REPLY(status),
                                                 REPLY(code),
                                                 REPLY(error),
                                                 REPLY(has_lua_plugin),
                                                 INFO(exists),
                                                 INFO(array_task),
                                                 INFO(admin_comment),
                                                 INFO(owner),
                                                 INFO(restarts),
                                                 INFO(het_job_id),
                                                 INFO(tasks_to_say),
                                                 INFO(is_batch),
                                                 INFO(is_pending),
                                                 INFO(is_suspended),
                                                 INFO(has_ended),
                                                 INFO(was_killed),
                                                 INFO(is_queued),
                                                 INFO(suspend_time),
                                                 INFO(end_time),
                                                 INFO(submit_time),
                                                 INFO(read_at),
                                                 INFO(clock_lead_s),
                                                 INFO(is_preempted),
                                                 REPLY(node_is_draining),
                                                 {0}};
#define DISK(member) PG_MEMBER(struct pg_disk_request, #member, member)
static const struct pg_member disk_members[] = {DISK(operation), DISK(name), DISK(now), {0}};
#define DISK_REPLY(member) PG_MEMBER(struct pg_disk_reply, #member, member)
static const struct pg_member disk_reply_members[] = {
    DISK_REPLY(is_done), DISK_REPLY(error.message), {0}};

static struct pg_daemon_io *daemon_of(struct pg_io *io)
{
    return (struct pg_daemon_io *)io;
}

static pg_pairs serve_one(struct pg_pool *pool, pg_pairs message)
{
    pg_pairs answer = {0};
    if (pg_pairs_get(message, FOR_DISK)) {
        struct pg_disk_request request = {.report = pg_pairs_nested(pool, message, INNER)};
        pg_members_decode(message, disk_members, &request);
        struct pg_disk_reply reply = pg_outbox_serve(pool, pg_daemon_spool_dir(pool), &request);
        pg_members_encode(pool, &answer, disk_reply_members, &reply);
        return answer;
    }
    struct pg_rpc rpc = {.report = pg_pairs_get_all(pool, message, REPORT)};
    pg_members_decode(message, rpc_members, &rpc);
    struct pg_rpc_reply reply = pg_node_rpc(pool, &rpc);
    pg_members_encode(pool, &answer, reply_members, &reply);
    pg_pairs_nest(pool, &answer, INNER, reply.info.fields);
    return answer;
}

/* It leaves the job's cgroups, so that the job can end although a dead disk keeps the fork. */
static void serve(struct pg_pool *pool, void *context)
{
    (void)context;
    pg_pairs message;
    struct pg_error error;
    pg_cgroups_move(pool, pg_cgroups_of_this_process(pool).outside, getpid(), &error);
    while (pg_channel_receive(pool, PG_WORKER_CHANNEL, &message, PG_NEVER, &error))
        pg_channel_send(pool, PG_WORKER_CHANNEL, serve_one(pool, message), PG_NEVER, &error);
}

static void hang_up(struct pg_io *io)
{
    pg_worker_stop(&daemon_of(io)->fork);
    daemon_of(io)->is_asking = false;
}

/* The fork is slow to make, so it is kept from one call to the next. */
static bool tell_fork(struct pg_io *io, pg_pairs message, pg_deadline deadline,
                      struct pg_error *error)
{
    struct pg_worker *fork = &daemon_of(io)->fork;
    return (fork->running || pg_worker_fork_in_daemon(io->pool, fork, serve, NULL, error)) &&
           pg_channel_send(io->pool, fork->channel, message, deadline, error);
}

/* Puts the answer in the message's place. */
static bool call_fork(struct pg_io *io, pg_pairs *message, pg_deadline deadline,
                      struct pg_error *error)
{
    struct pg_daemon_io *daemon = daemon_of(io);
    bool answered = (daemon->is_asking || tell_fork(io, *message, deadline, error)) &&
                    pg_channel_receive(io->pool, daemon->fork.channel, message, deadline, error);
    daemon->is_asking = false;
    if (!answered)
        hang_up(io);
    return answered;
}

static pg_pairs encode_rpc(struct pg_pool *pool, const struct pg_rpc *rpc)
{
    pg_pairs message = {0};
    pg_members_encode(pool, &message, rpc_members, rpc);
    pg_pairs_add_all(pool, &message, REPORT, rpc->report);
    return message;
}

static void ask_early(struct pg_io *io, const struct pg_rpc *rpc)
{
    struct pg_error ignored;
    daemon_of(io)->is_asking = tell_fork(io, encode_rpc(io->pool, rpc), 0, &ignored);
}

static struct pg_rpc_reply ask(struct pg_io *io, const struct pg_rpc *rpc, pg_deadline deadline)
{
    struct pg_error error;
    pg_pairs message = encode_rpc(io->pool, rpc);
    if (!call_fork(io, &message, deadline, &error))
        return (struct pg_rpc_reply){.error = error.message};
    struct pg_rpc_reply reply = {.info.fields = pg_pairs_nested(io->pool, message, INNER)};
    pg_members_decode(message, reply_members, &reply);
    return reply;
}

static bool use_disk(struct pg_io *io, const struct pg_disk_request *request, pg_deadline deadline,
                     struct pg_disk_reply *reply)
{
    const char *folder = daemon_of(io)->folder;
    pg_pairs message = {0};
    pg_pairs_add(io->pool, &message, FOR_DISK, "");
    pg_members_encode(io->pool, &message, disk_members, request);
    pg_pairs_nest(io->pool, &message, INNER, request->report);
    bool answered = true;
    if (folder)
        *reply = pg_outbox_serve(io->pool, folder, request);
    else if ((answered = call_fork(io, &message, deadline, &reply->error)))
        pg_members_decode(message, disk_reply_members, reply);
    /* As an error, it would go to the job's stderr too. */
    if (reply->error.message && request->operation != PG_DISK_READ)
        pg_daemon_log(PG_LOG_INFO, pg_format(io->pool, "going on without %s: %s",
                                             folder ? folder : pg_daemon_spool_dir(io->pool),
                                             reply->error.message));
    return answered;
}

static bool tell_worker(struct pg_io *io, pg_pairs message, pg_deadline deadline,
                        struct pg_error *error)
{
    struct pg_worker *worker = &daemon_of(io)->worker;
    return (worker->running || pg_worker_spawn(io->pool, worker, PG_LAUNCH_PROGRAM, error)) &&
           pg_channel_send(io->pool, worker->channel, message, deadline, error);
}

static bool worker_speaks_by(struct pg_io *io, pg_deadline deadline)
{
    return pg_deadline_poll(deadline, daemon_of(io)->worker.channel, POLLIN);
}

static bool hear_worker(struct pg_io *io, pg_pairs *message, pg_deadline deadline,
                        struct pg_error *error)
{
    return pg_channel_receive(io->pool, daemon_of(io)->worker.channel, message, deadline, error);
}

static void stop_worker(struct pg_io *io)
{
    pg_worker_stop(&daemon_of(io)->worker);
}

static time_t date(void)
{
    return time(NULL);
}

static void sleep_for(pg_millis duration)
{
    pg_deadline_pause(PG_NEVER, duration);
}

static void expect_within(struct pg_io *io, pg_millis duration)
{
    if (daemon_of(io)->shared)
        pg_shared_result_expect_within(daemon_of(io)->shared, duration);
}

struct pg_daemon_io pg_daemon_io_open(struct pg_pool *pool)
{
    return (struct pg_daemon_io){.io = {.pool = pool,
                                        .error.message = "slurmctld was not asked",
                                        .now = pg_clock_now_ns,
                                        .date = date,
                                        .sleep = sleep_for,
                                        .random = pg_random,
                                        .log = pg_daemon_log,
                                        .expect_within = expect_within,
                                        .ask = ask,
                                        .ask_early = ask_early,
                                        .use_disk = use_disk,
                                        .hang_up = hang_up,
                                        .tell_worker = tell_worker,
                                        .worker_speaks_by = worker_speaks_by,
                                        .hear_worker = hear_worker,
                                        .stop_worker = stop_worker}};
}

/* Both are killed before either is waited for. */
void pg_daemon_io_close(struct pg_daemon_io *daemon)
{
    pg_worker_kill(&daemon->fork);
    stop_worker(&daemon->io);
    hang_up(&daemon->io);
}
