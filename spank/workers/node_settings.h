/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which settings judge a pilot on this node: those of the node's file, or what the job carries. */
#ifndef PG_SPANK_WORKERS_NODE_SETTINGS_H
#define PG_SPANK_WORKERS_NODE_SETTINGS_H

#include "core/config_digest.h"
#include "core/tag.h"
#include "policy/service.h"
#include "store/config_load.h"

struct pg_node_settings {
    const struct pg_config *config;
    const struct pg_profile *profile;
    struct pg_launch_settings in_file; /* without the policy's hash */
    bool is_carried;                   /* the profile came with the job */
    bool lacks_state;                  /* the profile has a State=, which a job cannot carry */
    pg_findings findings;              /* about the settings themselves */
};

struct pg_node_settings pg_node_settings_choose(struct pg_pool *pool,
                                                const struct pg_config_file *file,
                                                const struct pg_tag *tag, const char *node);

/* For the controller; NULL while it may not have seen an edit yet. `service` may be NULL. */
const char *pg_node_settings_digest(struct pg_pool *pool, const struct pg_node_settings *settings,
                                    const struct pg_config_file *file,
                                    struct pg_policy_service *service);

#endif
