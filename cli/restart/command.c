/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard restart: the controller, then the workers, then a reconfigure, each in its turn. */

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/restart/steps.h"
#include "os/worker.h"
#include "slurm/client/actions.h"
#include "slurm/client/controller.h"

#define EXIT_WAIT_MS (2 * PG_SECOND)

static const struct pg_option options[] = {
    {"controller", "COMMAND", "The shell command that restarts slurmctld"},
    {"workers", "COMMAND", "The shell command that restarts every slurmd"},
    {"timeout", "TIME", "Give up on a step after this long (5m)"},
    {"nodes", "HOSTLIST", "The nodes that must come back (default: all that respond now)"},
    {"no-preflight", NULL, "Do not test StateSaveLocation, where it is not mounted"},
    {0},
};

static const struct pg_reason partition_state = {
    .name = "partition-state",
    .remedy = "Set it again afterwards, or add ReconfigFlags=KeepPartState to slurm.conf."};

/* Its output goes to stderr, which keeps --json clean. Returns 0 or an errno. */
static int start_shell(struct pg_pool *pool, const char *command, bool own_group, pid_t *pid)
{
    char *argv[] = {pg_copy(pool, "sh"), pg_copy(pool, "-c"), pg_copy(pool, command), NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, own_group ? POSIX_SPAWN_SETPGROUP : 0);
    int number = posix_spawn(pid, "/bin/sh", &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

/* Not as a pg_worker: the daemons that it starts must outlive it, and it may ask for a password. */
static bool run_command(const struct pg_steps *steps, const char *option)
{
    struct pg_cli *cli = steps->cli;
    bool own_group = !isatty(STDIN_FILENO);
    struct pg_worker shell = {0};
    int number = start_shell(cli->pool, pg_cli_option(cli, option), own_group, &shell.pid);
    if (number)
        return pg_cli_fail(cli, "cannot run the --%s command: %s", option, strerror(number));

    if (!pg_worker_reap(&shell, pg_deadline_in(steps->timeout))) {
        kill(own_group ? -shell.pid : shell.pid, SIGTERM);
        pg_worker_reap(&shell, pg_deadline_in(EXIT_WAIT_MS));
        return pg_cli_fail(cli, "the --%s command had not ended after %s, and was told to stop",
                           option, pg_format_duration(cli->pool, steps->timeout));
    }
    if (WIFSIGNALED(shell.status))
        return pg_cli_fail(cli, "the --%s command was killed by signal %d", option,
                           WTERMSIG(shell.status));
    return shell.status == 0 || pg_cli_fail(cli, "the --%s command ended with status %d", option,
                                            WEXITSTATUS(shell.status));
}

/* Slurm's start times are whole seconds, so a new daemon must start in a later one than the old. */
static pg_unix_time next_second(void)
{
    time_t old = time(NULL);
    while (time(NULL) == old)
        pg_deadline_pause(PG_NEVER, 10);
    return old + 1;
}

static void warn_of_partitions(struct pg_cli *cli, const struct pg_cluster_settings *settings,
                               pg_partitions partitions)
{
    const struct pg_partition *partition = pg_partition_at_risk(settings, partitions);
    if (partition)
        pg_cli_find(cli, &partition_state, PG_WARNING,
                    "the restart undoes partition %s, which is %s by hand", partition->name,
                    partition->state);
}

/* While the old controller still runs, if it does: is the caller allowed, and which nodes live? */
static bool survey(struct pg_steps *steps)
{
    struct pg_cli *cli = steps->cli;
    struct pg_cluster_settings settings;
    pg_partitions partitions;
    pg_nodes nodes;
    struct pg_error error;
    if (!pg_controller_connect(cli->pool, &error))
        return error.number == ECONNREFUSED || pg_cli_fail(cli, "%s", error.message);
    if (!pg_cluster_settings_load(cli->pool, &settings, &error) ||
        !pg_partitions_load(cli->pool, &partitions, &error) ||
        !pg_nodes_load(cli->pool, &nodes, &error))
        return pg_cli_fail(cli, "%s", error.message);
    if (!settings.trusts_us)
        return pg_cli_fail(cli, "the restart ends in a reconfigure, which needs root or SlurmUser");

    warn_of_partitions(cli, &settings, partitions);
    pg_nodes alive = {0};
    PG_EACH (node, nodes)
        if (!pg_node_has(node, NODE_STATE_NO_RESPOND))
            PG_PUSH(cli->pool, &alive, *node);
    if (!steps->nodes.count)
        steps->nodes = pg_steps_nodes_in_service(cli->pool, alive);
    return true;
}

static bool restart_controller(struct pg_steps *steps)
{
    pg_steps_announce(steps, "restart-controller", "Restarting the controller");
    steps->since = next_second();
    return run_command(steps, "controller") && pg_step_await_controller(steps);
}

static bool restart_workers(struct pg_steps *steps)
{
    struct pg_error error;
    steps->since = next_second();
    if (!pg_controller_connect(steps->cli->pool, &error))
        return pg_cli_fail(steps->cli, "the workers were left alone: %s", error.message);
    pg_steps_announce(steps, "restart-workers", "Restarting the workers");
    return run_command(steps, "workers") && pg_step_await_nodes(steps);
}

/* It makes slurmctld read the topology with the new nodes there, and the nodes register again. */
static bool reconfigure(const struct pg_steps *steps)
{
    struct pg_error error;
    pg_steps_announce(steps, "reconfigure", "Reconfiguring");
    if (!pg_action_take(steps->cli->pool, PG_ACTION_RECONFIGURE, NULL, &error))
        return pg_cli_fail(steps->cli, "%s", error.message);
    return pg_step_await_nodes(steps);
}

static void run(struct pg_cli *cli)
{
    struct pg_steps steps;
    if (pg_empty(pg_cli_option(cli, "controller")) || pg_empty(pg_cli_option(cli, "workers")))
        pg_cli_fail(cli, "restart needs both --controller COMMAND and --workers COMMAND");
    else if (pg_steps_begin(cli, &steps) &&
             (pg_cli_option(cli, "no-preflight") || pg_step_check_state(&steps)) &&
             survey(&steps) && restart_controller(&steps) && restart_workers(&steps) &&
             reconfigure(&steps) && pg_step_await_placement(&steps))
        pg_cli_print(cli, "The cluster is back.\n");
}

const struct pg_command pg_command_restart = {
    .name = "restart",
    .summary = "Restart the controller and the workers in the right order",
    .options = options,
    .run = run,
};
