/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of a node's files, and of spank/outbox_thread.c, which sends from them. */
#include <string.h>

#include "tests/simulation/world.h"

#define IDLE_PAUSES 4
#define YOUNG_REPORT_MS (2 * PG_SECOND)

static void begin_round(void *subject);

/* The real thread also wakes for an empty outbox, but then no schedule would come to rest. */
static void plan_round(struct sim_node *node)
{
    if (node->sender_is_due || !node->outbox.count)
        return;
    node->sender_is_due = true;
    sim_after(sim_retry_pause(IDLE_PAUSES + node->failed_rounds), node, begin_round, node);
}

static struct sim_report *find(const struct sim_report *report)
{
    PG_EACH (stored, report->launch->node->outbox)
        if (stored->launch == report->launch && stored->message.moment == report->message.moment)
            return stored;
    return NULL;
}

bool sim_outbox_has(const struct sim_report *report)
{
    return find(report);
}

void sim_outbox_remove(const struct sim_report *report)
{
    struct sim_node *node = report->launch->node;
    struct sim_report *stored = find(report);
    if (!stored)
        return;
    size_t at = (size_t)(stored - node->outbox.items);
    memmove(stored, stored + 1, (--node->outbox.count - at) * sizeof *stored);
    node->next_report -= at < node->next_report;
}

void sim_outbox_put(const struct sim_report *report)
{
    struct sim_node *node = report->launch->node;
    struct sim_report decided = *report;
    decided.message.asks = false;
    decided.stored_at = sim.now;
    sim_outbox_remove(report);
    PG_PUSH(&sim.pool, &node->outbox, decided);
    plan_round(node);
}

static void end_round(struct sim_node *node)
{
    node->failed_rounds = node->round_failed ? node->failed_rounds + 1 : 0;
    node->sender_is_due = false;
    plan_round(node);
}

static void send_next(struct sim_node *node);

static void after_sending(void *subject)
{
    struct sim_node *node = subject;
    const struct sim_report *stored = find(&node->sender.report);
    if (!sim_is_settled(node->sender.sent))
        node->round_failed = true;
    else if (stored && stored->message.starts == node->sender.report.message.starts)
        sim_outbox_remove(&node->sender.report);
    if (node->sender.sent.controller_is_up)
        send_next(node);
    else
        end_round(node);
}

static void send_next(struct sim_node *node)
{
    if (node->next_report == node->outbox.count ||
        node->outbox.items[node->next_report].stored_at > sim.now - YOUNG_REPORT_MS) {
        end_round(node);
        return;
    }
    node->sender.report = node->outbox.items[node->next_report++];
    sim_send(&node->sender, NULL, sim.now + SIM_SEND_TIMEOUT_MS, after_sending);
}

static void begin_round(void *subject)
{
    struct sim_node *node = subject;
    node->round_failed = false;
    node->next_report = 0;
    send_next(node);
}

bool sim_outbox_knows_start(const struct sim_launch *launch)
{
    PG_EACH (other, launch->job->launches)
        if ((*other)->node == launch->node && (*other)->is_noted && !(*other)->note_was_lost)
            return sim.options.without != SIM_NOTE_OF_START;
    return false;
}

/* Only what was synced is sure to outlast a power cut. */
void sim_outbox_reboot(struct sim_node *node)
{
    PG_EACH (launch, node->launches)
        (*launch)->note_was_lost |=
            (*launch)->is_noted && !(*launch)->note_is_synced && sim_percent(50);
    node->round_failed = false;
    end_round(node);
}
