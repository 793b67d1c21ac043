/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of `pilotguard check`: what it knows of this host, and what it has found. */
#ifndef PG_CLI_CHECK_AUDIT_H
#define PG_CLI_CHECK_AUDIT_H

#include "os/clock.h"
#include "slurm/client/plugstack.h"
#include "slurm/client/slurm_conf.h"
#include "store/fileset.h"

enum pg_fault {
#define FAULT(id, ...) PG_FAULT_##id,
#include "cli/check/faults.def"
#undef FAULT
};

struct pg_audit {
    struct pg_pool *pool;
    bool init;
    bool allows_local; /* --init may mark a ClaimDir on this host's own disk */
    pg_findings findings;
    pg_pairs notes; /* for the summary, by their names in JSON */

    /* From pg_audit_host; all empty on a host without slurm.conf. */
    const char *slurm_conf_path;
    pg_slurm_conf slurm_conf;
    const char *slurm_user; /* NULL if there is no such account */
    uid_t slurm_uid;
    uint32_t release;          /* of the Slurm that is installed */
    const char *slurms_script; /* the job_submit.lua that Slurm's own plugin would run */
    bool is_controller, is_node;
    bool is_cached;       /* slurm.conf came from a configless controller */
    bool has_other_hosts; /* the cluster is more than this host */
    const char *plugstack_path;
    pg_plugstack spank_lines; /* those that name pilotguard's plugin */
    const char *node_config;  /* their config=, or NULL */

    /* From pg_audit_config. */
    const char *config_path;
    bool is_live;                   /* the daemons read this file: it is no draft */
    const struct pg_config *config; /* NULL if it is broken or absent */
    pg_strings files;               /* the configuration's and the policy's */
};

/* Adds a finding, which is there to be adjusted until the next is added. */
struct pg_finding *pg_audit_find(struct pg_audit *audit, enum pg_fault fault, const char *format,
                                 ...) PG_PRINTF(3);

void pg_audit_note(struct pg_audit *audit, const char *name, const char *value);

/* When a step that starts now has taken too long. */
pg_deadline pg_audit_deadline(const struct pg_audit *audit);

/*
 * Runs a step that might hang, or that changes user, in a worker. Only its findings and notes come
 * back. If it does not finish, the result is false and there is a finding that names `what`.
 */
typedef void pg_audit_step(struct pg_audit *audit, const void *subject);
bool pg_audit_in_worker(struct pg_audit *audit, const char *what, pg_audit_step *step,
                        const void *subject);

/* In such a step. False if this process stays somebody else, whose rights prove nothing. */
bool pg_audit_become(struct pg_audit *audit, const char *user_name);

/* Can the configuration and the policy be read without hanging? They may be on a shared mount. */
bool pg_audit_config_answers(struct pg_audit *audit, const char *path);

/* The groups of checks, each in the file of its name. The first two come first. */
void pg_audit_host(struct pg_audit *audit);
void pg_audit_config(struct pg_audit *audit, const char *path);
void pg_audit_profiles(struct pg_audit *audit);
void pg_audit_job_submit_lua(struct pg_audit *audit);
void pg_audit_state(struct pg_audit *audit);
void pg_audit_claim_dir(struct pg_audit *audit);
void pg_audit_data_dir(struct pg_audit *audit);
void pg_audit_wiring(struct pg_audit *audit);
void pg_audit_delivery(struct pg_audit *audit);
void pg_audit_plugins(struct pg_audit *audit);
void pg_audit_requeue(struct pg_audit *audit);
void pg_audit_access(struct pg_audit *audit);

/* The items of a comma list in slurm.conf, and whether one of them is `word` in any letter case. */
pg_strings pg_audit_list(const struct pg_audit *audit, const char *key);
bool pg_audit_lists(const struct pg_audit *audit, const char *key, const char *word);

#endif
