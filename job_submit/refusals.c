/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/refusals.h"

#include <pthread.h>
#include <string.h>

#include "store/journal.h"

#define MOST_USERS 128
#define BYTES_PER_USER 8192

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct user {
    uint32_t id;
    time_t refused_at; /* 0 while the place is free */
    char lines[BYTES_PER_USER];
} users[MOST_USERS];

/* The user's own place, or else the one that has had no news for longest. */
static struct user *place_of(uint32_t user_id)
{
    struct user *stalest = users;
    for (struct user *user = users; user < users + MOST_USERS; user++) {
        if (user->refused_at && user->id == user_id)
            return user;
        if (user->refused_at < stalest->refused_at)
            stalest = user;
    }
    return stalest;
}

void pg_refusals_keep(struct pg_pool *pool, const struct pg_journal_entry *entry)
{
    if (entry->outcome != PG_OUTCOME_REFUSED ||
        (entry->event != PG_EVENT_SUBMIT && entry->event != PG_EVENT_LAUNCH))
        return;
    struct pg_journal_entry brief = *entry;
    const struct pg_finding *error = pg_findings_error(entry->findings);
    brief.findings = (pg_findings){0};
    if (error)
        PG_PUSH(pool, &brief.findings,
                (struct pg_finding){error->reason, PG_ERROR, .message = error->message});
    struct pg_text line = {.pool = pool};
    pg_journal_entry_format(&line, &brief);
    if (line.length >= BYTES_PER_USER)
        return;

    pthread_mutex_lock(&lock);
    struct user *user = place_of(entry->user_id);
    const char *kept = user->id == entry->user_id ? user->lines : "";
    while (strlen(kept) + line.length >= BYTES_PER_USER)
        kept = strchr(kept, '\n') + 1;
    size_t length = strlen(kept);
    memmove(user->lines, kept, length);
    memcpy(user->lines + length, pg_text_string(&line), line.length + 1);
    user->id = entry->user_id;
    user->refused_at = entry->time;
    pthread_mutex_unlock(&lock);
}

const char *pg_refusals_of(struct pg_pool *pool, uint32_t user_id)
{
    char *lines = pg_alloc(pool, BYTES_PER_USER, 1);
    pthread_mutex_lock(&lock);
    const struct user *user = place_of(user_id);
    if (user->id == user_id)
        memcpy(lines, user->lines, BYTES_PER_USER);
    pthread_mutex_unlock(&lock);
    return lines;
}
