/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text after the scanner has expanded it: its marks, and tests on it. */
#ifndef PG_CHECKS_SCAN_EXPANDED_H
#define PG_CHECKS_SCAN_EXPANDED_H

#include <stdbool.h>
#include <stddef.h>

/* Marks inside expanded text. A hole is followed by a spelling of what is not known. */
#define PG_HOLE "\1"
#define PG_BREAK "\2"   /* between two fields, or two elements of an array */
#define PG_NOTHING "\3" /* keeps an empty field from vanishing */

bool pg_has_hole(const char *text);

/* The list has spaces between its words. */
bool pg_is_one_of(const char *word, size_t length, const char *list);

#endif
