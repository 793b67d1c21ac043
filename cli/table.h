/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Aligned columns, and colour where the output is a terminal. */
#ifndef PG_CLI_TABLE_H
#define PG_CLI_TABLE_H

#include "base/list.h"

enum pg_colour {
    PG_PLAIN = 0,
    PG_BOLD = 1,
    PG_RED = 31,
    PG_GREEN = 32,
    PG_YELLOW = 33,
};

/* The text itself unless standard output is a terminal and NO_COLOR is unset. */
const char *pg_paint(struct pg_pool *pool, enum pg_colour colour, const char *text);

/* The columns of the terminal that standard output is, or 0 if it is none. */
int pg_terminal_width(void);

/* Printable text, cut to so many characters with "..." at its end. A width of 0 cuts nothing. */
const char *pg_cut_to_width(struct pg_pool *pool, const char *text, int width);

/* Lines of at most that width, each with the prefix and a newline. It breaks no word, nor at 0. */
const char *pg_fold(struct pg_pool *pool, const char *prefix, const char *text, int width);

struct pg_cell {
    const char *text;
    enum pg_colour colour;
};

/* Starts as {.pool = pool, .alignment = "<<>"}: a character a column, '>' for the right edge. */
struct pg_table {
    struct pg_pool *pool;
    const char *alignment;
    const char *indent; /* before each row, or NULL */
    int width;          /* a first cell that would exceed it gets a line of its own; or 0 */
    PG_LIST(struct pg_cell) cells;
};

/* Adds the next cell, row after row. The text is made printable. */
void pg_table_add(struct pg_table *table, enum pg_colour colour, const char *format, ...)
    PG_PRINTF(3);

/* Adds a row of titles, given with commas between them. */
void pg_table_titles(struct pg_table *table, const char *titles);

/* The columns that its widest row needs. */
int pg_table_width(const struct pg_table *table);

const char *pg_table_text(const struct pg_table *table);

#endif
