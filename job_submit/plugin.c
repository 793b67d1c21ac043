/* SPDX-License-Identifier: GPL-2.0-or-later */
/* job_submit/pilotguard: Slurm's entry points, and nothing else. */

#include <errno.h>
#include <slurm/slurm_errno.h>
#include <unistd.h>

#include "job_submit/hooks.h"
#include "job_submit/live_config.h"
#include "job_submit/other_series.h"
#include "os/clock.h"
#include "slurm/daemon.h"
#include "slurm/release.h"

const char plugin_name[] = "pilotguard " PACKAGE_VERSION;
const char plugin_type[] = "job_submit/pilotguard";
PG_PLUGIN_VERSION(SLURM_VERSION_NUMBER);

int init(void);
void fini(void);
int job_submit(job_desc_msg_t *descriptor, uint32_t caller, char **message);
int job_modify(job_desc_msg_t *descriptor, void *record, uint32_t caller, char **message);

static struct pg_services services;
static pid_t daemon_pid;

/* Never fails, because slurmctld would exit. */
int init(void)
{
    daemon_pid = getpid();
    if (pg_release_is_other_series())
        pg_other_series_start();
    else
        services = pg_background_start();
    return SLURM_SUCCESS;
}

void fini(void)
{
    services = (struct pg_services){0};
    if (pg_release_is_other_series())
        pg_other_series_stop();
    else
        pg_background_stop();
}

/* slurmctld exits without calling fini. So may a fork of it, which has none of the threads. */
__attribute__((destructor)) static void finish_at_exit(void)
{
    if (services.recorder && getpid() == daemon_pid)
        pg_recorder_finish(services.recorder);
}

struct entry {
    struct pg_hook_call call;
    void (*hook)(struct pg_pool *pool, void *call);
};

static void enter(struct pg_pool *pool, void *context)
{
    struct entry *entry = context;
    if (!entry->call.config)
        entry->call.config = pg_config_default(pool);
    entry->hook(pool, &entry->call);
}

static int run(struct entry *entry)
{
    struct pg_pool_start start;
    struct pg_pool pool = PG_POOL_IN(&start);
    struct pg_live_config *live = pg_live_config_acquire();
    pg_daemon_note_hook();
    entry->call.services = services;
    entry->call.config = live ? live->config : NULL;
    /* Without memory a pilot cannot be guarded; sbatch answers EAGAIN by trying again. */
    int result = pg_pool_try(&pool, enter, entry) ? entry->call.result : EAGAIN;
    pg_live_config_release(live);
    pg_pool_clear(&pool);
    return result;
}

int job_submit(job_desc_msg_t *descriptor, uint32_t caller, char **message)
{
    if (pg_release_is_other_series())
        return pg_other_series_hook(descriptor, NULL, caller, message);
    pg_deadline start = pg_clock_now_ns();
    struct entry entry = {{.descriptor = descriptor, .caller = caller, .message = message},
                          pg_hook_submit};
    int result = run(&entry);
    if (services.recorder)
        pg_recorder_latency(services.recorder, entry.call.is_pilot, pg_clock_now_ns() - start);
    return result;
}

int job_modify(job_desc_msg_t *descriptor, void *record, uint32_t caller, char **message)
{
    if (pg_release_is_other_series())
        return pg_other_series_hook(descriptor, record, caller, message);
    struct entry entry = {{.descriptor = descriptor,
                           .record = record,
                           .caller = caller,
                           .message = PG_MODIFY_TAKES_MESSAGE ? message : NULL},
                          pg_hook_modify};
    return run(&entry);
}
