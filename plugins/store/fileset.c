/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/fileset.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/pairs_codec.h"
#include "base/path.h"
#include "os/file.h"
#include "store/data_dir.h"

#define SAVED_VERSION "1"
#define SAVED_MAX_BYTES (64 * PG_MIB)

static struct pg_fileset_entry read_from_disk(struct pg_pool *pool, struct pg_trust trust,
                                              const char *path)
{
    struct pg_fileset_entry source = {.path = pg_copy(pool, path)};
    struct pg_file file;
    if (!pg_file_read(pool, path, PG_CONFIG_MAX_BYTES, &file, &source.error))
        return source;
    if (!trust.anyone &&
        !pg_file_trusted(pool, path, &file.status, trust.slurm_user, &source.error))
        return source;

    if (strlen(file.bytes) == file.length) {
        source.text = file.bytes;
        return source;
    }
    unsigned line = 1;
    for (const char *at = file.bytes; *at; at++)
        line += *at == '\n';
    pg_fail(pool, &source.error, "%s:%u: has a NUL byte; save it as UTF-8 text, not UTF-16", path,
            line);
    return source;
}

static const struct pg_fileset_entry *remembered(const struct pg_fileset *sources, const char *path)
{
    PG_EACH (source, sources->files)
        if (pg_equal(source->path, path))
            return source;
    return NULL;
}

static const char *read_source(struct pg_reader *reader, struct pg_pool *pool, const char *path,
                               struct pg_error *error)
{
    struct pg_fileset *sources = (struct pg_fileset *)reader;
    if (!sources->sealed && !remembered(sources, path))
        PG_PUSH(sources->pool, &sources->files,
                read_from_disk(sources->pool, sources->trust, path));

    const struct pg_fileset_entry *source = remembered(sources, path);
    if (source) {
        *error = source->error;
        return source->text;
    }
    errno = ENOENT;
    pg_fail_errno(pool, error, "cannot read %s", path);
    return NULL;
}

struct pg_fileset *pg_fileset_create(struct pg_pool *pool, struct pg_trust trust)
{
    struct pg_fileset *sources = PG_NEW(pool, struct pg_fileset);
    *sources = (struct pg_fileset){.reader = {read_source}, .pool = pool, .trust = trust};
    return sources;
}

bool pg_fileset_changed(struct pg_pool *scratch, const struct pg_fileset *sources)
{
    PG_EACH (then, sources->files) {
        struct pg_fileset_entry now = read_from_disk(scratch, sources->trust, then->path);
        if (!pg_equal(now.text, then->text) || !pg_equal(now.error.message, then->error.message))
            return true;
    }
    return false;
}

uint64_t pg_fileset_hash(const struct pg_fileset *sources)
{
    uint64_t hash = 0;
    PG_EACH (source, sources->files)
        if (source->text)
            hash = hash * 31 + pg_hash(source->text, strlen(source->text));
    return hash;
}

static const char *saved_path(struct pg_pool *pool, const char *data_dir, const char *origin)
{
    return pg_format(pool, "%s/last-good.%u.%016" PRIx64 ".%s", data_dir, geteuid(),
                     pg_hash(origin, strlen(origin)), pg_path_name(origin));
}

bool pg_fileset_save(struct pg_pool *pool, const struct pg_fileset *sources, const char *data_dir,
                     const char *origin, struct pg_error *error)
{
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, "version", SAVED_VERSION);
    PG_EACH (source, sources->files) {
        if (source->text) {
            pg_pairs_add(pool, &message, "path", source->path);
            pg_pairs_add(pool, &message, "text", source->text);
        }
    }
    struct pg_text encoded = {.pool = pool};
    pg_pairs_encode(&encoded, message);

    const char *path = saved_path(pool, data_dir, origin);
    struct pg_file saved;
    if (pg_file_read(pool, path, SAVED_MAX_BYTES, &saved, error) &&
        saved.length == encoded.length && memcmp(saved.bytes, encoded.bytes, saved.length) == 0)
        return true;
    return pg_data_dir_make(pool, data_dir, sources->trust.slurm_user, error) &&
           pg_file_replace(pool, path, encoded.bytes, encoded.length, 0600, error);
}

struct pg_fileset *pg_fileset_restore(struct pg_pool *pool, const char *data_dir,
                                      const char *origin)
{
    const char *path = saved_path(pool, data_dir, origin);
    struct pg_file saved;
    struct pg_error ignored;
    pg_pairs message;
    if (!pg_file_read(pool, path, SAVED_MAX_BYTES, &saved, &ignored) ||
        !pg_file_trusted(pool, path, &saved.status, 0, &ignored) ||
        !pg_pairs_decode(pool, saved.bytes, saved.length, &message) ||
        !pg_equal(pg_pairs_get(message, "version"), SAVED_VERSION))
        return NULL;

    pg_strings paths = pg_pairs_get_all(pool, message, "path");
    pg_strings texts = pg_pairs_get_all(pool, message, "text");
    struct pg_fileset *sources = pg_fileset_create(pool, (struct pg_trust){0});
    for (size_t i = 0; i < paths.count && i < texts.count; i++)
        PG_PUSH(pool, &sources->files,
                (struct pg_fileset_entry){.path = paths.items[i], .text = texts.items[i]});
    sources->sealed = true;
    return sources;
}
