/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Taking a snapshot of a live cluster, at no more cost than its state calls for. */

#include <string.h>
#include <time.h>

#include "cli/doctor/diagnosis.h"
#include "cli/doctor/doctor.h"
#include "cli/doctor/port_probe.h"
#include "core/tag.h"
#include "os/file.h"

#define MOST_PROBES 100 /* of each need, in one look */
/* At a time, and in all for a report. A node that is about to be repaired always gets one. */
#define MOST_PORT_PROBES 32
#define JOURNAL_SPAN_S 3600

static void note_unexamined(struct pg_doctor *doctor, const char *sentence)
{
    if (!pg_strings_have(doctor->unexamined, sentence))
        PG_PUSH(doctor->pool, &doctor->unexamined, sentence);
}

/* A snapshot may go into a bug report, so of each AdminComment it keeps the profile alone. */
static void keep_jobs(struct pg_pool *pool, struct pg_snapshot *snapshot, pg_queue jobs)
{
    snapshot->jobs = (pg_queue){0};
    PG_EACH (job, jobs) {
        bool suspended = job->active && !pg_equal(job->state, "RUNNING");
        if (!job->completing && !suspended && !(job->pending && job->required_nodes))
            continue;
        struct pg_tag tag;
        job->admin_comment = pg_tag_read(pool, job->admin_comment, &tag)
                                 ? pg_tag_format(pool, &(struct pg_tag){.profile = tag.profile})
                                 : NULL;
        PG_PUSH(pool, &snapshot->jobs, *job);
    }
}

static bool any_is_completing(pg_nodes nodes)
{
    PG_EACH (node, nodes)
        if (pg_node_has(node, NODE_STATE_COMPLETING))
            return true;
    return false;
}

static void probe_topology(struct pg_doctor *doctor, struct pg_snapshot *snapshot)
{
    struct pg_pool *pool = doctor->pool;
    size_t counts[PG_PROBE_AGAIN + 1] = {0};
    struct pg_error error = {0};
    PG_EACH (node, snapshot->nodes) {
        enum pg_probe_need need =
            pg_topology_probe_need(pool, &snapshot->settings, &doctor->memory, node);
        if (need != PG_PROBE_NEEDLESS && ++counts[need] <= MOST_PROBES)
            pg_node_probe(pool, node, snapshot->partitions, &error);
    }
    if (error.message)
        note_unexamined(doctor, pg_format(pool, "the topology was not tested: %s", error.message));
    if (counts[PG_PROBE_FIRST] > MOST_PROBES || counts[PG_PROBE_AGAIN] > MOST_PROBES)
        note_unexamined(doctor, pg_format(pool,
                                          "a pass tests the topology for %d nodes, and more "
                                          "are waiting",
                                          MOST_PROBES));
}

static bool take_snapshot(struct pg_doctor *doctor, struct pg_snapshot *snapshot,
                          struct pg_error *error)
{
    struct pg_pool *pool = doctor->pool;
    pg_queue jobs = {0};
    *snapshot = (struct pg_snapshot){.now = time(NULL), .settings = doctor->settings};
    if (!pg_streaks_load(pool, doctor->request->data_dir, snapshot->now - JOURNAL_SPAN_S,
                         &snapshot->streaks, error))
        note_unexamined(doctor,
                        pg_format(pool, "black holes were not looked for: %s", error->message));
    if (doctor->settings.hides_powered_down_nodes)
        note_unexamined(doctor, "Slurm 22.05 hides powered-down CLOUD nodes unless slurm.conf has "
                                "PrivateData=cloud");

    if (!pg_partitions_load(pool, &snapshot->partitions, error) ||
        !pg_reservations_load(pool, &snapshot->reservations, error) ||
        !pg_nodes_load(pool, &snapshot->nodes, error) ||
        (any_is_completing(snapshot->nodes) && !pg_queue_load_completing(pool, &jobs, error)))
        return false;
    keep_jobs(pool, snapshot, jobs);
    probe_topology(doctor, snapshot);
    return true;
}

/* Stops at a batch without a refusal: in a real fault, each would take the whole time-out. */
static bool find_who_left(struct pg_pool *pool, struct pg_snapshot *snapshot, pg_strings names,
                          struct pg_error *error)
{
    bool any_refused = true;
    for (size_t next = 0; any_refused && next < names.count;) {
        pg_node_refs batch = {0};
        while (next < names.count && batch.count < MOST_PORT_PROBES)
            PG_PUSH(pool, &batch, pg_nodes_find(snapshot->nodes, names.items[next++]));
        if (!pg_port_probe(pool, batch, error))
            return false;
        any_refused = false;
        PG_EACH (node, batch)
            any_refused |= (*node)->refusing;
    }
    return true;
}

static bool any_may_be_repaired(const struct pg_analysis *analysis)
{
    PG_EACH (found, analysis->cases)
        if (found->due && pg_case_has_repair(found))
            return true;
    return false;
}

/* Adds what only a repair's guards need: the whole queue, and whether dead nodes' ports answer. */
static bool look_closer(struct pg_snapshot *snapshot, const struct pg_analysis *analysis,
                        pg_strings suspects, struct pg_error *error)
{
    struct pg_pool *pool = analysis->pool;
    pg_node_refs to_probe = {0};
    PG_EACH (found, analysis->cases) {
        const char *name = found->view->node->name;
        if (found->due && (found->repair[PG_ACTION_DOWN] || found->repair[PG_ACTION_DELETE]) &&
            (suspects.count ? pg_strings_have(suspects, name) : to_probe.count < MOST_PORT_PROBES))
            PG_PUSH(pool, &to_probe, pg_nodes_find(snapshot->nodes, name));
    }
    pg_queue jobs = {0};
    if (!pg_port_probe(pool, to_probe, error) || !pg_queue_load(pool, &jobs, error))
        return false;
    keep_jobs(pool, snapshot, jobs);
    return true;
}

static bool save(struct pg_pool *pool, const char *path, const struct pg_look *look,
                 struct pg_error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return pg_fail(pool, error, "--save would replace %s, which is not a regular file", path);
    const char *text = pg_look_encode(pool, look);
    return pg_file_replace(pool, path, text, strlen(text), 0600, error);
}

struct pg_analysis *pg_doctor_look(struct pg_doctor *doctor, pg_strings suspects,
                                   struct pg_error *error)
{
    struct pg_pool *pool = doctor->pool;
    struct pg_snapshot *snapshot = PG_NEW(pool, struct pg_snapshot);
    if (!take_snapshot(doctor, snapshot, error))
        return NULL;
    struct pg_analysis *analysis =
        pg_analyse(pool, snapshot, &doctor->memory, doctor->request->limits);
    if (pg_analysis_suspects_network(analysis) && analysis->may_have_left.count) {
        if (!find_who_left(pool, snapshot, analysis->may_have_left, error))
            return NULL;
        analysis = pg_analyse(pool, snapshot, &doctor->memory, doctor->request->limits);
    }
    if (any_may_be_repaired(analysis)) {
        if (!look_closer(snapshot, analysis, suspects, error))
            return NULL;
        analysis = pg_analyse(pool, snapshot, &doctor->memory, doctor->request->limits);
    }

    const char *path = suspects.count ? NULL : doctor->request->save_path;
    if (path &&
        !save(pool, path, &(struct pg_look){*snapshot, doctor->memory, analysis->limits}, error))
        return NULL;
    doctor->memory = analysis->memory;
    return analysis;
}
