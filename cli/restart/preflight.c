/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The preflight: can SlurmUser use all of StateSaveLocation? Root would pass every test. */

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "cli/restart/steps.h"
#include "os/accounts.h"
#include "os/worker.h"
#include "slurm/client/slurm_conf.h"

#define MOST_FAULTS_NAMED 20

static const struct pg_reason state_unreadable = {
    .name = "state-unreadable",
    .remedy = "Give it back to SlurmUser first: slurmctld would lose jobs over it, or not start."};

struct walk {
    char *folder;
    struct pg_user user;
};

/* Returns 0 or an errno. */
static int fault_of(const FTSENT *entry)
{
    if (entry->fts_info == FTS_DP || entry->fts_info == FTS_DNR) /* it was tested on the way in */
        return 0;
    if (entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR)
        return entry->fts_errno;
    if (entry->fts_level == 0 && entry->fts_info != FTS_D)
        return ENOTDIR;
    int needs = entry->fts_info == FTS_D ? R_OK | W_OK | X_OK : R_OK;
    return access(entry->fts_accpath, needs) == 0 ? 0 : errno;
}

static void walk_folder(struct pg_pool *pool, char *folder, pg_pairs *answer)
{
    FTS *tree =
        fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree) {
        pg_pairs_add(pool, answer, "fault", pg_format(pool, "%s: %s", folder, strerror(errno)));
        return;
    }
    for (FTSENT *entry; (entry = fts_read(tree));) {
        /* A volume's own folder belongs to root, and slurmctld never opens it. */
        bool foreign = entry->fts_level == 1 && pg_equal(entry->fts_name, "lost+found");
        int number = foreign ? 0 : fault_of(entry);
        if (foreign || number)
            fts_set(tree, entry, FTS_SKIP);
        /* A running controller removes files all the time. */
        if (number && (number != ENOENT || entry->fts_level == 0))
            pg_pairs_add(pool, answer, "fault",
                         pg_format(pool, "%s: %s", entry->fts_path, strerror(number)));
    }
    fts_close(tree);
}

/* In a worker, which gives up root for good and may hang on a mount. */
static void walk_as_user(struct pg_pool *pool, void *context)
{
    const struct walk *walk = context;
    pg_pairs answer = {0};
    struct pg_error error;
    if (pg_user_become(pool, &walk->user, &error))
        walk_folder(pool, walk->folder, &answer);
    else
        pg_pairs_add(pool, &answer, "error", error.message);
    pg_channel_send(pool, PG_WORKER_CHANNEL, answer, PG_NEVER, &error);
}

/* From the file, which is what the next controller reads and is there when none runs. */
static bool plan(struct pg_pool *pool, struct walk *walk, struct pg_error *error)
{
    pg_slurm_conf conf;
    if (!pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, error))
        return false;
    const char *folder = pg_slurm_conf_get(conf, "statesavelocation");
    const char *user = pg_slurm_conf_get(conf, "slurmuser");
    if (pg_empty(folder))
        return pg_fail(pool, error, "%s sets no StateSaveLocation", pg_slurm_conf_path());
    walk->folder = pg_copy(pool, folder);
    if (!pg_user_find(pool, user ? user : "root", &walk->user, error))
        return false;
    return geteuid() == 0 || geteuid() == walk->user.uid ||
           pg_fail(pool, error, "only root or SlurmUser can test StateSaveLocation");
}

static bool ask_worker(const struct pg_steps *steps, struct walk *walk, pg_pairs *answer,
                       struct pg_error *error)
{
    struct pg_pool *pool = steps->cli->pool;
    struct pg_worker worker;
    if (!pg_worker_fork(pool, &worker, walk_as_user, walk, error))
        return false;
    bool answered =
        pg_channel_receive(pool, worker.channel, answer, pg_deadline_in(steps->timeout), error);
    pg_worker_stop(&worker);
    if (!answered && error->number == ETIMEDOUT)
        pg_pairs_add(pool, answer, "fault",
                     pg_format(pool, "%s: it does not answer in time", walk->folder));
    else if (!answered)
        return false;
    const char *failure = pg_pairs_get(*answer, "error");
    return !failure || pg_fail(pool, error, "%s", failure);
}

bool pg_step_check_state(const struct pg_steps *steps)
{
    struct pg_cli *cli = steps->cli;
    struct walk walk = {0};
    pg_pairs faults = {0};
    struct pg_error error;
    pg_steps_announce(steps, "state", "Testing StateSaveLocation as SlurmUser");
    if (!plan(cli->pool, &walk, &error) || !ask_worker(steps, &walk, &faults, &error))
        return pg_cli_fail(cli, "%s", error.message);

    for (size_t i = 0; i < faults.count && i < MOST_FAULTS_NAMED; i++) {
        const char *message =
            pg_format(cli->pool, "SlurmUser cannot use %s", faults.items[i].value);
        bool more = i + 1 == MOST_FAULTS_NAMED && i + 1 < faults.count;
        pg_cli_report(
            cli, &(struct pg_finding){.reason = &state_unreadable,
                                      .severity = PG_ERROR,
                                      .message = pg_printable(cli->pool, message),
                                      .detail = more ? pg_format(cli->pool, "Nor %zu more paths.",
                                                                 faults.count - MOST_FAULTS_NAMED)
                                                     : NULL,
                                      .remedy = state_unreadable.remedy});
    }
    return faults.count == 0;
}
