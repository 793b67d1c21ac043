/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of a node's files, which may be full or hung, and of slurmd's thread that sends from
 * them. */
#include <errno.h>
#include <string.h>

#include "tests/simulation/world.h"

bool sim_disk_has_reports(const struct sim_node *node)
{
    PG_EACH (file, node->files)
        if (file->report.count)
            return true;
    return false;
}

/* The real thread also wakes for an empty outbox, but then no schedule would come to rest. */
static void keep_sending(struct sim_process *process)
{
    struct pg_outbox_sender sender = {.io = &process->io};
    while (sim_disk_has_reports(process->node))
        pg_outbox_send_round(&sender);
}

static void wake_sender(struct sim_node *node)
{
    if (node->sender.stack || !sim_disk_has_reports(node))
        return;
    node->sender.node = node;
    node->sender.body = keep_sending;
    sim_process_start(&node->sender, 0);
}

/* A report's name stands for either verdict, unless it has one. */
static struct sim_file *find(const struct sim_node *node, const char *name)
{
    PG_EACH (file, node->files)
        if (pg_after(file->name, name))
            return file;
    return NULL;
}

static void remove_file(struct sim_node *node, struct sim_file *file)
{
    if (file)
        memmove(file, file + 1,
                (size_t)(node->files.items + --node->files.count - file) * sizeof *file);
}

static bool put(const struct sim_process *process, const struct pg_disk_request *request)
{
    struct sim_node *node = process->node;
    struct sim_file *old = find(node, request->name);
    if (!old && sim.now < node->full_until) {
        process->launch->was_not_stored = true;
        return false;
    }
    if (sim.options.without == SIM_OUTBOX)
        return false;
    remove_file(node, old);
    const char *verdict = pg_pairs_get(request->report, "starts") ? "-starts" : "-refuses";
    struct sim_file file = {pg_concat(&sim.pool, request->name, verdict), .time = request->now,
                            .is_synced = true};
    PG_EACH (pair, request->report)
        pg_pairs_add(&sim.pool, &file.report, pair->key, pg_copy(&sim.pool, pair->value));
    PG_PUSH(&sim.pool, &node->files, file);
    wake_sender(node);
    return true;
}

static void note(const struct sim_process *process, const struct pg_disk_request *request)
{
    struct sim_file file = {pg_copy(&sim.pool, request->name), .launch = process->launch,
                            .is_synced = request->operation == PG_DISK_NOTE_AND_SYNC};
    process->launch->has_reserved = true;
    if (sim.options.without != SIM_NOTE_OF_START)
        PG_PUSH(&sim.pool, &process->node->files, file);
}

static struct pg_disk_reply serve(struct sim_process *process,
                                  const struct pg_disk_request *request)
{
    struct sim_node *node = process->node;
    struct sim_file *file = request->name ? find(node, request->name) : NULL;
    struct pg_disk_reply reply = {.is_done = file};
    if (request->operation == PG_DISK_PUT)
        reply.is_done = put(process, request);
    else if (request->operation == PG_DISK_READ && file)
        reply.is_done = pg_report_decode(process->io.pool, file->report, &reply.report);
    else if (request->operation == PG_DISK_READ)
        reply.error = (struct pg_error){"it is gone", ENOENT};
    else if (request->operation == PG_DISK_REMOVE)
        remove_file(node, file);
    else if (request->operation == PG_DISK_NOTE || request->operation == PG_DISK_NOTE_AND_SYNC)
        note(process, request);
    else if (request->operation == PG_DISK_LIST)
        PG_EACH (each, node->files)
            if (each->report.count && each->time < request->now - request->least_age_s)
                PG_PUSH(process->io.pool, &reply.names, each->name);
    return reply;
}

bool sim_use_disk(struct pg_io *io, const struct pg_disk_request *request, pg_deadline deadline,
                  struct pg_disk_reply *reply)
{
    struct sim_process *process = (struct sim_process *)io;
    struct sim_launch *launch = process->launch;
    pg_millis hang = process->node->hung_until - sim.now;
    pg_millis left = pg_io_left_ms(io, deadline);
    if (launch && hang > left) {
        launch->was_not_stored = launch->note_was_lost = true;
        sim_process_wait(left);
        return false;
    }
    if (hang > 0)
        sim_process_wait(hang);
    *reply = serve(process, request);
    return true;
}

void sim_disk_reboot(struct sim_node *node)
{
    for (size_t at = node->files.count; at-- > 0;) {
        struct sim_file *file = &node->files.items[at];
        if (file->is_synced)
            continue;
        file->launch->note_was_lost = true;
        remove_file(node, file);
    }
    sim_process_kill(&node->sender);
    wake_sender(node);
}
