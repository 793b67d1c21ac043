/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/sbatch.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/explain/sbatch_options.h"
#include "os/file.h"

#define LARGEST_SCRIPT (16 * PG_MIB)

struct reading {
    struct pg_pool *pool;
    struct pg_job *job;
    pg_strings words;
    size_t next;
    struct pg_error *error;
};

static bool apply(struct reading *reading, const struct pg_sbatch_option *option, const char *value)
{
    if (!value && option->takes == PG_TAKES_VALUE) {
        if (reading->next == reading->words.count)
            return pg_fail(reading->pool, reading->error, "--%s needs a value", option->name);
        value = reading->words.items[reading->next++];
    }
    return option->apply(reading->pool, reading->job, option->target, value ? value : "") ||
           pg_fail(reading->pool, reading->error, "\"%s\" is no value for --%s", value,
                   option->name);
}

static bool read_long(struct reading *reading, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *name = pg_copy_bytes(reading->pool, word, strcspn(word, "="));
    for (const struct pg_sbatch_option *option = pg_sbatch_options; option->name; option++)
        if (pg_equal(option->name, name))
            return apply(reading, option, equals ? equals + 1 : NULL);
    if (!equals && pg_strings_have(pg_split(reading->pool, pg_sbatch_ignored_options, ','), name))
        reading->next++;
    return true;
}

static bool read_letters(struct reading *reading, const char *letters)
{
    for (; *letters; letters++) {
        const struct pg_sbatch_option *option = pg_sbatch_options;
        while (option->name && option->letter != *letters)
            option++;
        if (option->name && option->takes == PG_TAKES_VALUE)
            return apply(reading, option, letters[1] ? letters + 1 : NULL);
        if (option->name)
            apply(reading, option, NULL);
        if (strchr(pg_sbatch_ignored_letters, *letters)) {
            reading->next += !letters[1];
            break;
        }
    }
    return true;
}

/* Leaves `next` at the first word that is no option. */
static bool read_options(struct reading *reading)
{
    while (reading->next < reading->words.count) {
        const char *word = reading->words.items[reading->next];
        if (*word != '-' || !word[1])
            break;
        reading->next++;
        if (!(word[1] == '-' ? read_long(reading, word + 2) : read_letters(reading, word + 1)))
            return false;
    }
    return true;
}

static void split_directive(struct pg_pool *pool, const char *at, pg_strings *words)
{
    while (*(at += strspn(at, " \t\r")) && *at != '#') {
        struct pg_text word = {.pool = pool};
        for (char quote = 0; *at && (quote || !strchr(" \t\r#", *at)); at++) {
            if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                pg_text_add_char(&word, *(at += *at == '\\' && at[1]));
        }
        PG_PUSH(pool, words, pg_text_string(&word));
    }
}

/* sbatch stops at the first command; what follows "hetjob" is about later components. */
static bool read_directives(struct pg_pool *pool, struct pg_job *job, const char *path,
                            struct pg_error *error)
{
    unsigned number = 1;
    for (const char *at = pg_skip_bom(job->script); *at; number++) {
        const char *line = pg_copy_bytes(pool, at, strcspn(at, "\n"));
        at += strlen(line) + (at[strlen(line)] == '\n');
        const char *first = line + strspn(line, " \t\r");
        if (*first && *first != '#')
            break;
        struct reading reading = {pool, job, .error = error};
        if (pg_after(line, "#SBATCH"))
            split_directive(pool, pg_after(line, "#SBATCH"), &reading.words);
        if (pg_strings_have(reading.words, "hetjob"))
            break;
        if (!read_options(&reading))
            return pg_fail(pool, error, "%s:%u: %s", path, number, error->message);
    }
    return true;
}

static bool read_variables(struct pg_pool *pool, struct pg_job *job, struct pg_error *error)
{
    struct reading reading = {pool, job, .error = error};
    for (const struct pg_sbatch_option *option = pg_sbatch_options; option->name; option++) {
        const char *value = option->variable ? getenv(option->variable) : NULL;
        if (value && !apply(&reading, option, value))
            return pg_fail(pool, error, "%s: %s", option->variable, error->message);
    }
    return true;
}

static void export_environment(struct pg_pool *pool, struct pg_job *job)
{
    const char *choice = pg_env_get(job->spank_job_env, PG_SBATCH_EXPORT);
    pg_strings items = pg_split(pool, choice ? choice : "ALL", ',');
    bool all = pg_strings_have(items, "ALL") || pg_strings_have(items, "all");
    pg_strings named = {0};
    PG_EACH (item, items) {
        if (strchr(*item, '='))
            PG_PUSH(pool, &job->environment, *item);
        PG_PUSH(pool, &named, pg_copy_bytes(pool, *item, strcspn(*item, "=")));
    }
    size_t assigned = job->environment.count;
    for (char **variable = environ; *variable; variable++) {
        const char *name = pg_copy_bytes(pool, *variable, strcspn(*variable, "="));
        if ((all || pg_after(name, "SLURM_") || pg_strings_have(named, name)) &&
            !pg_env_get((pg_strings){job->environment.items, assigned, 0}, name))
            PG_PUSH(pool, &job->environment, *variable);
    }
    PG_EACH (option, job->spank_job_env)
        if (pg_after(*option, "_SLURM_SPANK_OPTION_"))
            PG_PUSH(pool, &job->environment, pg_format(pool, "SLURM_SPANK_%s", *option));
}

static const char *read_script(struct pg_pool *pool, const char *path, struct pg_error *error)
{
    struct pg_file file;
    bool read = pg_equal(path, "-") ? pg_file_read_stream(pool, STDIN_FILENO, "standard input",
                                                          LARGEST_SCRIPT, &file, error)
                                    : pg_file_read(pool, path, LARGEST_SCRIPT, &file, error);
    if (read && strlen(file.bytes) != file.length)
        read = pg_fail(pool, error, "%s has a NUL byte, so it is no script", path);
    return read ? file.bytes : NULL;
}

static struct pg_job callers_job(struct pg_pool *pool)
{
    struct pg_job job = pg_job_unset();
    char *here = getcwd(NULL, 0);
    job.work_dir = here ? pg_copy(pool, here) : "/";
    free(here);
    job.user_id = getuid();
    job.group_id = getgid();
    return job;
}

bool pg_sbatch_read(struct pg_pool *pool, pg_strings words, struct pg_job *job,
                    const char **script_path, struct pg_error *error)
{
    /* The command line overrides the directives, but must be read first to find the script. */
    struct pg_job first_pass = callers_job(pool);
    struct reading reading = {pool, &first_pass, words, .error = error};
    if (!read_options(&reading))
        return false;
    *job = callers_job(pool);
    *script_path = reading.next < words.count ? words.items[reading.next] : NULL;
    if (!*script_path == !first_pass.script)
        return pg_fail(pool, error, "give either a script or --wrap");
    if (*script_path && !((job->script = read_script(pool, *script_path, error)) &&
                          read_directives(pool, job, *script_path, error)))
        return false;

    reading = (struct reading){pool, job, words, .error = error};
    if (!read_variables(pool, job, error) || !read_options(&reading))
        return false;
    for (size_t i = reading.next; i < words.count; i++)
        PG_PUSH(pool, &job->argv, words.items[i]);
    if (!job->name && *script_path)
        job->name = pg_equal(*script_path, "-") ? "sbatch" : pg_path_name(*script_path);
    if (!job->name)
        job->name = "wrap";
    export_environment(pool, job);
    return true;
}
