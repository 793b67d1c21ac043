/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Image and RequireCommand: is the image there, and does it, or the node, have each command? */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "os/worker.h"

/* What a shell searches when a job has no PATH. */
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define MOST_OUTPUT (64 * 1024)

/* Prints the number of each argument that is no command. They never become shell text. */
static const char probe[] =
    "n=0; for name do command -v -- \"$name\" >/dev/null || echo \"pilotguard lacks $n.\"; "
    "n=$((n + 1)); done; echo 'pilotguard done.'";

static bool is_program(struct pg_check *check, const char *path)
{
    struct stat status;
    return pg_path_stat(check, path, &status) == 0 && S_ISREG(status.st_mode) &&
           access(path, X_OK) == 0;
}

/* As the job's shell would find it; NULL if it would not. */
static const char *find_program(struct pg_check *check, const char *name)
{
    const char *folders = pg_env_get(check->launch->job->environment, "PATH");
    if (strchr(name, '/'))
        folders = ".";
    for (const char *at = folders ? folders : DEFAULT_PATH;; at++) {
        size_t length = strcspn(at, ":");
        const char *folder = length ? pg_copy_bytes(check->pool, at, length) : ".";
        const char *path = pg_path_resolve(check, pg_path_join(check->pool, folder, name));
        if (is_program(check, path))
            return path;
        at += length;
        if (!*at)
            return NULL;
    }
}

static void check_on_node(struct pg_check *check)
{
    PG_EACH (command, check->launch->commands)
        if (!find_program(check, *command))
            pg_find(check->pool, &check->findings, PG_COMMAND_MISSING, "%s is %s on %s", *command,
                    strchr(*command, '/') ? "no program that the job can run"
                                          : "not in the job's PATH",
                    check->launch->node);
}

static bool image_is_readable(struct pg_check *check, const char *image)
{
    struct stat status;
    int number = pg_path_stat(check, image, &status);
    if (number == ENOENT) {
        pg_path_report_missing(check, PG_IMAGE_MISSING, image, NULL);
        return false;
    }
    if (number == 0 && access(image, S_ISDIR(status.st_mode) ? X_OK : R_OK) < 0)
        number = errno;
    if (number)
        pg_path_report_unusable(check, PG_IMAGE_MISSING, "read", image, number);
    else if (!S_ISDIR(status.st_mode) && (!S_ISREG(status.st_mode) || status.st_size == 0))
        pg_find(check->pool, &check->findings, PG_IMAGE_MISSING, "%s on %s is %s", image,
                check->launch->node, S_ISREG(status.st_mode) ? "empty" : "no file or folder");
    else
        return true;
    return false;
}

/* Without the job's binds: the script may change them, and one that fails is no image's fault. */
static pg_strings probe_environment(struct pg_check *check)
{
    pg_strings environment = {0};
    PG_EACH (entry, check->launch->job->environment) {
        const char *key = pg_after(*entry, "APPTAINER_");
        key = key ? key : pg_after(*entry, "SINGULARITY_");
        if (!pg_after(key, "BIND") && !pg_after(key, "MOUNT="))
            PG_PUSH(check->pool, &environment, *entry);
    }
    if (!pg_env_get(environment, "PATH"))
        PG_PUSH(check->pool, &environment, "PATH=" DEFAULT_PATH);
    return environment;
}

static struct pg_finding *report_unknown(struct pg_check *check, const char *image,
                                         const char *cause)
{
    struct pg_finding *finding =
        pg_find(check->pool, &check->findings, PG_CHECK_FAILED,
                "cannot look for commands inside %s on %s: %s", image, check->launch->node, cause);
    finding->remedy = "Make `apptainer exec IMAGE /bin/sh` work for the job's user, or leave "
                      "RequireCommand= out.";
    return finding;
}

/* Only the runtime's last output is quoted: the image's own start-up may print anything. */
static void report_failure(struct pg_check *check, const char *image, const char *output)
{
    const char *fatal = strstr(output, "FATAL:");
    if (fatal)
        fatal = pg_printable(check->pool, pg_copy_bytes(check->pool, fatal, strcspn(fatal, "\n")));
    if (fatal && strstr(fatal, "could not open image"))
        pg_find(check->pool, &check->findings, PG_IMAGE_MISSING, "%s on %s is no container image",
                image, check->launch->node)
            ->detail = fatal;
    else
        report_unknown(check, image, "the container did not start")->detail = fatal;
}

static void check_in_image(struct pg_check *check, const char *image, const char *runtime)
{
    struct pg_pool *pool = check->pool;
    const struct pg_launch *launch = check->launch;
    struct pg_program program = {.environment = probe_environment(check),
                                 .with_stderr = true,
                                 .most_bytes = MOST_OUTPUT,
                                 .deadline = launch->deadline};
    const char *words[] = {runtime, "exec", image, "/bin/sh", "-c", probe, "sh"};
    for (size_t i = 0; i < PG_COUNT(words); i++)
        PG_PUSH(pool, &program.argv, words[i]);
    PG_EACH (command, launch->commands)
        PG_PUSH(pool, &program.argv, *command);

    if (!pg_check_enter_job(check))
        return;
    pg_check_awaits(check, "%s exec %s", runtime, image);
    int status;
    struct pg_error error;
    const char *output = pg_worker_run_program(pool, &program, &status, &error);
    if (!output && error.number == ETIMEDOUT)
        pg_find(pool, &check->findings, PG_CHECK_TIMEOUT, "%s exec %s gave no answer", runtime,
                image);
    else if (!output)
        report_unknown(check, image, error.message);
    else if (!strstr(output, "pilotguard done."))
        report_failure(check, image, output);
    for (size_t i = 0; output && i < launch->commands.count; i++)
        if (strstr(output, pg_format(pool, "pilotguard lacks %zu.", i)))
            pg_find(pool, &check->findings, PG_COMMAND_MISSING, "%s is not in the image %s on %s",
                    launch->commands.items[i], image, launch->node);
}

void pg_check_commands(struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    if (pg_empty(launch->image)) {
        check_on_node(check);
        return;
    }
    /* Looking at a registry's image would pull it, which takes longer than a launch may. */
    if (strstr(launch->image, "://")) {
        if (launch->commands.count)
            report_unknown(check, "an image in a registry", "it is not pulled")->severity =
                PG_WARNING;
        return;
    }
    const char *image = pg_path_resolve(check, launch->image);
    if (!image_is_readable(check, image) || !launch->commands.count)
        return;
    const char *runtime = find_program(check, "apptainer");
    runtime = runtime ? runtime : find_program(check, "singularity");
    if (runtime)
        check_in_image(check, image, runtime);
    else
        report_unknown(check, image, "neither apptainer nor singularity is in the job's PATH");
}
