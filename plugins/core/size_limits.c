/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/size_limits.h"

#include <string.h>

#include "base/text.h"

/* The fields of a tag whose length a job decides. */
struct measure {
    size_t total_bytes;
    size_t largest_bytes; /* 0 if there is no such field */
    struct pg_pair largest;
};

static void measure_field(struct measure *measure, const char *key, const char *value)
{
    size_t bytes = pg_tag_field_size(key, value);
    measure->total_bytes += bytes;
    if (bytes > measure->largest_bytes) {
        measure->largest_bytes = bytes;
        measure->largest = (struct pg_pair){key, value};
    }
}

static struct measure measure_tag(const struct pg_tag *tag, const char *comment)
{
    struct measure measure = {.total_bytes = comment ? strlen(comment) : 0};
    PG_EACH (capture, tag->captures)
        measure_field(&measure, capture->key, capture->value);
    measure_field(&measure, "name", tag->name);
    PG_EACH (path, tag->tokens)
        measure_field(&measure, "token", *path);
    PG_EACH (path, tag->binds)
        measure_field(&measure, "bind", *path);
    PG_EACH (address, tag->addresses)
        measure_field(&measure, PG_TAG_ADDRESS, *address);
    PG_EACH (setting, tag->carried)
        measure.total_bytes +=
            pg_tag_field_size(setting->key, setting->value) + strlen(PG_TAG_CARRIED);
    return measure;
}

static const char *largest_part(struct pg_pool *pool, struct measure measure, const char *comment)
{
    const char *key = measure.largest.key;
    if (comment && strlen(comment) > measure.largest_bytes)
        return "the text beside the tag";
    if (pg_equal(key, PG_TAG_ADDRESS))
        return "an address";
    bool is_path = pg_equal(key, "token") || pg_equal(key, "bind");
    return pg_format(pool, is_path ? "a %s path" : "{%s}", key);
}

bool pg_size_check_tag(struct pg_pool *pool, const struct pg_tag *tag, const char *comment,
                       struct pg_error *error)
{
    struct measure measure = measure_tag(tag, comment);
    return measure.total_bytes <= PG_TAG_MAX_BYTES ||
           pg_fail(pool, error,
                   "this job would put %zu bytes into AdminComment, where the limit is %zu KiB; "
                   "the largest part is %s",
                   measure.total_bytes, PG_TAG_MAX_BYTES >> 10,
                   largest_part(pool, measure, comment));
}

static void remove_path(pg_strings *paths, const char *unwanted)
{
    size_t kept = 0;
    PG_EACH (path, *paths)
        if (*path != unwanted)
            paths->items[kept++] = *path;
    paths->count = kept;
}

static void remove_value(struct pg_tag *tag, const char *unwanted)
{
    size_t kept = 0;
    PG_EACH (capture, tag->captures)
        if (capture->value != unwanted)
            tag->captures.items[kept++] = *capture;
    tag->captures.count = kept;
    if (tag->name == unwanted)
        tag->name = NULL;
    remove_path(&tag->tokens, unwanted);
    remove_path(&tag->binds, unwanted);
    remove_path(&tag->addresses, unwanted);
}

void pg_size_fit_tag(struct pg_pool *pool, struct pg_tag *tag, const char *comment,
                     pg_findings *findings)
{
    struct pg_error error;
    if (pg_size_check_tag(pool, tag, comment, &error))
        return;
    pg_add_finding(pool, findings, PG_TAG_TOO_LARGE, "%s", error.message);
    struct measure measure = measure_tag(tag, comment);
    while (measure.total_bytes > PG_TAG_MAX_BYTES && measure.largest_bytes) {
        remove_value(tag, measure.largest.value);
        measure = measure_tag(tag, comment);
    }
}

bool pg_size_count_edit(struct pg_pool *pool, struct pg_pair edit, size_t *total_bytes,
                        struct pg_error *error)
{
    if (pg_equal(edit.key, "script"))
        return true;
    size_t bytes = strlen(edit.key) + (edit.value ? strlen(edit.value) : 0);
    if (bytes > PG_EDIT_MAX_BYTES)
        return pg_fail(pool, error, "job.%.100s is larger than the limit of %zu KiB", edit.key,
                       PG_EDIT_MAX_BYTES >> 10);
    if (*total_bytes + bytes > PG_ALL_EDITS_MAX_BYTES)
        return pg_fail(pool, error, "job.%.100s takes the edits past their limit of %zu KiB in all",
                       edit.key, PG_ALL_EDITS_MAX_BYTES >> 10);
    *total_bytes += bytes;
    return true;
}
