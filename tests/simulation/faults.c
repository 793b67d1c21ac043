/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What befalls the controller, its disk, slurmdbd and the nodes. network.c has the rest. */
#include "tests/simulation/world.h"

#define MOST_FAULTS 8

static pg_millis some_time(void)
{
    return sim_between(100, sim_percent(85) ? 15 * PG_SECOND : 4 * PG_MINUTE);
}

static struct sim_node *some_node(void)
{
    return sim.nodes.items[sim_random() % sim.nodes.count];
}

static void take_control(void *unused)
{
    (void)unused;
    sim_slurm_start(sim_between(0, sim_percent(95) ? 500 : 10 * PG_SECOND));
    /* The ids that it has forgotten go to new jobs. */
    for (size_t left = sim.by_id.count - sim.last_id; left && sim_percent(90); left--)
        sim_submit_some_job(sim_between(0, sim_percent(60) ? 20 : 20 * PG_SECOND));
}

/* A restart and a takeover by the backup are the same to a node: both read the shared files. */
static void lose_controller(bool crashes)
{
    if (!sim.is_up)
        return;
    sim_slurm_stop(crashes);
    sim_after(sim_percent(20) ? sim_between(100, 2 * PG_SECOND) : some_time(), NULL, take_control,
              NULL);
}

static void crash_controller(void *unused)
{
    (void)unused;
    lose_controller(true);
}

static void start_cold(void *unused)
{
    (void)unused;
    lose_controller(true);
    sim_slurm_wipe();
}

static void hand_over_control(void *unused)
{
    (void)unused;
    lose_controller(false);
}

static void hold(pg_millis *until, const char *what)
{
    pg_millis end = sim.now + some_time();
    *until = end > *until ? end : *until;
    SIM_TRACE("%s until %.3f", what, (double)*until / PG_SECOND);
}

static void pause_controller(void *unused)
{
    (void)unused;
    hold(&sim.paused_until, "the controller is paused");
}

static void freeze_dbd(void *unused)
{
    (void)unused;
    hold(&sim.dbd_frozen_until, "slurmdbd is frozen");
}

static void hang_disk(void *unused)
{
    (void)unused;
    hold(&sim.disk_hung_until, "the ledger's file cannot be written");
}

static void block_updates(void *unused)
{
    (void)unused;
    hold(&sim.blocked_until, "the site's script refuses updates");
}

static void close_partition(void *unused)
{
    (void)unused;
    hold(&sim.inactive_until, "the partition is inactive");
}

static void fill_outbox(void *unused)
{
    (void)unused;
    struct sim_node *node = some_node();
    hold(&node->full_until, pg_format(&sim.pool, "the outbox of %s is full", node->name));
}

static void hang_outbox(void *unused)
{
    (void)unused;
    struct sim_node *node = some_node();
    hold(&node->hung_until, pg_format(&sim.pool, "the disk of %s hangs", node->name));
}

static void pause_node(void *unused)
{
    (void)unused;
    struct sim_node *node = some_node();
    hold(&node->stopped_until, pg_format(&sim.pool, "%s is stopped", node->name));
}

static void crash_node(void *unused)
{
    (void)unused;
    struct sim_node *node = some_node();
    hold(&node->stopped_until, pg_format(&sim.pool, "%s has lost power", node->name));
    node->boots++;
    PG_EACH (launch, node->launches) {
        if ((*launch)->is_over)
            continue;
        (*launch)->was_cut_short = true;
        sim_process_kill(&(*launch)->process);
        sim_slurm_complete(*launch);
    }
    sim_disk_reboot(node);
}

static void change_mode(void *unused)
{
    (void)unused;
    if (sim.mode != PG_MODE_ENFORCE)
        sim.mode = PG_MODE_ENFORCE;
    else
        sim.mode = sim_percent(60) ? PG_MODE_OBSERVE : PG_MODE_OFF;
    SIM_TRACE("the controller's mode becomes number %d", sim.mode);
    if (sim.mode != PG_MODE_ENFORCE)
        sim_after(some_time(), NULL, change_mode, NULL);
}

static unsigned some_rate(void)
{
    return sim_percent(50) ? 0 : (unsigned)sim_between(1, 40);
}

void sim_plan_faults(void)
{
    static void (*const faults[])(void *) = {
        crash_controller, crash_controller, crash_controller, hand_over_control, pause_controller,
        pause_controller, freeze_dbd,       hang_disk,        pause_node,        crash_node,
        change_mode,      crash_controller, start_cold,       block_updates,     close_partition,
        fill_outbox,      hang_outbox};
    sim.faults_end_at = sim.now + 5 * PG_MINUTE;
    sim.blocked_until = sim_percent(10) ? sim.faults_end_at : 0;
    sim.lost_percent = some_rate();
    sim.late_percent = some_rate();
    sim.doubled_percent = some_rate();
    /* Most come while the first launches are under way, where they matter. */
    for (pg_millis left = sim_between(0, MOST_FAULTS); left; left--) {
        static const pg_millis spans[] = {100, 5 * PG_SECOND, 20 * PG_SECOND, PG_MINUTE};
        pg_millis delay = sim_between(0, spans[sim_random() % PG_COUNT(spans)]);
        sim_after(delay, NULL, faults[sim_random() % PG_COUNT(faults)], NULL);
    }
}
