/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sources/exchange.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "slurm/client/controller.h"
#include "slurm/client/slurm_conf.h"

#define LONGEST_WAIT_MS (10 * PG_SECOND)

void pg_exchange_drop_old_pauses(struct pg_backoff_lists *table)
{
    size_t kept = 0;
    PG_EACH (pause, table->pauses)
        if (!pause->until || pause->until > time(NULL))
            table->pauses.items[kept++] = *pause;
    table->pauses.count = kept;
}

bool pg_exchange_load(struct pg_pool *pool, const char *data_dir, struct pg_status *status,
                      struct pg_error *error)
{
    struct pg_counters counters = {0};
    *status = (struct pg_status){.counters = &counters};
    bool is_loaded = pg_status_load(pool, data_dir, status, error);
    pg_pool_clear(&counters.pool);
    status->counters = NULL;
    pg_exchange_drop_old_pauses(&status->table);
    return is_loaded;
}

static const char *where_to_run(struct pg_pool *pool)
{
    pg_slurm_conf conf = {0};
    struct pg_error ignored;
    pg_strings hosts = {0};
    pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, &ignored);
    PG_EACH (line, conf) {
        const char *host = pg_pairs_get(*line, "slurmctldhost");
        if (host)
            PG_PUSH(pool, &hosts, pg_copy_bytes(pool, host, strcspn(host, "(")));
    }
    const char *user = pg_slurm_conf_get(conf, "slurmuser");
    return pg_format(pool, "run this on the controller%s, as root or SlurmUser%s",
                     hosts.count ? pg_format(pool, " (%s)", pg_join(pool, hosts, " or ")) : "",
                     user && !pg_equal(user, "root") ? pg_format(pool, " (%s)", user) : "");
}

static bool fail(struct pg_cli *cli, const struct pg_error *error)
{
    if (error->number != ENOENT && error->number != EACCES && error->number != EROFS)
        return pg_cli_fail(cli, "%s", error->message);
    return pg_cli_fail(cli, "%s; %s%s", error->message, where_to_run(cli->pool),
                       error->number == ENOENT ? ", once the plugin is in use" : "");
}

bool pg_exchange_read(struct pg_cli *cli, const char *data_dir, struct pg_status *status)
{
    struct pg_error error = {0};
    return pg_exchange_load(cli->pool, data_dir, status, &error) || fail(cli, &error);
}

bool pg_exchange_ask(struct pg_cli *cli, const char *data_dir,
                     const struct pg_status_request *request)
{
    struct pg_error error = {0};
    return pg_status_ask(cli->pool, data_dir, request, &error) || fail(cli, &error);
}

/* A request's name ends in the id of the process that made it. */
static pg_status_requests own_requests(struct pg_pool *pool, const char *data_dir)
{
    pg_status_requests all = pg_status_read_requests(pool, data_dir);
    pg_status_requests own = {0};
    PG_EACH (request, all)
        if (pg_ends_with(request->name, pg_format(pool, "-%d", (int)getpid())))
            PG_PUSH(pool, &own, *request);
    return own;
}

/* Left in a standby's own DataDir, a request would take effect at some takeover, months later. */
static bool give_up(struct pg_cli *cli, const char *data_dir)
{
    struct pg_error down;
    if (!pg_controller_connect(cli->pool, &down))
        return pg_cli_fail(cli, "slurmctld has not taken the request; it will once it runs here");
    pg_status_requests requests = own_requests(cli->pool, data_dir);
    PG_EACH (request, requests)
        pg_status_remove_request(cli->pool, data_dir, request);
    return !requests.count ||
           pg_cli_fail(cli,
                       "the slurmctld that is in control takes no request from %s on this host, "
                       "so nothing was changed; %s",
                       data_dir, where_to_run(cli->pool));
}

bool pg_exchange_await(struct pg_cli *cli, const char *data_dir)
{
    pg_deadline deadline = pg_deadline_in(LONGEST_WAIT_MS);
    while (own_requests(cli->pool, data_dir).count)
        if (!pg_deadline_pause(deadline, 50))
            return give_up(cli, data_dir);
    return true;
}
