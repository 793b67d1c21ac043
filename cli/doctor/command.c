/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard doctor: finds the stuck nodes that block pilots, and on request repairs them. */

#include "cli/doctor/doctor.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "cli/commands.h"
#include "os/file.h"
#include "slurm/client/controller.h"

#define USUAL_REPAIRS 10
#define USUAL_INTERVAL_MS PG_MINUTE
#define LOOK_MAX_BYTES (64 * PG_MIB)

static const struct pg_option options[] = {
    {"fix", "[REASON,...]", "Make the safe repairs, or just those that are named"},
    {"grace", "TIME", "How long a state must last (default: from the cluster's timeouts)"},
    {"watch", NULL, "Keep running, and report what changes"},
    {"interval", "TIME", "Time between the passes of --watch (1m)"},
    {"max-repairs", "COUNT", "Repair at most this many things in a pass (10)"},
    {"max-dead", "COUNT",
     "Repair nothing if more nodes fall silent together (a tenth, at least 3)"},
    {"cooldown", "TIME", "Least time between repairs of one node (10m)"},
    {"save", "FILE", "Write what the doctor saw as JSON, for a bug report"},
    {"from", "FILE", "Examine such a file, and no cluster"},
    {0},
};

static bool read_seconds(struct pg_cli *cli, const char *name, pg_seconds *seconds)
{
    pg_millis duration = -1;
    if (!pg_cli_duration(cli, name, &duration))
        return false;
    if (duration >= 0)
        *seconds = (duration + PG_SECOND - 1) / PG_SECOND;
    return true;
}

static bool read_count(struct pg_cli *cli, const char *name, int64_t *count)
{
    const char *value = pg_cli_option(cli, name);
    uint64_t number;
    if (value && !pg_parse_number(value, UINT32_MAX, &number))
        return pg_cli_fail(cli, "--%s takes a whole number, not \"%s\"", name, value);
    if (value)
        *count = (int64_t)number;
    return true;
}

static bool read_limits(struct pg_cli *cli, struct pg_doctor_limits *limits)
{
    return read_seconds(cli, "grace", &limits->grace) &&
           read_seconds(cli, "cooldown", &limits->cooldown) &&
           read_count(cli, "max-dead", &limits->most_dead);
}

static bool read_repairs(struct pg_cli *cli, pg_strings *repairs)
{
    pg_strings values = pg_pairs_get_all(cli->pool, cli->options, "fix");
    pg_strings known = {0};
    for (const struct pg_diagnosis *diagnosis = pg_diagnoses; diagnosis->reason; diagnosis++) {
        if (diagnosis->repair_rule != PG_NO_REPAIR)
            PG_PUSH(cli->pool, &known, diagnosis->reason);
        if (diagnosis->repair_rule == PG_ON_FIX && pg_strings_have(values, ""))
            PG_PUSH(cli->pool, repairs, diagnosis->reason);
    }
    pg_strings named = pg_split(cli->pool, pg_join(cli->pool, values, ","), ',');
    PG_EACH (reason, named) {
        if (!pg_strings_have(known, *reason))
            return pg_cli_fail(cli, "--fix has no repair for \"%s\", only for %s", *reason,
                               pg_join(cli->pool, known, ", "));
        PG_PUSH(cli->pool, repairs, *reason);
    }
    return true;
}

static bool read_request(struct pg_cli *cli, struct pg_doctor_request *request)
{
    *request = (struct pg_doctor_request){.limits = {PG_USUAL, PG_USUAL, PG_USUAL},
                                          .most_repairs = USUAL_REPAIRS,
                                          .save_path = pg_cli_option(cli, "save")};
    if (!read_limits(cli, &request->limits) || !read_repairs(cli, &request->repairs) ||
        !read_count(cli, "max-repairs", &request->most_repairs))
        return false;
    const struct pg_config *config = pg_cli_config(cli);
    request->data_dir = config ? config->data_dir : NULL;
    return config && pg_cli_path_answers(cli, config->data_dir);
}

static void examine_file(struct pg_cli *cli, const char *path)
{
    struct pg_file file;
    struct pg_look look;
    struct pg_error error;
    if (pg_cli_option(cli, "fix") || pg_cli_option(cli, "watch") || pg_cli_option(cli, "save"))
        pg_cli_fail(cli, "--from needs no cluster, so it takes no --fix, --watch or --save");
    else if (!pg_file_read(cli->pool, path, LOOK_MAX_BYTES, &file, &error))
        pg_cli_fail(cli, "%s", error.message);
    else if (!pg_look_decode(cli->pool, file.bytes, &look, &error))
        pg_cli_fail(cli, "%s is not what --save writes: %s", path, error.message);
    else if (read_limits(cli, &look.limits))
        pg_doctor_report(cli, pg_analyse(cli->pool, &look.snapshot, &look.memory, look.limits),
                         (pg_strings){0});
}

static bool gain_access(struct pg_doctor *doctor, struct pg_error *error)
{
    struct pg_pool *pool = doctor->pool;
    const struct pg_cluster_settings *settings = &doctor->settings;
    bool repairing = doctor->request->repairs.count;
    if (!pg_controller_connect(pool, error) ||
        !pg_cluster_settings_load(pool, &doctor->settings, error))
        return false;
    if (settings->hides_jobs || settings->hides_layout)
        return pg_fail(pool, error,
                       "PrivateData hides part of the cluster from this user; "
                       "run the doctor as root or SlurmUser");
    if (repairing && !settings->trusts_us)
        return pg_fail(pool, error, "--fix needs root or SlurmUser");
    if (pg_doctor_lock(doctor, error))
        return true;
    PG_PUSH(pool, &doctor->unexamined,
            pg_format(pool, "this look is not remembered: %s", error->message));
    return !repairing;
}

/* Returns false with an error, and with the analysis if it got as far as one. */
static bool make_pass(struct pg_doctor *doctor, struct pg_analysis **analysis,
                      struct pg_error *error)
{
    *analysis = NULL;
    if (!gain_access(doctor, error))
        return false;
    pg_doctor_load_memory(doctor);
    *analysis = pg_doctor_look(doctor, (pg_strings){0}, error);
    bool done = *analysis && pg_doctor_repair(doctor, *analysis, error) &&
                (doctor->lock < 0 || (pg_doctor_save_memory(doctor, error) &&
                                      pg_doctor_summarise(doctor, *analysis, error)));
    pg_doctor_unlock(doctor);
    return done;
}

/* Reports a pass, unless it has the same to say as the last. Returns the error's number, or 0. */
static int examine_cluster(struct pg_cli *cli, const struct pg_doctor_request *request,
                           uint64_t *last_hash)
{
    struct pg_doctor doctor = {.pool = cli->pool, .request = request, .lock = -1};
    struct pg_analysis *analysis;
    struct pg_error error = {0};
    bool done = make_pass(&doctor, &analysis, &error);
    uint64_t report_hash = analysis ? pg_doctor_report_hash(analysis, doctor.unexamined) : 0;
    if (!done)
        report_hash ^= pg_hash(error.message, strlen(error.message));

    if (report_hash != *last_hash || cli->json) {
        if (analysis)
            pg_doctor_report(cli, analysis, doctor.unexamined);
        if (!done)
            pg_cli_fail(cli, "%s", error.message);
    }
    *last_hash = report_hash;
    return done ? 0 : error.number;
}

/* A worker that is slow to die is not waited for in its own pass. */
static void reap_ended_workers(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

/* Signals are taken only between passes, so that none cuts a repair in two. */
static void watch(struct pg_cli *cli, const struct pg_doctor_request *request, pg_millis interval)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    struct timespec pause = {interval / PG_SECOND, interval % PG_SECOND * 1000000};

    struct pg_pool *outer_pool = cli->pool;
    struct pg_pool pass_pool = {0};
    uint64_t last_hash = 0;
    bool is_set_up_right = false;
    cli->pool = &pass_pool;
    do {
        cli->status = PG_CLI_FINE;
        int number = examine_cluster(cli, request, &last_hash);
        /* A fault in the first pass is the caller's to correct, unless waiting can cure it. */
        is_set_up_right |=
            cli->status != PG_CLI_FAILED || number == ECONNREFUSED || number == EWOULDBLOCK;
        pg_cli_flush(cli);
        pg_pool_clear(&pass_pool);
        reap_ended_workers();
    } while (is_set_up_right && sigtimedwait(&endings, NULL, &pause) < 0);

    cli->pool = outer_pool;
    cli->json = false; /* each pass has printed its object */
    cli->status = is_set_up_right ? PG_CLI_FINE : PG_CLI_FAILED;
}

static void run(struct pg_cli *cli)
{
    if (pg_cli_option(cli, "from")) {
        examine_file(cli, pg_cli_option(cli, "from"));
        return;
    }
    struct pg_doctor_request request;
    pg_millis interval = USUAL_INTERVAL_MS;
    if (!read_request(cli, &request) || !pg_cli_duration(cli, "interval", &interval))
        return;
    if (interval < PG_SECOND)
        pg_cli_fail(cli, "--interval must be at least 1s");
    else if (pg_cli_option(cli, "watch"))
        watch(cli, &request, interval);
    else
        examine_cluster(cli, &request, &(uint64_t){0});
}

const struct pg_command pg_command_doctor = {
    .name = "doctor",
    .summary = "Find, and on request repair, the stuck nodes that block pilots",
    .options = options,
    .run = run,
};
