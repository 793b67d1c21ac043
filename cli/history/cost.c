/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/cost.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/reason.h"
#include "slurm/client/slurm_conf.h"

#define SHORT_S 60
#define HOUR_S 3600
#define IDLE_PERCENT 2 /* of one core, over the whole run */

const char *const pg_fate_names[] = {"failed", "short", "idle", "preempted", "unmeasured"};

/* jobacct_gather/linux forgets a process that has ended, unless the job's script waited for it. */
bool pg_cost_can_measure_use(struct pg_pool *pool)
{
    pg_slurm_conf conf = {0};
    pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, &(struct pg_error){0});
    const char *type = pg_slurm_conf_get(conf, "jobacctgathertype");
    return type && pg_ends_with(type, "cgroup");
}

/* The sum of the counts whose names start so, in a text such as "cpu=8,gres/gpu:a100=2". */
static uint32_t count_of(const char *allocated, const char *start)
{
    uint32_t count = 0;
    for (const char *item = allocated; item; item = strchr(item, ',')) {
        item += *item == ',';
        const char *equals = pg_after(item, start) ? strchr(item, '=') : NULL;
        count += equals ? (uint32_t)strtoul(equals + 1, NULL, 10) : 0;
    }
    return count;
}

static const char *state_of(const struct pg_queued_job *run)
{
    return run->end_state ? run->end_state : run->state;
}

/* All that can be told without its processor time. Observe mode's reasons stopped nothing. */
static enum pg_fate fate_of_end(const struct pg_queued_job *run, const char *reason)
{
    static const char *const failures[] = {"FAILED", "NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY"};
    const char *state = state_of(run);
    if (pg_equal(reason, pg_reasons[PG_IDLE].name) && pg_equal(state, "CANCELLED"))
        return PG_FATE_IDLE;
    if (pg_equal(state, "PREEMPTED"))
        return PG_FATE_PREEMPTED;
    if (pg_equal(reason, pg_reasons[PG_SHORT_RUN].name))
        return PG_FATE_SHORT;
    for (size_t i = 0; i < PG_COUNT(failures); i++)
        if (pg_equal(state, failures[i]))
            return PG_FATE_FAILED;
    if (pg_equal(reason, pg_reasons[PG_SCRIPT_FAILED].name) ||
        pg_equal(reason, pg_reasons[PG_PROLOG_FAILED].name))
        return PG_FATE_FAILED;
    return pg_equal(state, "COMPLETED") && run->run_time_s < SHORT_S ? PG_FATE_SHORT
                                                                     : PG_FATE_UNMEASURED;
}

/* Only the steps that have ended are in TotalCPU, and a resized job's are in one of its runs. */
bool pg_cost_needs_use(const struct pg_queued_job *run, const char *reason)
{
    return run->ended && !run->active && run->run_time_s >= SHORT_S &&
           !pg_equal(run->state, "RESIZING") && fate_of_end(run, reason) == PG_FATE_UNMEASURED;
}

static enum pg_fate fate_of(const struct pg_queued_job *run, const char *reason, pg_millis used)
{
    if (!used || !pg_cost_needs_use(run, reason))
        return fate_of_end(run, reason);
    if (used * 100 >= run->run_time_s * PG_SECOND * IDLE_PERCENT)
        return PG_FATE_BUSY;
    /* It may have reached its other nodes through ssh, where no step counts its work. */
    return count_of(run->allocated, "node=") > 1 ? PG_FATE_UNMEASURED : PG_FATE_IDLE;
}

/* Nobody knows when it was suspended, so that time is spread over the whole run. */
static pg_seconds seconds_within(const struct pg_queued_job *run, struct pg_span span)
{
    pg_unix_time end = run->ended && !run->active ? run->ended : run->started + run->run_time_s;
    pg_unix_time from = run->started > span.since ? run->started : span.since;
    pg_unix_time to = end < span.until ? end : span.until;
    return to > from ? run->run_time_s * (to - from) / (end - run->started) : 0;
}

struct pg_holding pg_holding_of(const struct pg_queued_job *run, const char *reason, pg_millis used,
                                struct pg_span span)
{
    bool is_over = run->ended && !run->active;
    if (!run->started || run->pending || run->started > span.until ||
        (is_over && run->ended < span.since))
        return (struct pg_holding){0};
    uint32_t gpus = count_of(run->allocated, "gres/gpu=");
    return (struct pg_holding){
        .seconds = (uint32_t)seconds_within(run, span),
        .amounts = {count_of(run->allocated, "cpu="),
                    gpus ? gpus : count_of(run->allocated, "gres/gpu:")},
        .fate = fate_of(run, reason, used),
    };
}

void pg_cost_add(struct pg_cost *cost, const struct pg_holding *holding)
{
    cost->runs += holding->amounts[PG_CORES] != 0;
    for (size_t resource = 0; resource < PG_RESOURCE_COUNT; resource++)
        cost->seconds[resource][holding->fate] +=
            (uint64_t)holding->seconds * holding->amounts[resource];
}

uint64_t pg_cost_held(const struct pg_cost *cost, enum pg_resource resource)
{
    uint64_t held = 0;
    for (size_t fate = 0; fate < PG_FATE_COUNT; fate++)
        held += cost->seconds[resource][fate];
    return held;
}

struct pg_cost_unit pg_cost_unit_for(const struct pg_cost *cost, enum pg_resource resource)
{
    return pg_cost_held(cost, resource) < HOUR_S ? (struct pg_cost_unit){"seconds", 1}
                                                 : (struct pg_cost_unit){"hours", HOUR_S};
}

const char *pg_cost_figure(struct pg_pool *pool, uint64_t seconds, struct pg_cost_unit unit)
{
    if (unit.seconds == 1 || !seconds)
        return pg_format(pool, "%" PRIu64, seconds);
    double amount = (double)seconds / unit.seconds;
    return amount < 0.1 ? "<0.1" : pg_format(pool, "%.1f", amount);
}

const char *pg_cost_of_fate(struct pg_pool *pool, const struct pg_cost *cost,
                            enum pg_resource resource, enum pg_fate fate, struct pg_cost_unit unit)
{
    const uint64_t *seconds = cost->seconds[resource];
    if (fate == PG_FATE_IDLE && !seconds[fate] && seconds[PG_FATE_UNMEASURED])
        return "?";
    return pg_cost_figure(pool, seconds[fate], unit);
}

json_t *pg_cost_add_json(const struct pg_cost *cost, json_t *object)
{
    static const char *const members[PG_RESOURCE_COUNT] = {"core_hours", "gpu_hours"};
    json_object_set_new(object, "runs", json_integer((json_int_t)cost->runs));
    for (enum pg_resource resource = 0; resource < PG_RESOURCE_COUNT; resource++) {
        json_t *hours = json_pack("{sf}", "held", (double)pg_cost_held(cost, resource) / HOUR_S);
        for (size_t fate = 0; fate < PG_COUNT(pg_fate_names); fate++)
            json_object_set_new(hours, pg_fate_names[fate],
                                json_real((double)cost->seconds[resource][fate] / HOUR_S));
        json_object_set_new(object, members[resource], hours);
    }
    return object;
}
