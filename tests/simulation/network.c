/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests and their responses, each of which may be lost, late or doubled, and so reordered. */
#include "tests/simulation/world.h"

#define LATEST_MS (40 * PG_SECOND)

struct packet {
    struct sim_caller *caller;
    unsigned number, boots;
    const struct sim_request *request;
    struct sim_response response;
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
    struct sim_caller *caller = packet->caller;
    if (packet->number != caller->finished || packet->boots != caller->node->boots)
        return;
    caller->finished++;
    caller->response = packet->response;
    caller->went_unanswered |=
        packet->response.status == SIM_SILENT || packet->response.reply.answer == PG_ANSWER_AGAIN;
    caller->on_response(caller);
}

static void fail_after(pg_millis delay, const struct packet *packet)
{
    struct packet *failure = copy(packet);
    failure->response = (struct sim_response){0};
    sim_after(delay, packet->caller->node, reach_node, failure);
}

/* A loss shows either as a reset connection, or only at the deadline. */
static void transmit(struct packet *packet, struct sim_node *to, void (*arrive)(void *packet))
{
    if (!goes_wrong(sim.lost_percent))
        sim_after(latency(), to, arrive, packet);
    else if (sim_percent(50))
        fail_after(1, packet);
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
        fail_after(1, packet);
    } else if (!sim_slurm_answers()) {
        sim_after(sim.paused_until - sim.now + sim_between(0, 50), NULL, reach_controller, packet);
    } else {
        count_request();
        packet->response = sim_slurm_serve(packet->request);
        transmit(packet, packet->caller->node, reach_node);
    }
}

void sim_request(struct sim_caller *caller, struct sim_request request, pg_millis deadline,
                 void (*on_response)(struct sim_caller *caller))
{
    struct sim_request *kept = PG_NEW(&sim.pool, struct sim_request);
    *kept = request;
    caller->on_response = on_response;
    struct packet packet = {caller, caller->finished, caller->node->boots, .request = kept};
    fail_after(deadline - sim.now, &packet);
    transmit(copy(&packet), NULL, reach_controller);
}

void sim_load(struct sim_caller *caller, struct sim_job *job, pg_millis deadline,
              void (*on_response)(struct sim_caller *caller))
{
    sim_request(caller, (struct sim_request){SIM_LOAD, .job = job}, deadline, on_response);
}
