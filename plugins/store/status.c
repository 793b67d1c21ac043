/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/status.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/members.h"
#include "base/pairs_codec.h"
#include "base/path.h"
#include "os/file.h"

#define FORMAT "pilotguard-status 1"
#define MOST_BYTES (8 * PG_MIB)
#define REQUEST "request."

#define M(key, member) PG_MEMBER(struct pg_health, key, member)
/* NOLINTBEGIN(bugprone-macro-parentheses): they name members */
#define LUA(name)                                                                                  \
    M(#name "_broken", name.broken), M(#name "_skipped", name.skipped),                            \
        M(#name "_hash", name.hash), M(#name "_loaded_at", name.loaded_at),                        \
        M(#name "_recent_failures", name.recent_failures), M(#name "_failed_at", name.failed_at)
/* NOLINTEND(bugprone-macro-parentheses) */
static const struct pg_member members[] = {M("config_broken", config_broken),
                                           LUA(policy),
                                           LUA(script),
                                           M("script_in_daemon", script_in_daemon),
                                           M("script_is_slurms", script_is_slurms),
                                           M("script_unlisted", script_unlisted),
                                           {0}};

bool pg_health_equal(const struct pg_health *one, const struct pg_health *other)
{
    for (const struct pg_member *member = members; member->key; member++)
        if (memcmp((const char *)one + member->offset, (const char *)other + member->offset,
                   member->size) != 0)
            return false;
    return true;
}

bool pg_status_save(struct pg_pool *pool, const char *data_dir, const struct pg_status *status,
                    struct pg_error *error)
{
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, "format", FORMAT);
    pg_pairs_add_number(pool, &message, "saved_at", status->saved_at);
    pg_members_encode(pool, &message, members, &status->health);
    PG_EACH (counter, status->counters->list)
        pg_pairs_add(pool, &message, "counter",
                     pg_format(pool, "%" PRIu64 " %s", counter->value, counter->key));

    struct pg_text bytes = {.pool = pool};
    pg_backoff_encode(pool, &message, &status->table);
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

    status->saved_at = (time_t)pg_pairs_get_number(message, "saved_at", 0);
    status->health = (struct pg_health){0};
    pg_members_decode(message, members, &status->health);
    status->table = pg_backoff_decode(pool, message);
    PG_EACH (pair, message)
        if (pg_equal(pair->key, "counter") && pair->value)
            load_counter(pool, status->counters, pair->value);
    return true;
}

bool pg_status_has_unlisted_script(struct pg_pool *pool, const char *data_dir)
{
    struct pg_counters counters = {0};
    struct pg_status status = {.counters = &counters};
    struct pg_error ignored;
    bool is_loaded = pg_status_load(pool, data_dir, &status, &ignored);
    pg_pool_clear(&counters.pool);
    return is_loaded && status.health.script_unlisted;
}

/* Whoever may write to DataDir may make one. It holds no secret, and SlurmUser must read it. */
bool pg_status_ask(struct pg_pool *pool, const char *data_dir,
                   const struct pg_status_request *request, struct pg_error *error)
{
    struct timespec now;
    pg_pairs pairs = {0};
    struct pg_text bytes = {.pool = pool};
    pg_pairs_add_number(pool, &pairs, "clear", (long long)request->clear);
    pg_pairs_add_number(pool, &pairs, "action", request->action);
    pg_members_encode(pool, &pairs, pg_pause_members, &request->pause);
    pg_pairs_encode(&bytes, pairs);
    timespec_get(&now, TIME_UTC);
    const char *path = pg_format(pool, "%s/" REQUEST "%012lld-%09ld-%d", data_dir,
                                 (long long)now.tv_sec, now.tv_nsec, (int)getpid());
    return pg_file_replace(pool, path, bytes.bytes, bytes.length, 0644, error);
}

pg_status_requests pg_status_read_requests(struct pg_pool *pool, const char *data_dir)
{
    pg_status_requests requests = {0};
    pg_strings names = pg_file_list_folder(pool, data_dir, REQUEST);
    PG_SORT(names, pg_strings_order);
    PG_EACH (name, names) {
        struct pg_status_request request = {.name = pg_concat(pool, REQUEST, *name)};
        struct pg_file file;
        struct pg_error error;
        pg_pairs pairs;
        /* A name with another dot is a draft of pg_file_replace. */
        if (strchr(*name, '.') ||
            !pg_file_read(pool, pg_path_join(pool, data_dir, request.name), PG_MIB, &file,
                          &error) ||
            !pg_pairs_decode(pool, file.bytes, file.length, &pairs))
            continue;
        request.clear = (uint64_t)pg_pairs_get_number(pairs, "clear", 0);
        request.action = pg_pairs_get_number(pairs, "action", PG_KEEP_PAUSES) & 3;
        pg_members_decode(pairs, pg_pause_members, &request.pause);
        PG_PUSH(pool, &requests, request);
    }
    return requests;
}

void pg_status_remove_request(struct pg_pool *pool, const char *data_dir,
                              const struct pg_status_request *request)
{
    unlink(pg_path_join(pool, data_dir, request->name));
}
