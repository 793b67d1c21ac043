/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define GAP 2

const char *pg_paint(struct pg_pool *pool, enum pg_colour colour, const char *text)
{
    if (colour == PG_PLAIN || !pg_empty(getenv("NO_COLOR")) || pg_equal(getenv("TERM"), "dumb") ||
        !isatty(STDOUT_FILENO))
        return text;
    return pg_format(pool, "\033[%dm%s\033[0m", (int)colour, text);
}

int pg_terminal_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void pg_table_add(struct pg_table *table, enum pg_colour colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pg_printable(table->pool, pg_vformat(table->pool, format, arguments));
    va_end(arguments);
    PG_PUSH(table->pool, &table->cells, (struct pg_cell){text, colour});
}

void pg_table_titles(struct pg_table *table, const char *titles)
{
    pg_strings words = pg_split(table->pool, titles, ',');
    PG_EACH (word, words)
        pg_table_add(table, PG_BOLD, "%s", *word);
}

static int characters(const char *utf8)
{
    int count = 0;
    for (; *utf8; utf8++)
        count += (*utf8 & 0xc0) != 0x80;
    return count;
}

const char *pg_cut_to_width(struct pg_pool *pool, const char *text, int width)
{
    if (width <= (int)strlen("...") || characters(text) <= width)
        return text;
    const char *end = text;
    for (int left = width - (int)strlen("..."); left || (*end & 0xc0) == 0x80; end++)
        left -= (*end & 0xc0) != 0x80;
    return pg_format(pool, "%.*s...", (int)(end - text), text);
}

const char *pg_fold(struct pg_pool *pool, const char *prefix, const char *text, int width)
{
    if (!width)
        return pg_format(pool, "%s%s\n", prefix, text);
    struct pg_text lines = {.pool = pool};
    pg_strings words = pg_split(pool, text, ' ');
    int column = 0;
    PG_EACH (word, words) {
        if (column && column + 1 + characters(*word) > width) {
            pg_text_add_char(&lines, '\n');
            column = 0;
        }
        const char *before = column ? " " : prefix;
        pg_text_format(&lines, "%s%s", before, *word);
        column += characters(before) + characters(*word);
    }
    pg_text_add_char(&lines, '\n');
    return pg_text_string(&lines);
}

static void narrow_first_column(const struct pg_table *table, int *widths)
{
    int room = table->width;
    for (size_t i = 1; table->alignment[i]; i++)
        room -= widths[i] + GAP;
    if (table->width && room < widths[0])
        widths[0] = room > 0 ? room : 0;
}

static int *widths_of(const struct pg_table *table)
{
    size_t columns = strlen(table->alignment);
    int *widths = pg_alloc(table->pool, columns, sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++) {
        int width = characters(table->cells.items[i].text);
        if (width > widths[i % columns])
            widths[i % columns] = width;
    }
    return widths;
}

int pg_table_width(const struct pg_table *table)
{
    const int *widths = widths_of(table);
    int width = -GAP;
    for (size_t i = 0; table->alignment[i]; i++)
        width += widths[i] + GAP;
    return width;
}

const char *pg_table_text(const struct pg_table *table)
{
    size_t columns = strlen(table->alignment);
    int *widths = widths_of(table);
    struct pg_text text = {.pool = table->pool};
    narrow_first_column(table, widths);
    int owed = 0; /* spaces are written only before a cell, so that no line ends in any */
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct pg_cell *cell = &table->cells.items[i];
        size_t column = i % columns;
        int spare = widths[column] - characters(cell->text);
        bool right = table->alignment[column] == '>';
        if (column == 0 && table->indent)
            pg_text_add(&text, table->indent);
        if (spare < 0) {
            const char *cut = pg_cut_to_width(table->pool, cell->text, table->width);
            pg_text_format(&text, "%s\n", pg_paint(table->pool, cell->colour, cut));
            owed = widths[0] + GAP;
            continue;
        }
        if (*cell->text) {
            pg_text_format(&text, "%*s%s", owed + (right ? spare : 0), "",
                           pg_paint(table->pool, cell->colour, cell->text));
            owed = right ? -spare : 0;
        }
        owed += spare + GAP;
        if (column == columns - 1) {
            pg_text_add_char(&text, '\n');
            owed = 0;
        }
    }
    return pg_text_string(&text);
}
