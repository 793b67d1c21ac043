/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/slurm_conf.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "os/file.h"
#include "slurm/compat.h"

#define MOST_BYTES (64 * PG_MIB) /* of all the files together */
#define MOST_DEPTH 16
#define CACHE_LINK "/run/slurm/conf" /* where configless slurmd and sackd have their copy */
#define BLANKS " \t\r"

struct reading {
    struct pg_pool *pool;
    pg_slurm_conf *conf;
    struct pg_error *error;
    const char *main_path;
    size_t bytes;
    int depth;
};

/* Takes one line from *rest, with its continuations and without its comment or escapes. */
static const char *take_line(struct pg_pool *pool, const char **rest)
{
    struct pg_text line = {.pool = pool};
    const char *at = *rest;
    while (*at && *at != '\n') {
        const char *next = *at == '\\' ? at + 1 + strspn(at + 1, BLANKS) : at;
        if (*at == '#') {
            at += strcspn(at, "\n");
        } else if (*at == '\\' && at[1] != '#' && strchr("\n#", *next)) {
            at = next + strcspn(next, "\n");
            at += *at == '\n';
        } else {
            at += *at == '\\';
            pg_text_add_char(&line, *at++);
        }
    }
    *rest = at + (*at == '\n');
    return pg_trim(pool, pg_text_string(&line));
}

static const char *take_value(struct pg_pool *pool, const char **rest)
{
    const char *at = *rest + strspn(*rest, BLANKS);
    bool quoted = *at == '"';
    at += quoted;
    size_t length = strcspn(at, quoted ? "\"" : BLANKS);
    *rest = at + length + (at[length] == '"');
    return pg_copy_bytes(pool, at, length);
}

static pg_pairs split_words(struct pg_pool *pool, const char *at)
{
    pg_pairs words = {0};
    while (*(at += strspn(at, BLANKS))) {
        size_t length = strcspn(at, "=" BLANKS);
        const char *key = pg_lower_case(pool, pg_copy_bytes(pool, at, length));
        at += length + strspn(at + length, BLANKS);
        if (*at == '=') {
            at++;
            pg_pairs_add(pool, &words, key, take_value(pool, &at));
        }
    }
    return words;
}

/* What follows the word Include; NULL for any other line. */
static const char *after_include(struct pg_pool *pool, const char *line)
{
    size_t first = strcspn(line, BLANKS);
    bool is_include = first == strlen("include") && strncasecmp(line, "include", first) == 0;
    return is_include ? pg_trim(pool, line + first) : NULL;
}

/* Why Slurm refuses to include `name`, or NULL. */
static const char *include_fault(const char *name, bool is_indented, const char *cluster)
{
    if (is_indented)
        return "Include must start its line";
    if (!*name || strpbrk(name, BLANKS))
        return "Include takes one file, with no space in its name";
    if (strchr(name, '*'))
        return "Slurm expands no patterns, so give each file its own Include";
    return !cluster && strstr(name, "%c") ? "%c comes before ClusterName is set" : NULL;
}

static const char *with_cluster_name(struct pg_pool *pool, const char *name, const char *cluster)
{
    struct pg_text text = {.pool = pool};
    for (const char *mark; (mark = strstr(name, "%c")); name = mark + 2) {
        pg_text_add_bytes(&text, name, (size_t)(mark - name));
        pg_text_add(&text, pg_lower_case(pool, cluster));
    }
    pg_text_add(&text, name);
    return pg_text_string(&text);
}

static bool read_file(struct reading *reading, const char *path);

/* NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it. */
static bool include(struct reading *reading, const char *from, const char *name, bool is_indented)
{
    struct pg_pool *pool = reading->pool;
    const char *cluster = pg_slurm_conf_get(*reading->conf, "clustername");
    const char *fault = include_fault(name, is_indented, cluster);
    if (fault)
        return pg_fail(pool, reading->error, "%s cannot include \"%s\": %s", from,
                       pg_printable(pool, name), fault);

    /* From 23.02 on, a name starts from the folder of slurm.conf however deep the Include is. */
    const char *folder = pg_path_folder(pool, PG_SLURM_YYMM >= 2302 ? reading->main_path : from);
    const char *path = pg_path_join(pool, folder, with_cluster_name(pool, name, cluster));
    struct stat status;
    if (stat(path, &status) == 0 && (!status.st_size || S_ISDIR(status.st_mode)))
        return true; /* Slurm finds no line in a folder, or in /dev/null */
    return read_file(reading, path);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_file(struct reading *reading, const char *path)
{
    struct pg_pool *pool = reading->pool;
    struct pg_file file;
    if (++reading->depth > MOST_DEPTH)
        return pg_fail(pool, reading->error, "%s is part of an Include loop", path);
    if (!pg_file_read(pool, path, MOST_BYTES - reading->bytes, &file, reading->error))
        return false;
    reading->bytes += file.length;

    for (const char *rest = pg_skip_bom(file.bytes); *rest;) {
        bool is_indented = strchr(BLANKS, *rest);
        const char *line = take_line(pool, &rest);
        const char *name = after_include(pool, line);
        if (name && !include(reading, path, name, is_indented))
            return false;
        pg_pairs words = split_words(pool, name ? "" : line);
        if (words.count)
            PG_PUSH(pool, reading->conf, words);
    }
    reading->depth--;
    return true;
}

bool pg_slurm_conf_read(struct pg_pool *pool, const char *path, pg_slurm_conf *conf,
                        struct pg_error *error)
{
    *conf = (pg_slurm_conf){0};
    return read_file(
        &(struct reading){.pool = pool, .conf = conf, .error = error, .main_path = path}, path);
}

const char *pg_slurm_conf_get(pg_slurm_conf conf, const char *key)
{
    const char *value = NULL;
    PG_EACH (line, conf) {
        const char *first = line->items[0].key;
        if (pg_equal(first, "nodename") || pg_equal(first, "partitionname"))
            continue;
        PG_EACH (word, *line)
            if (pg_equal(word->key, key))
                value = word->value;
    }
    return value;
}

pg_pairs pg_slurm_conf_partitions(struct pg_pool *pool, pg_slurm_conf conf)
{
    pg_pairs partitions = {0};
    const char *usual = "UP";
    PG_EACH (line, conf) {
        const char *name = pg_pairs_get(*line, "partitionname");
        const char *state = pg_pairs_get(*line, "state");
        if (name && strcasecmp(name, "DEFAULT") != 0)
            pg_pairs_add(pool, &partitions, name, state ? state : usual);
        else if (name && state)
            usual = state;
    }
    return partitions;
}

static void add_includes(struct pg_pool *pool, const char *path, pg_includes *includes)
{
    struct pg_file file;
    if (!pg_file_read(pool, path, MOST_BYTES, &file, &(struct pg_error){0}))
        return;
    for (const char *rest = file.bytes; *rest;) {
        bool is_indented = strchr(BLANKS, *rest); /* Slurm passes over such a line */
        const char *words = after_include(pool, take_line(pool, &rest));
        if (!is_indented && !pg_empty(words))
            PG_PUSH(pool, includes,
                    (struct pg_include){pg_copy_bytes(pool, words, strcspn(words, BLANKS)), path});
    }
}

pg_includes pg_slurm_conf_lua_includes(struct pg_pool *pool, const char *folder)
{
    pg_includes includes = {0};
    pg_strings read = {0};
    add_includes(pool, pg_path_join(pool, folder, "scrun.lua"), &includes);
    add_includes(pool, pg_path_join(pool, folder, "cli_filter.lua"), &includes);
    for (size_t i = 0; i < includes.count; i++) {
        const char *name = includes.items[i].name;
        if (!pg_strings_have(read, name)) {
            PG_PUSH(pool, &read, name);
            add_includes(pool, pg_path_join(pool, folder, name), &includes);
        }
    }
    return includes;
}

bool pg_slurm_conf_is_cached(struct pg_pool *pool, const char *path)
{
    const char *folder = pg_path_folder(pool, path);
    return pg_equal(folder, CACHE_LINK) || pg_equal(pg_path_name(folder), "conf-cache");
}

const char *pg_slurm_conf_path(void)
{
    static const char *const usual[] = {
        PG_SLURM_CONF_DIR "/slurm.conf",
        "/etc/slurm/slurm.conf",
        CACHE_LINK "/slurm.conf",
    };
    const char *chosen = getenv("SLURM_CONF");
    if (!pg_empty(chosen))
        return chosen;
    for (size_t i = 0; i < PG_COUNT(usual); i++)
        if (access(usual[i], F_OK) == 0)
            return usual[i];
    return usual[0];
}
