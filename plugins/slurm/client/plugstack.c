/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/plugstack.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "os/file.h"

#define DEEPEST_INCLUDE 16
#define BLANKS " \t" /* to Slurm, a carriage return is part of a word */

struct reading {
    struct pg_pool *pool;
    pg_plugstack *lines;
    struct pg_error *error;
    int depth;
};

static pg_strings split_words(struct pg_pool *pool, char *line)
{
    pg_strings words = {0};
    line[strcspn(line, "#")] = '\0';
    for (const char *word; (word = strsep(&line, BLANKS));)
        if (*word)
            PG_PUSH(pool, &words, word);
    return words;
}

static bool read_file(struct reading *reading, const char *path);

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_INCLUDE bounds it. */
static bool include(struct reading *reading, const char *from, const char *pattern)
{
    struct pg_pool *pool = reading->pool;
    if (++reading->depth > DEEPEST_INCLUDE)
        return pg_fail(pool, reading->error, "%s is part of an include loop", from);
    glob_t found = {0};
    glob(pg_path_join(pool, pg_path_folder(pool, from), pattern), 0, NULL, &found);
    bool read = true;
    for (size_t i = 0; read && i < found.gl_pathc; i++)
        read = read_file(reading, found.gl_pathv[i]);
    globfree(&found);
    reading->depth--;
    return read;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_file(struct reading *reading, const char *path)
{
    struct pg_pool *pool = reading->pool;
    struct pg_file file;
    if (!pg_file_read(pool, path, PG_MIB, &file, reading->error))
        return reading->error->number == ENOENT || pg_equal(path, "/dev/null");

    for (unsigned number = 1; file.bytes; number++) {
        pg_strings words = split_words(pool, strsep(&file.bytes, "\n"));
        if (words.count < 2)
            continue;
        if (!pg_equal(words.items[0], "include"))
            PG_PUSH(pool, reading->lines,
                    (struct pg_plugstack_line){pg_format(pool, "%s:%u", path, number),
                                               words.items[0],
                                               words.items[1],
                                               {words.items + 2, words.count - 2, 0}});
        else if (!include(reading, path, words.items[1]))
            return false;
    }
    return true;
}

bool pg_plugstack_read(struct pg_pool *pool, const char *path, pg_plugstack *lines,
                       struct pg_error *error)
{
    return read_file(&(struct reading){pool, lines, error, 0}, path);
}
