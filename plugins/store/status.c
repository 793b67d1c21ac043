/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/members.h"
#include "base/pairs_codec.h"
#include "base/path.h"
#include "os/file.h"

#define FORMAT "pilotguard-status 1"
#define MOST_BYTES (8 * PG_MIB)
#define REQUEST "backoff-clear."

#define HEALTH(member) PG_MEMBER(struct pg_status, #member, health.member)
static const struct pg_member members[] = {PG_MEMBER(struct pg_status, "saved_at", saved_at),
                                           HEALTH(config_broken),
                                           HEALTH(policy_broken),
                                           HEALTH(policy_skipped),
                                           HEALTH(policy_hash),
                                           HEALTH(policy_loaded_at),
                                           {0}};

bool pg_status_save(struct pg_pool *pool, const char *data_dir, const struct pg_status *status,
                    struct pg_error *error)
{
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, "format", FORMAT);
    pg_members_encode(pool, &message, members, status);
    PG_EACH (counter, status->counters->list)
        pg_pairs_add(pool, &message, "counter",
                     pg_format(pool, "%" PRIu64 " %s", counter->value, counter->key));

    struct pg_text bytes = {.pool = pool};
    PG_EACH (source, status->sources) {
        pg_pairs_nest(pool, &message, "source.", pg_backoff_encode(pool, source));
        pg_pairs_add(pool, &message, "source", NULL);
    }
    pg_pairs_encode(&bytes, message);
    return pg_file_replace(pool, pg_path_join(pool, data_dir, PG_STATUS_FILE), bytes.bytes,
                           bytes.length, 0640, error);
}

static void load_counter(struct pg_pool *pool, struct pg_counters *counters, const char *text)
{
    size_t digits = strcspn(text, " ");
    uint64_t value;
    if (text[digits] && pg_parse_number(pg_copy_bytes(pool, text, digits), INT64_MAX, &value))
        pg_counters_add(counters, text + digits + 1, value);
}

/* The members of a source come first, and a bare "source" ends it. */
static void load_lists(struct pg_pool *pool, pg_pairs message, struct pg_status *status)
{
    pg_pairs source = {0};
    PG_EACH (pair, message) {
        const char *member = pg_after(pair->key, "source.");
        if (member) {
            pg_pairs_add(pool, &source, member, pair->value);
        } else if (pg_equal(pair->key, "source") && status->sources.count < PG_BACKOFF_SOURCES) {
            PG_PUSH(pool, &status->sources, pg_backoff_decode(pool, source));
            source.count = 0;
        } else if (pg_equal(pair->key, "counter") && pair->value) {
            load_counter(pool, status->counters, pair->value);
        }
    }
}

bool pg_status_load(struct pg_pool *pool, const char *data_dir, struct pg_status *status,
                    struct pg_error *error)
{
    const char *path = pg_path_join(pool, data_dir, PG_STATUS_FILE);
    struct pg_file file;
    pg_pairs message = {0};
    if (!pg_file_read(pool, path, MOST_BYTES, &file, error))
        return false;
    if (!pg_pairs_decode(pool, file.bytes, file.length, &message) ||
        !pg_equal(pg_pairs_get(message, "format"), FORMAT))
        return pg_fail(pool, error, "%s is damaged, or from a later pilotguard", path);

    status->saved_at = 0;
    status->health = (struct pg_health){0};
    pg_members_decode(message, members, status);
    load_lists(pool, message, status);
    return true;
}

static const char *request_path(struct pg_pool *pool, const char *data_dir, uint64_t id)
{
    return pg_format(pool, "%s/" REQUEST "%" PRIu64, data_dir, id);
}

/* A request is an empty file, so whoever may write to DataDir may make one. */
bool pg_status_ask_to_clear(struct pg_pool *pool, const char *data_dir, uint64_t id,
                            struct pg_error *error)
{
    int fd = open(request_path(pool, data_dir, id), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EEXIST || pg_fail_errno(pool, error, "cannot write to %s", data_dir);
    close(fd);
    return true;
}

pg_requests pg_status_requests(struct pg_pool *pool, const char *data_dir)
{
    pg_requests ids = {0};
    pg_strings names = pg_file_list_folder(pool, data_dir, REQUEST);
    PG_EACH (name, names) {
        uint64_t id;
        if (**name != '0' && pg_parse_number(*name, INT64_MAX, &id))
            PG_PUSH(pool, &ids, id);
    }
    return ids;
}

void pg_status_remove_request(struct pg_pool *pool, const char *data_dir, uint64_t id)
{
    unlink(request_path(pool, data_dir, id));
}
