/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/scan/mounts.h"

#include <string.h>

#include "base/text.h"
#include "checks/scan/expanded.h"
#include "checks/scan/result.h"

const char *pg_clean_path(struct pg_pool *pool, const char *path)
{
    if (*path != '/' || pg_has_hole(path))
        return path;
    char *clean = pg_alloc(pool, strlen(path) + 1, 1);
    size_t length = 0;
    while (*path) {
        const char *name = path + 1;
        path = strchrnul(name, '/');
        size_t size = (size_t)(path - name);
        if (size == 2 && pg_after(name, "..")) {
            while (length && clean[--length] != '/')
                continue;
        } else if (size > 1 || (size && *name != '.')) {
            memcpy(clean + length, name - 1, size + 1);
            length += size + 1;
        }
    }
    clean[length] = '\0';
    return length ? clean : "/";
}

static bool has_room(const pg_mounts *mounts)
{
    return mounts->count <= PG_SCAN_MOST;
}

/*
 * Apptainer cuts --bind into pieces at every comma, colon and caret, and lets a piece keep one
 * colon after it. Which separator stood between two pieces is lost.
 */
struct pieces {
    struct pg_pool *pool;
    const char *rest;
    const char *next; /* NULL at the end */
};

static const char *take_piece(struct pieces *pieces)
{
    const char *taken = pieces->next;
    const char *start = pieces->rest + strspn(pieces->rest, ",:^");
    size_t length = strcspn(start, ",:^");
    length += start[length] == ':';
    pieces->rest = start + length;
    pieces->next =
        length ? pg_trim(pieces->pool, pg_copy_bytes(pieces->pool, start, length)) : NULL;
    return taken ? taken : "";
}

static bool is_bind_option(const char *piece)
{
    return pg_equal(piece, "ro") || pg_equal(piece, "rw") || pg_after(piece, "image-src=") ||
           pg_after(piece, "id=");
}

static const char *less_last(struct pg_pool *pool, const char *piece)
{
    return pg_copy_bytes(pool, piece, strlen(piece) - 1);
}

/* One escaped comma or colon joins two pieces. Returns whether a destination follows. */
static bool read_source(struct pieces *pieces, struct pg_mount *mount)
{
    struct pg_pool *pool = pieces->pool;
    const char *source = take_piece(pieces);
    bool comma = pg_ends_with(source, "\\");
    bool escaped = comma || pg_ends_with(source, "\\:");
    if (escaped)
        source = pg_format(pool, "%.*s%c%s", (int)strlen(source) - (comma ? 1 : 2), source,
                           comma ? ',' : ':', take_piece(pieces));
    bool has_destination = pg_ends_with(source, ":");
    mount->source = has_destination ? less_last(pool, source) : source;
    mount->uncertain =
        !*mount->source || strchr(source, '\\') || (escaped && !comma && !has_destination);
    if (escaped && !has_destination)
        take_piece(pieces); /* which Apptainer loses */
    return has_destination;
}

static void read_destination(struct pieces *pieces, struct pg_mount *mount)
{
    const char *destination = take_piece(pieces);
    mount->uncertain |= strchr(destination, '\\') != NULL;
    if (!pg_ends_with(destination, ":")) {
        /* With no colon before them, options become part of the destination. */
        struct pg_text text = {.pool = pieces->pool};
        pg_text_add(&text, destination);
        while (is_bind_option(pieces->next))
            pg_text_format(&text, ",%s", take_piece(pieces));
        mount->destination = pg_text_string(&text);
        return;
    }
    mount->destination = less_last(pieces->pool, destination);
    const char *option = take_piece(pieces);
    if (!is_bind_option(option) || pg_ends_with(option, ":")) {
        mount->fault = pg_has_hole(option) ? NULL : "its options are not ro, rw, image-src= or id=";
        mount->uncertain = true;
        if (pg_ends_with(option, ":"))
            take_piece(pieces);
    }
    while (is_bind_option(pieces->next))
        take_piece(pieces);
}

void pg_parse_bind_option(struct pg_pool *pool, const char *text, pg_mounts *mounts)
{
    struct pieces pieces = {.pool = pool, .rest = text};
    for (take_piece(&pieces); pieces.next && has_room(mounts);) {
        struct pg_mount mount = {0};
        if (read_source(&pieces, &mount))
            read_destination(&pieces, &mount);
        else
            mount.destination = mount.source;
        PG_PUSH(pool, mounts, mount);
    }
}

/* Reads one field of a CSV record, and stops at what ends it. NULL if its quotes are wrong. */
static const char *read_field(struct pg_pool *pool, const char **at)
{
    const char *start = *at;
    if (*start != '"') {
        *at += strcspn(start, ",\n\"");
        return **at == '"' ? NULL : pg_copy_bytes(pool, start, (size_t)(*at - start));
    }
    struct pg_text field = {.pool = pool};
    for (++*at; **at && (**at != '"' || *++*at == '"'); ++*at)
        pg_text_add_char(&field, **at);
    bool closed = *at > start + 1 && (*at)[-1] == '"' && strchr(",\n", **at);
    return closed ? pg_text_string(&field) : NULL;
}

static void apply_field(const char *field, struct pg_mount *mount)
{
    size_t length = strcspn(field, "=");
    const char *value = field + length + (field[length] == '=');
    if (pg_is_one_of(field, length, "source src"))
        mount->source = value;
    else if (pg_is_one_of(field, length, "destination dst target"))
        mount->destination = value;
    else if (pg_is_one_of(field, length, "type") && !pg_equal(value, "bind"))
        mount->fault = "its type is not bind";
    else if (!pg_is_one_of(field, length, "type ro readonly image-src id nonested"))
        mount->fault = "it has a key that --mount does not know";
}

/* Returns false if the text is no CSV from here on. */
static bool read_record(struct pg_pool *pool, const char **at, struct pg_mount *mount)
{
    for (;; ++*at) {
        const char *field = read_field(pool, at);
        if (!field) {
            mount->fault = "its quotes do not enclose a whole field";
            return false;
        }
        apply_field(field, mount);
        if (**at != ',')
            return true;
    }
}

void pg_parse_mount_option(struct pg_pool *pool, const char *text, pg_mounts *mounts)
{
    bool readable = true;
    for (text += strspn(text, "\n"); *text && readable && has_room(mounts);
         text += strspn(text, "\n")) {
        const char *start = text;
        struct pg_mount mount = {.source = "", .destination = ""};
        readable = read_record(pool, &text, &mount);
        if (!mount.fault && (!*mount.source || !*mount.destination))
            mount.fault = "it lacks a source or a destination";
        mount.uncertain = mount.fault != NULL;
        if (mount.fault && memchr(start, *PG_HOLE, (size_t)(text - start))) {
            mount.fault = NULL;
            mount.source = *mount.source ? mount.source : PG_HOLE "...";
            mount.destination = *mount.destination ? mount.destination : PG_HOLE "...";
        }
        PG_PUSH(pool, mounts, mount);
    }
}

void pg_parse_pyxis_option(struct pg_pool *pool, const char *text, pg_mounts *mounts)
{
    while (*text && has_room(mounts)) {
        const char *end = strchrnul(text, ',');
        pg_strings parts = pg_split(pool, pg_copy_bytes(pool, text, (size_t)(end - text)), ':');
        text = end + strspn(end, ",");
        /* tmpfs and umount need nothing of the host. */
        if (parts.count && strchr("/." PG_HOLE, *parts.items[0]))
            PG_PUSH(pool, mounts,
                    (struct pg_mount){.source = parts.items[0],
                                      .destination = parts.items[parts.count > 1]});
    }
}

bool pg_runtime_variable_is_bind(const char *variable)
{
    const char *key =
        pg_after(variable, pg_after(variable, "APPTAINER_") ? "APPTAINER_" : "SINGULARITY_");
    return key && pg_is_one_of(key, strcspn(key, "="), "BIND BINDPATH MOUNT");
}
