/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Taking one user's lines out of a file of the journal, so that they make room for their own.
 * Anyone can fill the journal, since to a hook `sbatch --test-only` is a submission like any other.
 */
#ifndef PG_STORE_JOURNAL_THIN_H
#define PG_STORE_JOURNAL_THIN_H

#include <stdbool.h>
#include <stdint.h>

/* Begins the line that stands for them. Its number is how many they were. */
#define PG_JOURNAL_GAP "{\"v\":1,\"left_out\":"

/* One user's part of a file. One that cannot be read has no lines. */
struct pg_journal_part {
    uint32_t user_id;
    uint64_t lines, bytes;
    uint32_t leader; /* if any user has more than half of the file's bytes, it is this one */
};

struct pg_journal_part pg_journal_measure(const char *path, uint32_t user_id);

/* Appends the file `from` to `to`, with one line in the place of that part. */
bool pg_journal_thin(const char *from, const struct pg_journal_part *part, const char *to);

#endif
