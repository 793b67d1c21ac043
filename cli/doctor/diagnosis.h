/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The diagnoses, each in the file of its name, and what they have in common. */
#ifndef PG_CLI_DOCTOR_DIAGNOSIS_H
#define PG_CLI_DOCTOR_DIAGNOSIS_H

#include "base/text.h"
#include "cli/doctor/case.h"

#define PG_TOPOLOGY_MISSING "topology-missing"

void pg_diagnose_zombie_node(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_stuck_power_down(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_topology_missing(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_maint_reservation(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_replacement_loop(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_stale_node(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_unresponsive_powered_down(const struct pg_analysis *analysis,
                                           struct pg_case *found);
void pg_diagnose_black_hole_node(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_shared_address(const struct pg_analysis *analysis, struct pg_case *found);
void pg_diagnose_slow_epilog(const struct pg_analysis *analysis, struct pg_case *found);

enum pg_probe_need {
    PG_PROBE_NEEDLESS,
    PG_PROBE_FIRST,
    PG_PROBE_AGAIN, /* it was missing at the last one */
};

/* Does topology-missing need pg_node_probe's answer for this node? */
enum pg_probe_need pg_topology_probe_need(struct pg_pool *pool,
                                          const struct pg_cluster_settings *settings,
                                          const struct pg_memory *memory,
                                          const struct pg_node *node);

/* Makes every node that was found in the topology need a probe again. */
void pg_topology_forget_places(struct pg_memory *memory);

/* The reservation that would put this node in ParallelCluster's loop, now or later; or NULL. */
const struct pg_reservation *pg_hazardous_reservation(const struct pg_node_view *view);

/* Gives the case the repair that frees its node of the MAINT reservations that start by `until`. */
void pg_case_drop_maint(const struct pg_analysis *analysis, struct pg_case *found,
                        pg_unix_time until);

/* Does a power-down wait for nothing but the end of completing jobs? */
bool pg_power_down_awaits_epilog(const struct pg_node *node);

/* Goes on watching if the key is the remembered one, else starts anew. Due after the grace. */
void pg_case_watch(const struct pg_analysis *analysis, struct pg_case *found, const char *key);

/* Keys: for as long as one job stays completing there, and for as long as its slurmd runs. */
const char *pg_key_of_completing_job(struct pg_pool *pool, const struct pg_case *found);
const char *pg_key_of_slurmd(struct pg_pool *pool, const struct pg_node *node);

/* Keeps the repair from being made. The first cause given stands, and NULL is none. */
void pg_case_hold(struct pg_case *found, const char *cause);

/* The guards. Each gives its objection as a clause, or NULL. */
const char *pg_guard_jobs(const struct pg_node_view *view);
const char *pg_guard_reason(struct pg_pool *pool, const struct pg_node_view *view);
const char *pg_guard_paused(const struct pg_node_view *view);
const char *pg_guard_delete(struct pg_pool *pool, const struct pg_node_view *view);

#endif
