/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What pilots held, and what came of it. `report` and `discover` share these figures. */
#ifndef PG_CLI_HISTORY_COST_H
#define PG_CLI_HISTORY_COST_H

#include <jansson.h>

#include "slurm/client/queue.h"

/* A run has just one. Those before PG_FATE_UNMEASURED are waste. */
enum pg_fate {
    PG_FATE_FAILED,
    PG_FATE_SHORT,
    PG_FATE_IDLE,
    PG_FATE_PREEMPTED,
    PG_FATE_UNMEASURED, /* none of those is known of it, but it may have been idle */
    PG_FATE_BUSY,
    PG_FATE_COUNT
};
extern const char *const pg_fate_names[PG_FATE_BUSY];

enum pg_resource {
    PG_CORES,
    PG_GPUS,
    PG_RESOURCE_COUNT
};

/* What one run held within a period. */
struct pg_holding {
    uint32_t seconds;
    uint32_t amounts[PG_RESOURCE_COUNT];
    enum pg_fate fate;
};

struct pg_cost {
    uint64_t runs;
    uint64_t seconds[PG_RESOURCE_COUNT][PG_FATE_COUNT];
};

struct pg_span {
    pg_unix_time since, until;
};

/* Does this cluster's TotalCPU count every process? If not, a busy pilot can look idle. */
bool pg_cost_can_measure_use(struct pg_pool *pool);

/* Does the run's fate hang on its processor time? `reason` is its tag's, or NULL. */
bool pg_cost_needs_use(const struct pg_queued_job *run, const char *reason);

/* `used` is the run's processor time, or 0 if that is unknown. It held nothing without cores. */
struct pg_holding pg_holding_of(const struct pg_queued_job *run, const char *reason, pg_millis used,
                                struct pg_span span);

void pg_cost_add(struct pg_cost *cost, const struct pg_holding *holding);
uint64_t pg_cost_held(const struct pg_cost *cost, enum pg_resource resource);

/* Hours; or seconds, where all that was held comes to less than an hour. */
struct pg_cost_unit {
    const char *name;
    unsigned seconds;
};
struct pg_cost_unit pg_cost_unit_for(const struct pg_cost *cost, enum pg_resource resource);
const char *pg_cost_figure(struct pg_pool *pool, uint64_t seconds, struct pg_cost_unit unit);

/* The figure for one fate. It is "?" for idleness that was neither found nor ruled out. */
const char *pg_cost_of_fate(struct pg_pool *pool, const struct pg_cost *cost,
                            enum pg_resource resource, enum pg_fate fate, struct pg_cost_unit unit);

/* Adds `runs`, `core_hours` and `gpu_hours` to the object, and returns it. */
json_t *pg_cost_add_json(const struct pg_cost *cost, json_t *object);

#endif
