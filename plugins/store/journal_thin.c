/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/journal_thin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* No text can pose as this, since its quotes would be escaped. Nested members come after it. */
#define USER_MEMBER ",\"uid\":"
#define NOBODY UINT32_MAX

/* Measures the part, and copies the other lines to `rest` unless that is NULL. */
static bool sift(const char *path, struct pg_journal_part *part, FILE *rest)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *line = NULL;
    size_t size = 0;
    int64_t lead = 0;
    for (ssize_t length; (length = getline(&line, &size, file)) > 0;) {
        const char *member = strstr(line, USER_MEMBER);
        uint32_t user_id =
            member ? (uint32_t)strtoull(member + strlen(USER_MEMBER), NULL, 10) : NOBODY;
        if (user_id == part->user_id) {
            part->lines++;
            part->bytes += (uint64_t)length;
        } else if (rest) {
            fwrite(line, 1, (size_t)length, rest);
        }
        /* Boyer and Moore's vote, which finds a majority with no table of users. */
        lead += user_id == part->leader ? length : -length;
        if (lead < 0) {
            part->leader = user_id;
            lead = -lead;
        }
    }
    bool is_whole = feof(file);
    free(line);
    fclose(file);
    return is_whole;
}

struct pg_journal_part pg_journal_measure(const char *path, uint32_t user_id)
{
    struct pg_journal_part part = {.user_id = user_id};
    sift(path, &part, NULL);
    return part;
}

bool pg_journal_thin(const char *from, const struct pg_journal_part *part, const char *to)
{
    struct stat status;
    FILE *rest = stat(from, &status) == 0 ? fopen(to, "ae") : NULL;
    if (!rest)
        return false;
    fchmod(fileno(rest), status.st_mode & ALLPERMS);
    /* The first newline ends a line that a crash may have torn. */
    fprintf(rest, "\n" PG_JOURNAL_GAP "%" PRIu64 ",\"of_uid\":%" PRIu32 ",\"time\":%lld}\n",
            part->lines, part->user_id, (long long)status.st_mtime);
    bool is_whole =
        sift(from, &(struct pg_journal_part){.user_id = part->user_id}, rest) && !ferror(rest);
    return fclose(rest) == 0 && is_whole;
}
