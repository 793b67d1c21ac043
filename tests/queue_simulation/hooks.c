/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The controller's plugin: what its hooks ask of the real table, and tell it. */
#include <inttypes.h>
#include <string.h>

#include "base/pairs_codec.h"
#include "core/delay.h"
#include "world.h"

#define NEVER (EPOCH + 1000000)

static const enum pg_reason_id reasons[] = {[MOUNT_MISSING] = PG_MOUNT_MISSING,
                                            [TOKEN_MISSING] = PG_TOKEN_MISSING,
                                            [TOKEN_EXPIRED] = PG_TOKEN_EXPIRED,
                                            [SHORT_RUN] = PG_SHORT_RUN,
                                            [SCRIPT_FAILED] = PG_SCRIPT_FAILED};

/* A few pilots have a begin time or an exclusion of their own. Some of those stay to the end. */
static struct job draw_job(struct world *world, struct source *source, unsigned tasks)
{
    const struct scenario *scenario = &world->scenario;
    struct job job = {.submission = world->next_submission++};
    const char *excluded = NULL;
    if (!tasks && !chance_below(world, 8))
        job.own_begin = source->jobs.count < 16 && world->now == EPOCH
                            ? NEVER
                            : world->now + chance_below(world, BACKOFF_MAX_S / 2);
    if (scenario->reach > scenario->rack_size + 2 && !chance_below(world, 4))
        excluded = source->nodes[scenario->reach - 1].name;
    job.excluded = job.own_excluded = slurm_exclusion(world, source, excluded);
    job.shown = (struct pg_queued_job){.user_id = source->entry.user_id,
                                       .pending = true,
                                       .array_id = tasks ? world->next_id : 0,
                                       .waiting_tasks = tasks,
                                       .shape = pg_steered_value_of_text(excluded),
                                       .submitted = world->now};
    return job;
}

void hooks_submit(struct world *world, struct source *source, unsigned tasks)
{
    struct pg_pool scratch = {0};
    struct job job = draw_job(world, source, tasks);
    struct pg_job asked = pg_job_unset();
    struct pg_request request = {world->config, .job = &asked, .now = world->now};
    struct pg_decision decision = {
        world->profile, .tag = {world->profile->name, source->entry.captures,
                                .submission = pg_format(&scratch, "%016" PRIx64, job.submission)}};
    struct pg_wait wait;
    asked.begin_time = (uint64_t)job.own_begin;
    source->entry.time = world->now;
    pg_backoff_wait(world->table, world->profile, &source->entry, &wait);
    pg_delay_for_backoff(&scratch, &request, &wait, &decision);
    if (wait.avoids_nodes)
        pg_delay_for_avoidance(&scratch, &request, &decision);

    job.shown.eligible = job.own_begin ? job.own_begin : world->now;
    PG_EACH (edit, decision.edits)
        job.shown.eligible = pg_pairs_get_number((pg_pairs){edit, 1, 0}, "begin_time", 0);
    job.shown.admin_comment = pg_copy(world->pool, pg_tag_format(&scratch, &decision.tag));
    slurm_add_job(world, source, job);
    if (decision.edits.count || source->digest)
        source->look_at = world->now;
    pg_pool_clear(&scratch);
}

void hooks_report(struct world *world, struct source *source, const struct job *job,
                  enum pg_event event)
{
    struct pg_journal_entry entry = source->entry;
    struct pg_backoff_pilot pilot = {"site=STFC", job->shown.submitted, job->submission,
                                     world->next_submission, .pause_captures = "site=STFC,"};
    entry.time = world->now;
    entry.event = event;
    entry.job_id = job->shown.id;
    entry.node = job->shown.first_node;
    if (event == PG_EVENT_END) {
        entry.exit_counts = job->ailment == SCRIPT_FAILED;
        entry.outcome = entry.exit_counts ? PG_OUTCOME_FAILED : PG_OUTCOME_ENDED_EARLY;
        entry.run_time_s = entry.exit_counts ? (uint32_t)(world->now - job->shown.started) : 0;
    } else if (job->ailment && job->ailment < SHORT_RUN) {
        entry.outcome = PG_OUTCOME_REFUSED;
    }
    if (entry.outcome != PG_OUTCOME_ALLOWED)
        entry.reason = pg_reasons[reasons[job->ailment]].name;
    if (world->scenario.without != NO_GUARD)
        pg_backoff_learn(world->table, world->profile, &entry, &pilot);
}

bool hooks_is_probing(struct world *world, const struct source *source)
{
    PG_EACH (told, world->told.sources)
        if (told->id == source->id)
            return told->is_probing && !pg_backoff_is_unsafe(world->table, source->id);
    return false;
}

struct pg_backoff_lists hooks_send_table(struct world *world, struct pg_pool *pool)
{
    struct pg_backoff_lists lists = pg_backoff_list(pool, world->table, world->now);
    pg_pairs message = {0};
    pg_backoff_encode(pool, &message, &lists);
    return pg_backoff_decode(pool, message);
}

void hooks_restart(struct world *world)
{
    struct pg_pool scratch = {0};
    struct pg_backoff_lists saved = hooks_send_table(world, &scratch);
    world->has_restarted = true;
    memset(world->table, 0, sizeof *world->table);
    pg_backoff_put_back(world->table, &saved, world->now);
    pg_backoff_configure(world->table, world->config);
    pg_pool_clear(&scratch);
}
