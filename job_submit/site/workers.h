/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starting the worker of a site's script, and replacing one that has failed. */
#ifndef PG_JOB_SUBMIT_SITE_WORKERS_H
#define PG_JOB_SUBMIT_SITE_WORKERS_H

#include "job_submit/site/state.h"

struct pg_site_load {
    struct pg_site_settings settings;
    pg_site_files given;              /* used in place of the disk */
    pg_site_files earlier;            /* of the version before, whose modules must still compile */
    struct pg_site_version *learning; /* gets the files that are read from the disk; or NULL */
    bool is_quiet;                    /* what the script logs is left out */
};

/* Starts a worker in `*worker`, and loads the script. The caller ends it, also after a fault. */
struct pg_site_reply pg_site_workers_load(struct pg_pool *scratch, struct pg_site_service *service,
                                          const struct pg_site_load *load,
                                          struct pg_site_worker **worker);

/* Both take a list, and leave it empty. See pg_site_client_kill and pg_site_client_dismiss. */
void pg_site_workers_kill(struct pg_site_worker **workers);
void pg_site_workers_dismiss(struct pg_site_worker **workers);

/* Has the script run in the daemon if that can be done, and returns the line for the log. */
const char *pg_site_workers_give_up(struct pg_pool *scratch, struct pg_site_service *service,
                                    const char *script, const char *cause);

/* The replacer's body. It takes the service, and reads no file, so a dead mount cannot stop it. */
void *pg_site_workers_run_replacer(void *service);

#endif
