/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests and their replies, each of which may be lost, late or doubled, and so reordered. */
#include "launch/answer_code.h"
#include "tests/simulation/world.h"

#define LATEST_MS (40 * PG_SECOND)

struct packet {
    struct sim_process *process;
    unsigned waits;
    struct pg_rpc rpc;
    struct pg_rpc_reply reply;
};

static struct packet *copy(const struct packet *packet)
{
    struct packet *same = PG_NEW(&sim.pool, struct packet);
    *same = *packet;
    return same;
}

static bool goes_wrong(unsigned percent)
{
    return sim.now < sim.faults_end_at && sim_percent(percent);
}

static pg_millis latency(void)
{
    return sim_between(1, goes_wrong(sim.late_percent) ? LATEST_MS : 5);
}

static void reach_node(void *subject)
{
    const struct packet *packet = subject;
    if (packet->waits != packet->process->waits)
        return;
    packet->process->reply = packet->reply;
    sim_process_wake(packet->process, packet->waits);
}

static void reset_connection(const struct packet *packet)
{
    struct packet *failure = copy(packet);
    failure->reply = (struct pg_rpc_reply){.error = "the connection was reset"};
    sim_after(1, packet->process->node, reach_node, failure);
}

/* A loss shows either as a reset connection, or only at the deadline. */
static void transmit(struct packet *packet, struct sim_node *to, void (*arrive)(void *packet))
{
    if (!goes_wrong(sim.lost_percent))
        sim_after(latency(), to, arrive, packet);
    else if (sim_percent(50))
        reset_connection(packet);
    if (goes_wrong(sim.doubled_percent))
        sim_after(latency(), to, arrive, copy(packet));
}

static void count_request(void)
{
    if (sim.second != sim.now / PG_SECOND)
        sim.served_in_second = 0;
    sim.second = sim.now / PG_SECOND;
    if (++sim.served_in_second > sim.result.busiest_second)
        sim.result.busiest_second = sim.served_in_second;
}

static void reach_controller(void *subject)
{
    struct packet *packet = subject;
    if (!sim.is_up) {
        reset_connection(packet);
    } else if (!sim_slurm_answers()) {
        sim_after(sim.paused_until - sim.now + sim_between(0, 50), NULL, reach_controller, packet);
    } else {
        count_request();
        packet->reply = sim_slurm_serve(&packet->rpc);
        transmit(packet, packet->process->node, reach_node);
    }
}

static void tell_judge(struct sim_launch *launch, const struct pg_rpc *rpc,
                       const struct pg_rpc_reply *reply)
{
    enum pg_answer answer = pg_answer_of_code((int)reply->code).answer;
    if (rpc->kind == PG_RPC_UPDATE && reply->status == PG_RPC_DONE)
        answer = PG_ANSWER_TAKEN;
    if (rpc->kind == PG_RPC_UPDATE)
        launch->left_untagged = reply->status != PG_RPC_DONE;
    if (launch->ran_at || launch->refusal)
        return;
    launch->went_unanswered |= reply->status == PG_RPC_SILENT || answer == PG_ANSWER_AGAIN;
    launch->has_read_job |= rpc->kind == PG_RPC_LOAD && reply->status == PG_RPC_DONE;
    launch->is_answered |= answer == PG_ANSWER_TAKEN;
    launch->is_observed |= answer == PG_ANSWER_OBSERVE;
    launch->is_off |= answer == PG_ANSWER_OFF;
}

struct pg_rpc_reply sim_ask(struct pg_io *io, const struct pg_rpc *rpc, pg_deadline deadline)
{
    struct sim_process *process = (struct sim_process *)io;
    struct packet *packet = copy(&(struct packet){process, process->waits, .rpc = *rpc});
    /* The packet may outlive the attempt that sent it. */
    packet->rpc.admin_comment = pg_copy(&sim.pool, rpc->admin_comment);
    packet->rpc.report = (pg_strings){0};
    PG_EACH (item, rpc->report)
        PG_PUSH(&sim.pool, &packet->rpc.report, pg_copy(&sim.pool, *item));
    transmit(packet, NULL, reach_controller);

    process->reply = (struct pg_rpc_reply){.error = "no answer in time"};
    sim_process_wait(pg_io_left_ms(io, deadline));
    struct pg_job_info *info = &process->reply.info;
    if (info->exists && sim.options.without != SIM_CLOCK_LEAD)
        info->clock_lead_s = info->read_at - io->date();
    if (process->launch)
        tell_judge(process->launch, rpc, &process->reply);
    return process->reply;
}
