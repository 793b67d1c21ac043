/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pyxis's --container-mounts, from an srun line, #SBATCH lines or the job's own options. */
#include <string.h>

#include "checks/scan/shell.h"

#define DOUBT "Whether the container starts without it is up to enroot."

/* The value if the word is this option; `next` is the word after it, or NULL. */
static const char *option_value(const char *word, const char *next, const char *option)
{
    const char *rest = pg_after(word, option);
    return pg_equal(rest, "") ? next : pg_after(rest, "=");
}

static bool names_container(const char *word)
{
    return pg_after(word, "--container-image") || pg_after(word, "--container-name");
}

static void add_mounts(struct pg_shell *shell, const char *text, const char *place)
{
    pg_mounts mounts = {0};
    if (text && pg_shell_spend(shell, 64 * strlen(text)))
        pg_parse_pyxis_option(shell->pool, text, &mounts);
    PG_EACH (mount, mounts) {
        mount->place = place;
        pg_shell_add_bind(shell, mount, DOUBT, false);
    }
}

static bool has_container(const struct pg_shell *shell, struct pg_words words)
{
    for (size_t i = words.first; i < words.end; i++)
        if (names_container(pg_shell_word(shell, i)))
            return true;
    return shell->has_pyxis_image || pg_shell_get(shell, "PYXIS_CONTAINER_IMAGE") ||
           pg_shell_get(shell, "PYXIS_CONTAINER_NAME");
}

/* False if the words have no such option. */
static bool read_options(struct pg_shell *shell, struct pg_words words)
{
    bool found = false;
    for (size_t i = words.first; i < words.end; i++) {
        const char *next = i + 1 < words.end ? pg_shell_word(shell, i + 1) : NULL;
        const char *value = option_value(pg_shell_word(shell, i), next, "--container-mounts");
        add_mounts(shell, value, shell->words[i].place);
        found |= value != NULL;
    }
    return found;
}

void pg_scan_pyxis_step(struct pg_shell *shell, const struct pg_call *call, struct pg_words options)
{
    if (!has_container(shell, options) || read_options(shell, options))
        return;
    add_mounts(shell, pg_call_variable(shell, call, "PYXIS_CONTAINER_MOUNTS"),
               shell->command_place);
}

/* sbatch removes quotes and expands nothing. */
static void push_directive(struct pg_shell *shell, const char *at)
{
    for (at += strspn(at, " \t"); *at && *at != '\n' && *at != '#'; at += strspn(at, " \t")) {
        const char *place = at;
        size_t offset = shell->bytes.length;
        for (char quote = '\0'; *at && *at != '\n' && (quote || (*at != ' ' && *at != '\t')); at++)
            if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ^ *at);
            else
                pg_text_add_char(&shell->bytes, *at);
        pg_shell_push_word(shell, offset, place);
    }
}

/* Directives end at the first command. */
static struct pg_words push_directives(struct pg_shell *shell)
{
    for (const char *line = shell->script;
         *line == '#' || *line == '\n' || *line == ' ' || *line == '\t';) {
        if (pg_after(line, "#SBATCH") && (line[7] == ' ' || line[7] == '\t'))
            push_directive(shell, line + strlen("#SBATCH"));
        line = *line == '#' ? strchrnul(line, '\n') : line + 1;
    }
    return (struct pg_words){0, shell->word_count};
}

/* sbatch hands a plugin's options on in the environment, under two names. */
static const char *job_option(struct pg_pool *pool, const struct pg_job *job, const char *option)
{
    const char *name = pg_format(pool, "_SLURM_SPANK_OPTION_pyxis_container_%s", option);
    const char *value = pg_env_get(job->spank_job_env, name);
    if (!value)
        value = pg_env_get(job->environment, name);
    return value ? value : pg_env_get(job->environment, pg_format(pool, "SLURM_SPANK_%s", name));
}

void pg_scan_pyxis_job(struct pg_shell *shell, const struct pg_job *job)
{
    struct pg_words directives = push_directives(shell);
    shell->has_pyxis_image =
        job_option(shell->pool, job, "image") || job_option(shell->pool, job, "name");
    shell->has_pyxis_image = has_container(shell, directives);
    if (shell->has_pyxis_image && !read_options(shell, directives))
        add_mounts(shell, job_option(shell->pool, job, "mounts"), NULL);
    if (shell->has_pyxis_image || pg_env_get(job->environment, "SLURM_CONTAINER"))
        pg_shell_doubt(shell, "already runs in a container, which has other paths");
    shell->word_count = shell->bytes.length = 0;
    shell->lost_words = false;
}
