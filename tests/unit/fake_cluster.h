/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A made-up cluster for the doctor's unit tests, and looks at it as time passes. */
#ifndef PG_TESTS_UNIT_FAKE_CLUSTER_H
#define PG_TESTS_UNIT_FAKE_CLUSTER_H

#include "cli/doctor/json.h"
#include "tests/unit/unit.h"

#define GRACE_S 600
#define DEAD_DYNAMIC "IDLE+COMPLETING+DYNAMIC_NORM+NOT_RESPONDING"

extern struct pg_look fake_cluster;

/* Empties it. Its controller has been up for a day. */
void fake_cluster_create(void);

/* Adds a registered node with an address of its own, or changes its state. */
struct pg_node *fake_node(const char *name, const char *state);
struct pg_queued_job *fake_completing_job(uint32_t id, const char *nodes);
struct pg_reservation *fake_reservation(const char *name, const char *nodes);

/* Examines it so many seconds later. The memory passes through its stored form. */
struct pg_analysis *fake_look(int64_t later);

/* From such a look: the case of that reason on that node, or NULL. */
const struct pg_case *fake_case(int64_t later, const char *reason, const char *node);

/* The same after a first look and the whole grace. Fails the test unless it is due. */
const struct pg_case *fake_finding(const char *reason, const char *node);

#endif
