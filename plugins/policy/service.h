/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A site's policy, under a supervisor. */
#ifndef PG_POLICY_SERVICE_H
#define PG_POLICY_SERVICE_H

#include "policy/failure_log.h"
#include "supervisor/supervisor.h"

struct pg_policy_service {
    struct pg_supervisor supervisor;
    /* For any thread. Its calls make no file, network or name-service call in this process. */
    struct pg_policy policy;
    atomic_uint hooks;
    atomic_uint private_facts;   /* a bit for each of pg_private_facts that a call has read */
    _Atomic uint64_t unanswered; /* calls that gave no verdict, whether they failed or waited */
    struct pg_failure_log logged;
};

/* NULL without memory. Unless it keeps its last good version, a broken policy fails every call. */
struct pg_policy_service *pg_policy_service_create(const struct pg_keeper_setup *setup);

/* Takes NULL. No call may be under way. */
void pg_policy_service_destroy(struct pg_policy_service *service);

/* See pg_supervisor_load. */
void pg_policy_service_load(struct pg_policy_service *service, const struct pg_config *config);

#endif
