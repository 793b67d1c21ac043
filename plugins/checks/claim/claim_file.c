/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 *   KEY.HASH.LOCK_COUNT.claim    a claim; "none" stands for no lock_count
 *   .NAME~NONCE~N.gate           the sole right to remove the claim of that name and nonce
 *   .NAME~NONCE~fate.gate        "revoked" or "kept", whichever was said first of that claim
 *   .NONCE.draft                 a file on its way to one of those names
 *
 * These names are a stored format: nodes of two releases must compete for the same file.
 */
#include "checks/claim/claim_file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "core/credential_text.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/random.h"

#define FORMAT 1
#define LONGEST_KEY 64 /* in a name; the hash stands for all of it */
#define MOST_BYTES (PG_MIB / 8)
#define MOST_ROUNDS 100
#define ROUND_PAUSE_MS 10
#define REVOKED "revoked\n"
#define KEPT "kept\n"
#define ABANDONED_AFTER_S (PG_HOUR / PG_SECOND)

const char *pg_claim_file_nonce(struct pg_pool *pool)
{
    return pg_format(pool, "%016" PRIx64, pg_random());
}

/* Returns 0 or an errno. */
static int write_draft(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return errno;
    bool written =
        pg_file_write_all(fd, text, strlen(text)) && fchmod(fd, 0644) == 0 && fsync(fd) == 0;
    int number = written ? 0 : errno;
    close(fd);
    return number;
}

/* When NFS loses a reply, the repeated request finds the link that the first one made. */
static int link_draft(const char *draft, const char *path)
{
    if (link(draft, path) == 0)
        return 0;
    int number = errno;
    struct stat status;
    return stat(draft, &status) == 0 && status.st_nlink == 2 ? 0 : number;
}

enum pg_claim_file_result pg_claim_file_place(struct pg_pool *pool, const char *path,
                                              const char *text, struct pg_error *error)
{
    const char *folder = pg_path_folder(pool, path);
    const char *draft = pg_format(pool, "%s/.%s.draft", folder, pg_claim_file_nonce(pool));
    int number = write_draft(draft, text);
    if (number == 0)
        number = link_draft(draft, path);
    unlink(draft);
    if (number == EEXIST)
        return PG_CLAIM_LOST;
    if (number == 0 && (number = pg_file_sync(folder)) != 0)
        unlink(path);
    if (number == 0)
        return PG_CLAIM_WON;
    errno = number;
    pg_fail_errno(pool, error, "cannot make a file in %s", folder);
    return PG_CLAIM_FAILED;
}

uint64_t pg_claim_hash(struct pg_pool *pool, const struct pg_claim *claim)
{
    struct pg_text identity = {.pool = pool};
    pg_text_add_bytes(&identity, claim->source, strlen(claim->source) + 1);
    pg_text_add(&identity, claim->key);
    return pg_hash(identity.bytes, identity.length);
}

static const char *claim_path(const struct pg_claim_files *files)
{
    const struct pg_claim *claim = &files->self;
    struct pg_text name = {.pool = files->pool};
    for (const char *at = claim->key; *at && name.length < LONGEST_KEY; at++)
        pg_text_add_char(&name, (char)(isascii(*at) && (isalnum(*at) || *at == '-') ? *at : '_'));
    pg_text_format(&name, ".%016" PRIx64, pg_claim_hash(files->pool, claim));
    if (claim->lock_count == PG_NO_LOCK_COUNT)
        pg_text_add(&name, ".none.claim");
    else
        pg_text_format(&name, ".%lld.claim", claim->lock_count);
    return pg_path_join(files->pool, files->folder, pg_text_string(&name));
}

static const char *storable(struct pg_pool *pool, const char *text)
{
    return text ? pg_printable(pool, text) : "";
}

/* A state command may be given a credential. The file's name tells sources apart without it. */
static const char *storable_source(struct pg_pool *pool, const char *source)
{
    const char *secret = source ? pg_credential_find(source) : NULL;
    if (secret)
        source = pg_format(pool, "%.*s(a credential)", (int)(secret - source), source);
    return storable(pool, source);
}

static enum pg_claim_file_result place_self(const struct pg_claim_files *files, const char *path,
                                            struct pg_error *error)
{
    struct pg_pool *pool = files->pool;
    const struct pg_claim *self = &files->self;
    const char *nonce = self->nonce ? self->nonce : pg_claim_file_nonce(pool);
    json_t *object = json_pack(
        "{si ss ss sI ss ss sI sI sI ss ss ss sI}", "version", FORMAT, "source",
        storable_source(pool, self->source), "key", storable(pool, self->key), "lock_count",
        (json_int_t)self->lock_count, "cluster", storable(pool, self->cluster), "node",
        storable(pool, self->node), "job_id", (json_int_t)self->job_id, "restart_count",
        (json_int_t)self->restart_count, "time", (json_int_t)self->time, "nonce", nonce, "owner",
        storable(pool, self->owner), "submission", storable(pool, self->submission), "user_id",
        (json_int_t)self->user_id);
    size_t length = json_dumpb(object, NULL, 0, 0);
    char *text = pg_alloc(pool, length + 2, 1);
    json_dumpb(object, text, length, 0);
    json_decref(object);
    text[length] = '\n';
    return pg_claim_file_place(pool, path, text, error);
}

static const char *text_member(struct pg_pool *pool, const json_t *object, const char *name)
{
    return storable(pool, json_string_value(json_object_get(object, name)));
}

static json_int_t number_member(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static void parse_claim(struct pg_pool *pool, const char *text, struct pg_claim *claim)
{
    json_t *object = json_loads(text, 0, NULL);
    const char *nonce = text_member(pool, object, "nonce");
    const char *submission = text_member(pool, object, "submission");
    if (number_member(object, "version") == FORMAT && *nonce && !strpbrk(nonce, "/~"))
        *claim =
            (struct pg_claim){.source = text_member(pool, object, "source"),
                              .key = text_member(pool, object, "key"),
                              .lock_count = number_member(object, "lock_count"),
                              .cluster = text_member(pool, object, "cluster"),
                              .node = text_member(pool, object, "node"),
                              .job_id = (uint32_t)number_member(object, "job_id"),
                              .restart_count = (uint32_t)number_member(object, "restart_count"),
                              .user_id = (uint32_t)number_member(object, "user_id"),
                              .submission = *submission ? submission : NULL,
                              .time = (uint32_t)number_member(object, "time"),
                              .owner = text_member(pool, object, "owner"),
                              .path = claim->path,
                              .nonce = nonce};
    json_decref(object);
}

/* False only if there is no such file. One that cannot be understood has no nonce, and holds. */
static bool read_claim(struct pg_pool *pool, const char *path, struct pg_claim *claim)
{
    *claim = (struct pg_claim){.path = path};
    struct pg_file file;
    struct pg_error error;
    if (!pg_file_read(pool, path, MOST_BYTES, &file, &error))
        return error.number != ENOENT && error.number != ESTALE;
    parse_claim(pool, file.bytes, claim);
    return true;
}

/* Only the holder's own cluster can tell that it has left the queue. */
bool pg_claim_file_is_over(const struct pg_claim_files *files, const struct pg_claim *claim)
{
    return claim->nonce && pg_equal(claim->cluster, storable(files->pool, files->self.cluster)) &&
           files->job_has_left(files, claim);
}

/* Someone who prunes is in no queue, and may know only of jobs older than the gate. */
static bool is_abandoned(const struct pg_claim_files *files, const struct pg_claim *gate)
{
    if (gate->job_id && files->self.job_id)
        return pg_claim_file_is_over(files, gate);
    return gate->nonce && files->self.time - gate->time > ABANDONED_AFTER_S;
}

static bool is_in_place(struct pg_pool *pool, const char *path, const char *nonce)
{
    struct pg_claim now;
    return read_claim(pool, path, &now) && pg_equal(now.nonce, nonce);
}

static const char *gate_path(const struct pg_claim_files *files, const struct pg_claim *claim,
                             const char *which)
{
    return pg_format(files->pool, "%s/.%s~%s~%s.gate", files->folder, pg_path_name(claim->path),
                     claim->nonce, which);
}

static bool has_fate(const struct pg_claim_files *files, const struct pg_claim *claim,
                     const char *fate)
{
    struct pg_file file;
    struct pg_error undecided;
    return claim->nonce &&
           pg_file_read(files->pool, gate_path(files, claim, "fate"), MOST_BYTES, &file,
                        &undecided) &&
           pg_equal(file.bytes, fate);
}

/* LOST if it has the other fate already. */
static enum pg_claim_file_result decide_fate(const struct pg_claim_files *files,
                                             const struct pg_claim *claim, const char *fate,
                                             struct pg_error *error)
{
    enum pg_claim_file_result result =
        pg_claim_file_place(files->pool, gate_path(files, claim, "fate"), fate, error);
    return result == PG_CLAIM_LOST && has_fate(files, claim, fate) ? PG_CLAIM_WON : result;
}

enum pg_claim_file_result pg_claim_file_revoke(const struct pg_claim_files *files,
                                               struct pg_error *error)
{
    const struct pg_claim claim = {.path = claim_path(files), .nonce = files->self.nonce};
    return decide_fate(files, &claim, REVOKED, error);
}

/* A gate whose holder died is not taken from it, which would be a race again, but passed. */
static enum pg_claim_file_result take_gate(const struct pg_claim_files *files,
                                           const struct pg_claim *claim, const char **gate,
                                           struct pg_error *error)
{
    for (unsigned number = 0;; number++) {
        *gate = gate_path(files, claim, pg_format(files->pool, "%u", number));
        struct pg_claim holder;
        enum pg_claim_file_result result = place_self(files, *gate, error);
        if (result != PG_CLAIM_LOST || !read_claim(files->pool, *gate, &holder) ||
            !is_abandoned(files, &holder))
            return result;
    }
}

enum pg_claim_file_result pg_claim_file_release(const struct pg_claim_files *files,
                                                const struct pg_claim *claim,
                                                struct pg_error *error)
{
    const char *gate;
    enum pg_claim_file_result result = take_gate(files, claim, &gate, error);
    if (result != PG_CLAIM_WON)
        return result;
    if (!is_in_place(files->pool, claim->path, claim->nonce)) {
        result = PG_CLAIM_LOST;
    } else if (unlink(claim->path) < 0 && errno != ENOENT) {
        pg_fail_errno(files->pool, error, "cannot remove %s", claim->path);
        result = PG_CLAIM_FAILED;
    }
    unlink(gate);
    return result;
}

static bool is_own(const struct pg_claim_files *files, const struct pg_claim *claim)
{
    return !pg_empty(claim->owner) && pg_equal(claim->owner, files->self.owner);
}

bool pg_claim_file_is_anothers(const struct pg_claim_files *files, struct pg_claim *holder)
{
    return read_claim(files->pool, claim_path(files), holder) && holder->nonce &&
           !is_own(files, holder);
}

/* Its first taker may have been killed, and its watcher be about to revoke it. */
static enum pg_claim_file_result take_again(const struct pg_claim_files *files,
                                            const struct pg_claim *claim, struct pg_error *error)
{
    enum pg_claim_file_result result = decide_fate(files, claim, KEPT, error);
    if (result == PG_CLAIM_WON && !is_in_place(files->pool, claim->path, claim->nonce))
        return PG_CLAIM_LOST;
    return result;
}

static bool job_stays(const struct pg_claim_files *files, const struct pg_claim *claim)
{
    (void)files, (void)claim;
    return false;
}

/*
 * The gate of a job that has left is not passed here: its unlink may still be on its way to the
 * server, and would remove the next claim on a lock that must never be free again.
 */
static enum pg_claim_file_result
release_revoked(struct pg_claim_files files, const struct pg_claim *claim, struct pg_error *error)
{
    if (files.self.lock_count != PG_NO_LOCK_COUNT)
        files.job_has_left = job_stays;
    return pg_claim_file_release(&files, claim, error);
}

enum pg_claim_file_result pg_claim_file_take(const struct pg_claim_files *files,
                                             struct pg_claim *holder, struct pg_error *error)
{
    const char *path = claim_path(files);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        enum pg_claim_file_result result = place_self(files, path, error);
        if (result != PG_CLAIM_LOST)
            return result;
        if (!read_claim(files->pool, path, holder)) {
            result = PG_CLAIM_LOST;
        } else if (has_fate(files, holder, REVOKED)) {
            result = release_revoked(*files, holder, error);
        } else if (is_own(files, holder)) {
            result = take_again(files, holder, error);
            if (result == PG_CLAIM_WON)
                return result;
        } else if (files->self.lock_count == PG_NO_LOCK_COUNT &&
                   pg_claim_file_is_over(files, holder)) {
            result = pg_claim_file_release(files, holder, error);
        } else {
            return PG_CLAIM_LOST;
        }
        if (result == PG_CLAIM_FAILED)
            return result;
        if (result == PG_CLAIM_LOST)
            pg_deadline_pause(PG_NEVER, ROUND_PAUSE_MS);
    }
    return PG_CLAIM_LOST;
}

static int compare_names(const void *one, const void *other)
{
    return strverscmp(*(const char *const *)one, *(const char *const *)other);
}

static bool list_paths(const struct pg_claim_files *files, const char *ending, pg_strings *paths,
                       struct pg_error *error)
{
    DIR *folder = opendir(files->folder);
    if (!folder)
        return pg_fail_errno(files->pool, error, "cannot list %s", files->folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (pg_ends_with(entry->d_name, ending))
            PG_PUSH(files->pool, paths, pg_path_join(files->pool, files->folder, entry->d_name));
    closedir(folder);
    PG_SORT(*paths, compare_names);
    return true;
}

bool pg_claim_file_list(const struct pg_claim_files *files, pg_claims *claims,
                        struct pg_error *error)
{
    pg_strings paths = {0};
    bool listed = list_paths(files, ".claim", &paths, error);
    PG_EACH (path, paths) {
        struct pg_claim claim;
        if (read_claim(files->pool, *path, &claim))
            PG_PUSH(files->pool, claims, claim);
    }
    return listed;
}

static bool guards_a_claim(const struct pg_claim_files *files, const char *gate)
{
    pg_strings parts = pg_split(files->pool, pg_path_name(gate) + 1, '~');
    return parts.count == 3 &&
           is_in_place(files->pool, pg_path_join(files->pool, files->folder, parts.items[0]),
                       parts.items[1]);
}

void pg_claim_file_sweep(const struct pg_claim_files *files)
{
    pg_strings paths = {0};
    struct pg_error ignored;
    list_paths(files, ".draft", &paths, &ignored);
    list_paths(files, ".gate", &paths, &ignored);
    PG_EACH (path, paths) {
        struct stat status;
        if (lstat(*path, &status) == 0 && files->self.time - status.st_mtime > ABANDONED_AFTER_S &&
            !guards_a_claim(files, *path))
            unlink(*path);
    }
}
