/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/sbatch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/explain/directives.h"
#include "cli/explain/implied.h"
#include "cli/explain/sbatch_options.h"
#include "os/file.h"
#include "slurm/client/plugstack.h"
#include "slurm/client/slurm_conf.h"
#include "slurm/compat.h"

#define LARGEST_SCRIPT (16 * PG_MIB)

static const struct pg_reason doubtful_option = {
    .name = "sbatch-option", .remedy = "Check its spelling, unless a SPANK plugin provides it."};
static const struct pg_reason rejected_script = {
    .name = "sbatch-script", .remedy = "Start it with #!, and save it as plain Unix text."};
static const struct pg_reason foreign_directives = {
    .name = "sbatch-directives", .remedy = "Give explain the same settings as sbatch options."};

struct reading {
    struct pg_pool *pool;
    struct pg_submission *submission;
    struct pg_error *error;
    pg_pairs given;   /* by full name, each once, with its latest value */
    pg_strings words; /* being read */
    size_t next;
    bool in_script;
    bool in_later_component;
    const char *memory_option; /* of the three that exclude each other */
};

static void doubt(struct reading *reading, const struct pg_reason *reason, const char *message)
{
    PG_PUSH(reading->pool, &reading->submission->doubts,
            (struct pg_finding){reason, PG_WARNING, pg_printable(reading->pool, message),
                                .remedy = reason->remedy});
}

static void note_given(struct reading *reading, const char *name, const char *value)
{
    struct pg_pair *earlier = pg_pairs_find(reading->given, name);
    if (earlier)
        earlier->value = value;
    else
        pg_pairs_add(reading->pool, &reading->given, name, value);
}

static bool note_memory(struct reading *reading, const char *name)
{
    const char *earlier = reading->memory_option;
    if (!pg_equal(name, "mem") && !pg_after(name, "mem-per-"))
        return true;
    reading->memory_option = name;
    return !earlier || pg_equal(earlier, name) ||
           pg_fail(reading->pool, reading->error, "--%s and --%s exclude each other", earlier,
                   name);
}

static bool apply(struct reading *reading, const struct pg_sbatch_option *option, const char *value)
{
    struct pg_pool *pool = reading->pool;
    if (!value && option->takes == PG_TAKES_VALUE) {
        if (reading->next == reading->words.count)
            return pg_fail(pool, reading->error, "--%s needs a value", option->name);
        value = reading->words.items[reading->next++];
    }
    if (reading->in_later_component && !pg_equal(option->name, "wrap"))
        return true;
    value = value ? value : "";
    note_given(reading, option->name, value);
    return !option->apply ||
           option->apply(pool, &reading->submission->job, option->target, value) ||
           pg_fail(pool, reading->error, "\"%s\" is no value for --%s", value, option->name);
}

static bool is_in_this_release(const struct pg_sbatch_option *option)
{
    return option->since <= PG_SLURM_YYMM && (!option->until || PG_SLURM_YYMM < option->until);
}

/* False only if this host's plugstack.conf shows that pilotguard is the one SPANK plugin. */
static bool plugins_may_add_options(struct pg_pool *pool)
{
    pg_plugstack lines = {0};
    struct pg_error error;
    const char *folder = pg_path_folder(pool, pg_slurm_conf_path());
    if (!pg_plugstack_read(pool, pg_path_join(pool, folder, "plugstack.conf"), &lines, &error))
        return true;
    PG_EACH (line, lines)
        if (!line->plugin || !pg_equal(pg_path_name(line->plugin), "spank_pilotguard.so"))
            return true;
    return !lines.count;
}

static bool read_unknown(struct reading *reading, const char *name, bool has_value)
{
    struct pg_pool *pool = reading->pool;
    pg_strings known = {0};
    for (const struct pg_sbatch_option *option = pg_sbatch_options; option->name; option++)
        if (is_in_this_release(option))
            PG_PUSH(pool, &known, pg_concat(pool, "--", option->name));
    const char *message = pg_format(pool, "sbatch has no option --%s%s", name,
                                    pg_suggest(pool, pg_concat(pool, "--", name), known));
    if (!plugins_may_add_options(pool))
        return pg_fail(pool, reading->error, "%s", message);
    doubt(reading, &doubtful_option, message);
    if (!has_value && reading->in_script && reading->next < reading->words.count)
        reading->next += *reading->words.items[reading->next] != '-';
    return true;
}

/* A name may be cut short, so long as it fits only one option. */
static bool read_long(struct reading *reading, const char *word)
{
    struct pg_pool *pool = reading->pool;
    const char *value = pg_after(strchr(word, '='), "=");
    const char *name = pg_copy_bytes(pool, word, strcspn(word, "="));
    const struct pg_sbatch_option *found = NULL;
    pg_strings fitting = {0};
    for (const struct pg_sbatch_option *option = pg_sbatch_options; option->name; option++) {
        if (!is_in_this_release(option) || !pg_after(option->name, name))
            continue;
        PG_PUSH(pool, &fitting, option->name);
        if (!found || pg_equal(option->name, name))
            found = option;
    }
    if (!found)
        return read_unknown(reading, name, value);
    if (fitting.count > 1 && !pg_equal(found->name, name))
        return pg_fail(pool, reading->error, "--%s could be --%s", name,
                       pg_join(pool, fitting, " or --"));
    if (value && found->takes == PG_TAKES_NOTHING)
        return pg_fail(pool, reading->error, "--%s takes no value", found->name);
    return note_memory(reading, found->name) && apply(reading, found, value);
}

static bool read_letters(struct reading *reading, const char *letters)
{
    for (; *letters; letters++) {
        const struct pg_sbatch_option *option = pg_sbatch_options;
        while (option->name && option->letter != *letters)
            option++;
        if (!option->name)
            return pg_fail(reading->pool, reading->error, "sbatch has no option -%c", *letters);
        if (option->takes != PG_TAKES_NOTHING)
            return apply(reading, option, letters[1] ? letters + 1 : NULL);
        apply(reading, option, NULL);
    }
    return true;
}

/* Leaves `next` at the first word that is no option, or after the one that is wrong. */
static bool read_options(struct reading *reading, pg_strings words)
{
    reading->words = words;
    for (reading->next = 0; reading->next < words.count;) {
        const char *word = words.items[reading->next];
        if ((*word != '-' || !word[1]) && !pg_equal(word, ":"))
            break;
        reading->next++;
        if (pg_equal(word, "--"))
            break;
        if (*word == ':') {
            reading->in_later_component = true;
            reading->memory_option = NULL;
        } else if (!(word[1] == '-' ? read_long(reading, word + 2)
                                    : read_letters(reading, word + 1))) {
            return false;
        }
    }
    return true;
}

static bool read_directives(struct reading *reading, bool ignores_foreign)
{
    struct pg_pool *pool = reading->pool;
    struct pg_error *error = reading->error;
    const char *path = reading->submission->script_path;
    struct pg_directives directives = {0};
    if (!pg_directives_read(pool, reading->submission->job.script, path, &directives, error))
        return false;
    reading->in_script = true;
    if (!read_options(reading, directives.words))
        return pg_fail(pool, error, "%s: %s", directives.places.items[reading->next - 1],
                       error->message);
    reading->in_script = false;
    if (reading->next < directives.words.count)
        return pg_fail(
            pool, error, "%s: sbatch rejects the stray word \"%s\"; quote a value that has spaces",
            directives.places.items[reading->next], directives.words.items[reading->next]);
    if (directives.has_foreign && !ignores_foreign)
        doubt(reading, &foreign_directives,
              pg_format(pool, "%s has #PBS or #BSUB lines, which sbatch reads and explain does not",
                        path));
    return true;
}

static bool read_variables(struct reading *reading)
{
    for (const struct pg_sbatch_option *option = pg_sbatch_options; option->name; option++) {
        const char *value = option->variable ? getenv(option->variable) : NULL;
        if (value && !apply(reading, option, value))
            return pg_fail(reading->pool, reading->error, "%s: %s", option->variable,
                           reading->error->message);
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

/* Such a script is explained all the same, since it may be an entrypoint or a draft. */
static void judge_form(struct reading *reading)
{
    struct pg_submission *submission = reading->submission;
    const char *script = submission->job.script;
    const char *fault = NULL;
    if (pg_skip_bom(script) != script)
        fault = "starts with a byte order mark";
    else if (!pg_after(script, "#!"))
        fault = "does not start with #!";
    else if (strstr(script, "\r\n"))
        fault = "has DOS line ends";
    submission->script_is_rejected = fault;
    if (fault)
        doubt(reading, &rejected_script,
              pg_format(reading->pool, "%s %s, so sbatch does not take it", submission->script_path,
                        fault));
}

static struct pg_job callers_job(struct pg_pool *pool)
{
    struct pg_job job = pg_job_unset();
    char *here = getcwd(NULL, 0);
    job.work_dir = here ? pg_copy(pool, here) : "/";
    free(here);
    struct utsname host;
    uname(&host);
    job.alloc_node = pg_copy_bytes(pool, host.nodename, strcspn(host.nodename, "."));
    job.user_id = getuid();
    job.group_id = getgid();
    return job;
}

bool pg_sbatch_submission(struct pg_pool *pool, pg_strings words, struct pg_submission *submission,
                          struct pg_error *error)
{
    /* The command line overrides the directives, but must be read first to find the script. */
    struct pg_submission first_pass = {.job = callers_job(pool)};
    struct reading first = {pool, &first_pass, .error = error};
    if (!read_options(&first, words))
        return false;
    const char *path = first.next < words.count ? words.items[first.next] : NULL;
    if (!path == !first_pass.job.script)
        return pg_fail(pool, error, "give either a script or --wrap");

    *submission = (struct pg_submission){callers_job(pool), .script_path = path};
    struct pg_job *job = &submission->job;
    struct reading reading = {pool, submission, .error = error};
    if (path) {
        job->script = read_script(pool, path, error);
        if (!job->script || !read_directives(&reading, pg_pairs_get(first.given, "ignore-pbs") ||
                                                           getenv("SBATCH_IGNORE_PBS")))
            return false;
        judge_form(&reading);
    }
    if (!read_variables(&reading) || !read_options(&reading, words))
        return false;
    for (size_t i = reading.next; i < words.count; i++)
        PG_PUSH(pool, &job->argv, words.items[i]);
    if (!job->name && path)
        job->name = pg_equal(path, "-") ? "sbatch" : pg_path_name(path);
    if (!job->name)
        job->name = "wrap";
    pg_sbatch_add_implied(pool, job, reading.given);
    export_environment(pool, job);
    return true;
}
