/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/image/container.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "checks/command_lookup.h"
#include "checks/program.h"
#include "checks/scan/mounts.h"
#include "os/worker.h"

#define MOST_OUTPUT (64 * 1024)

/*
 * Prints the number of each argument that is no command, or whose interpreter or loader is none,
 * with that one's name. The arguments never become shell text. An image without head, tr or grep
 * tells nothing of interpreters.
 */
static const char probe[] =
    "set -f; export LC_ALL=C\n"
    "lacking() {\n"
    "  case $(head -c 4 \"$1\") in\n"
    "  '#!'*) line=$(head -c 255 \"$1\" | head -n 1); set -- ${line#??} ;;\n"
    "  ?ELF) set -- $(head -c 2048 \"$1\" | tr '\\0' '\\n' |\n"
    "    grep -ao '/[-+./0-9A-Z_a-z]*/ld[^/]*\\.so[.0-9]*$') ;;\n"
    "  *) return ;;\n"
    "  esac\n"
    "  case $1 in /*) [ -x \"$1\" ] || { printf %s \"$1\"; return; } ;; esac\n"
    "  case $1:$2 in *:*[=/]*) ;; */env:[!-]*) command -v \"$2\" >&2 || printf %s \"$2\" ;; esac\n"
    "}\n"
    "n=0; for name do\n"
    "  found=$(command -v -- \"$name\") || echo \"pilotguard lacks $n.\"\n"
    "  case $found in */*) found=$(lacking \"$found\" 2>/dev/null) ;; *) found= ;; esac\n"
    "  [ -z \"$found\" ] || printf 'pilotguard needs %s: %s\\n' $n \"$found\"\n"
    "  n=$((n + 1))\n"
    "done; echo 'pilotguard done.'";

/* What Apptainer and Singularity print for the failures that no option mends. */
static const struct {
    const char *words;
    unsigned outcome;
} causes[] = {
    {"stat /bin/sh: no such file", PG_CONTAINER_NO_SHELL},
    {"could not open image", PG_CONTAINER_BAD_IMAGE},
    {"File system corruption detected", PG_CONTAINER_BAD_IMAGE},
    {"went wrong trying to read the squashfs image", PG_CONTAINER_BAD_IMAGE},
    {"Failed to create user namespace", PG_CONTAINER_NO_NAMESPACE},
    {"Could not write info to setgroups", PG_CONTAINER_NO_NAMESPACE},
};

static bool is_changed(const struct pg_container *container, const char *entry)
{
    PG_EACH (variable, container->variables)
        if (pg_after(pg_after(entry, variable->key), "="))
            return true;
    return false;
}

static pg_strings environment_for(struct pg_check *check, const struct pg_container *container)
{
    pg_strings environment = {0};
    PG_EACH (entry, check->launch->job->environment)
        if (!pg_runtime_variable_is_bind(*entry) && !is_changed(container, *entry))
            PG_PUSH(check->pool, &environment, *entry);
    PG_EACH (variable, container->variables)
        if (variable->value)
            PG_PUSH(check->pool, &environment,
                    pg_format(check->pool, "%s=%s", variable->key, variable->value));
    if (!pg_env_get(environment, "PATH"))
        PG_PUSH(check->pool, &environment, "PATH=" PG_DEFAULT_PATH);
    return environment;
}

static const char *find_runtime(struct pg_check *check, const char *name, const char *folders)
{
    const char *runtime = pg_command_find(check, folders, name ? name : "apptainer");
    return runtime || name ? runtime : pg_command_find(check, folders, "singularity");
}

static pg_strings command_line(struct pg_pool *pool, const char *runtime,
                               const struct pg_container *container)
{
    pg_strings argv = {0};
    PG_PUSH(pool, &argv, runtime);
    PG_PUSH(pool, &argv, "exec");
    PG_EACH (option, container->options)
        PG_PUSH(pool, &argv, *option);
    const char *words[] = {container->image, "/bin/sh", "-c", probe, "sh"};
    for (size_t i = 0; i < PG_COUNT(words); i++)
        PG_PUSH(pool, &argv, words[i]);
    PG_EACH (command, container->commands)
        PG_PUSH(pool, &argv, *command);
    return argv;
}

/* Only the runtime's own error is quoted: the image's start-up may print anything. */
static struct pg_container_result describe_failure(struct pg_pool *pool, const char *output)
{
    const char *line = strstr(output, "FATAL:");
    if (!line)
        line = strstr(output, "ERROR  :");
    struct pg_container_result result = {PG_CONTAINER_OTHER_FAULT,
                                         line ? pg_program_first_lines(pool, line).items[0] : NULL};
    for (size_t i = 0; line && i < PG_COUNT(causes) && result.outcome == PG_CONTAINER_OTHER_FAULT;
         i++)
        if (strstr(line, causes[i].words))
            result.outcome = causes[i].outcome;
    return result;
}

static void report_no_output(struct pg_check *check, const char *what, const struct pg_error *error)
{
    if (error->number == ETIMEDOUT)
        pg_add_finding(check->pool, &check->findings, PG_CHECK_TIMEOUT, "%s gave no answer on %s",
                       what, check->launch->node);
    else
        pg_add_finding(check->pool, &check->findings, PG_CHECK_FAILED, "%s failed on %s: %s", what,
                       check->launch->node, error->message)
            ->remedy = "Make `apptainer exec IMAGE /bin/sh` work for the job's user.";
}

static void report_missing(struct pg_check *check, const char *command, const char *image)
{
    struct pg_finding *finding =
        pg_add_finding(check->pool, &check->findings, PG_COMMAND_MISSING,
                       "%s is not in the image %s on %s", command, image, check->launch->node);
    if (!strchr(command, '/') && pg_command_search_may_differ_in_image(check))
        pg_command_only_warn(check, finding);
}

/* `line` starts with the interpreter's name. */
static void report_interpreter(struct pg_check *check, const char *command, const char *image,
                               const char *line)
{
    const char *name = pg_copy_bytes(check->pool, line, strcspn(line, "\n"));
    struct pg_finding *finding = pg_command_report_interpreter(
        check, command, name,
        pg_format(check->pool, "in the image %s on %s", image, check->launch->node));
    if (*name == '/' && !pg_after(name, "/usr/") && !pg_after(name, "/bin/") &&
        !pg_after(name, "/lib")) {
        finding->severity = PG_WARNING;
        finding->detail = "One of the job's binds may bring it.";
    } else if ((*name != '/' || !strchr(command, '/')) &&
               pg_command_search_may_differ_in_image(check)) {
        pg_command_only_warn(check, finding);
    }
}

struct pg_container_result pg_container_start(struct pg_check *check,
                                              const struct pg_container *container)
{
    struct pg_pool *pool = check->pool;
    struct pg_program program = {.environment = environment_for(check, container),
                                 .with_stderr = true,
                                 .most_bytes = MOST_OUTPUT,
                                 .deadline = check->launch->deadline};
    const char *runtime =
        find_runtime(check, container->runtime, pg_env_get(program.environment, "PATH"));
    if (!runtime)
        return (struct pg_container_result){
            PG_CONTAINER_NO_RUNTIME,
            container->runtime ? pg_format(pool, "the job has no program %s",
                                           pg_printable(pool, container->runtime))
                               : "neither apptainer nor singularity is in the job's PATH"};
    if (!pg_check_enter_job(check))
        return (struct pg_container_result){.outcome = PG_CONTAINER_UNKNOWN};

    const char *what = pg_format(pool, "%s exec %s", runtime, container->image);
    program.argv = command_line(pool, runtime, container);
    pg_check_awaits(check, "%s", what);
    int status;
    struct pg_error error;
    const char *output = pg_worker_run_program(pool, &program, &status, &error);
    if (!output) {
        report_no_output(check, what, &error);
        return (struct pg_container_result){.outcome = PG_CONTAINER_UNKNOWN};
    }
    if (!strstr(output, "pilotguard done."))
        return describe_failure(pool, output);
    for (size_t i = 0; i < container->commands.count; i++) {
        const char *command = container->commands.items[i];
        const char *needs = pg_format(pool, "pilotguard needs %zu: ", i);
        const char *line = pg_after(strstr(output, needs), needs);
        if (line)
            report_interpreter(check, command, container->image, line);
        else if (strstr(output, pg_format(pool, "pilotguard lacks %zu.", i)))
            report_missing(check, command, container->image);
    }
    return (struct pg_container_result){.outcome = PG_CONTAINER_RAN};
}
