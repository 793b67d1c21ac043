/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/controller.h"

#include <errno.h>
#include <resolv.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "os/worker.h"
#include "slurm/client/slurm_conf.h"
#include "slurm/compat.h"

#define INIT_TIME_MS (20 * PG_SECOND)
#define SRV_RECORD "_slurmctld._tcp"

/* How many slurm.conf names, once libslurm is set up. 22.05 does not check a ping's index. */
static int controllers;

static int count_controllers(pg_slurm_conf conf)
{
    if (&slurm_conf && slurm_conf.control_cnt)
        return (int)slurm_conf.control_cnt; /* a configless client has no other way to tell */
    int count = 0;
    PG_EACH (line, conf)
        count += pg_pairs_get(*line, "slurmctldhost") || pg_pairs_get(*line, "controlmachine") ||
                 pg_pairs_get(*line, "backupcontroller");
    return count ? count : 1;
}

static void init(struct pg_pool *pool, void *context)
{
    (void)pool, (void)context;
    slurm_init(NULL);
}

/* libslurm ends the process over a configuration that it dislikes, so a copy tries it first. */
static bool try_init(struct pg_pool *pool, bool *fine, struct pg_error *error)
{
    struct pg_worker worker;
    if (!pg_worker_fork(pool, &worker, init, NULL, error))
        return false;
    *fine = pg_worker_reap(&worker, pg_deadline_in(INIT_TIME_MS)) && worker.status == 0;
    pg_worker_stop(&worker);
    return true;
}

/* libslurm fails alike when DNS names no controller and when that is down, which waiting cures. */
static bool dns_names_a_controller(void)
{
    struct __res_state resolver = {0};
    unsigned char answer[NS_PACKETSZ];
    if (res_ninit(&resolver) < 0)
        return false;
    resolver.ndots = 2; /* the search domains come first */
    int length = res_nsearch(&resolver, SRV_RECORD, ns_c_in, ns_t_srv, answer, sizeof answer);
    res_nclose(&resolver);
    return length > 0;
}

static bool check_file(struct pg_pool *pool, const char *path, pg_slurm_conf *conf,
                       struct pg_error *error)
{
    bool fine;
    if (!pg_slurm_conf_read(pool, path, conf, error))
        return pg_fail(pool, error, "%s%s", error->message,
                       access(path, R_OK) < 0 ? "; set SLURM_CONF to the cluster's slurm.conf"
                                              : "");
    return try_init(pool, &fine, error) &&
           (fine || pg_fail(pool, error, "libslurm cannot use %s; `scontrol ping` says why", path));
}

/* With no file at `path`, libslurm fetches one from a controller. */
static bool check_fetching(struct pg_pool *pool, const char *path, struct pg_error *error)
{
    bool fine;
    bool is_named = !pg_empty(getenv("SLURM_CONF_SERVER"));
    if (!is_named && !dns_names_a_controller())
        return pg_fail(pool, error,
                       "there is no %s, and DNS has no SRV record " SRV_RECORD
                       "; set SLURM_CONF to the cluster's slurm.conf",
                       path);
    if (!try_init(pool, &fine, error))
        return false;
    if (fine)
        return true;
    pg_fail(pool, error,
            "the slurmctld that %s names sends no slurm.conf; `scontrol ping` says why",
            is_named ? "SLURM_CONF_SERVER" : "DNS");
    error->number = ECONNREFUSED;
    return false;
}

static bool set_up(struct pg_pool *pool, struct pg_error *error)
{
    const char *path = pg_slurm_conf_path();
    bool configless = !getenv("SLURM_CONF") && access(path, F_OK) < 0;
    pg_slurm_conf conf = {0};
    if (configless ? !check_fetching(pool, path, error) : !check_file(pool, path, &conf, error))
        return false;
    init(pool, NULL);
    controllers = count_controllers(conf);
    return true;
}

bool pg_controller_connect(struct pg_pool *pool, struct pg_error *error)
{
    if (!controllers && !set_up(pool, error))
        return false;
    for (int i = 0; i < controllers; i++)
        if (slurm_ping(i) == SLURM_SUCCESS)
            return true;
    pg_fail(pool, error, "slurmctld does not answer; see `scontrol ping` and the controller's log");
    error->number = ECONNREFUSED;
    return false;
}

slurm_conf_t *pg_controller_config(struct pg_pool *pool, struct pg_error *error)
{
    slurm_conf_t *config = NULL;
    if (slurm_load_ctl_conf(0, &config) == SLURM_SUCCESS)
        return config;
    pg_controller_fail(pool, error, "load the controller's configuration");
    return NULL;
}

void pg_controller_config_free(slurm_conf_t *config)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_free_conf(config);
#else
    slurm_free_ctl_conf(config);
#endif
}

bool pg_controller_trusts_us(const slurm_conf_t *config)
{
    return geteuid() == 0 || geteuid() == config->slurm_user_id;
}

bool pg_controller_fail(struct pg_pool *pool, struct pg_error *error, const char *what)
{
    int number = errno;
    bool denied = number == ESLURM_ACCESS_DENIED || number == ESLURM_USER_ID_MISSING;
    pg_fail(pool, error, "cannot %s: %s%s", what, slurm_strerror(number),
            denied ? "; run this as root or SlurmUser" : "");
    error->number = number;
    return false;
}
