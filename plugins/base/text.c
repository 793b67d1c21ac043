/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static char *reserve(struct pg_text *text, size_t more)
{
    if (!text->bytes || text->length + more >= text->capacity) {
        size_t capacity = text->length * 2 + more + 64;
        char *bytes = pg_alloc(text->pool, capacity, 1);
        text->bytes = text->bytes ? memcpy(bytes, text->bytes, text->length) : bytes;
        text->capacity = capacity;
    }
    return text->bytes + text->length;
}

void pg_text_add_bytes(struct pg_text *text, const char *bytes, size_t length)
{
    if (length)
        memcpy(reserve(text, length), bytes, length);
    text->length += length;
}

void pg_text_add(struct pg_text *text, const char *string)
{
    pg_text_add_bytes(text, string, strlen(string));
}

void pg_text_add_char(struct pg_text *text, char byte)
{
    *reserve(text, 1) = byte;
    text->length++;
}

void pg_text_format(struct pg_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pg_text_add(text, pg_vformat(text->pool, format, arguments));
    va_end(arguments);
}

char *pg_text_string(struct pg_text *text)
{
    *reserve(text, 0) = '\0';
    return text->bytes;
}

char *pg_copy_bytes(struct pg_pool *pool, const char *bytes, size_t length)
{
    return memcpy(pg_alloc(pool, length + 1, 1), bytes, length);
}

char *pg_copy(struct pg_pool *pool, const char *string)
{
    return string ? pg_copy_bytes(pool, string, strlen(string)) : NULL;
}

char *pg_concat(struct pg_pool *pool, const char *front, const char *back)
{
    size_t front_length = strlen(front);
    size_t back_size = strlen(back) + 1;
    char *both = pg_alloc(pool, front_length + back_size, 1);
    memcpy(mempcpy(both, front, front_length), back, back_size);
    return both;
}

char *pg_vformat(struct pg_pool *pool, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);

    size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *string = pg_alloc(pool, size, 1);
    vsnprintf(string, size, format, arguments);
    return string;
}

char *pg_format(struct pg_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = pg_vformat(pool, format, arguments);
    va_end(arguments);
    return string;
}

bool pg_empty(const char *string)
{
    return !string || !*string;
}

bool pg_equal(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

const char *pg_after(const char *string, const char *prefix)
{
    if (!string)
        return NULL;
    for (; *prefix; prefix++, string++)
        if (*string != *prefix)
            return NULL;
    return string;
}

bool pg_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t tail = strlen(suffix);
    return length >= tail && strcmp(string + length - tail, suffix) == 0;
}

pg_strings pg_split(struct pg_pool *pool, const char *string, char separator)
{
    pg_strings items = {0};
    while (!pg_empty(string)) {
        const char *end = strchrnul(string, separator);
        if (end > string)
            PG_PUSH(pool, &items, pg_copy_bytes(pool, string, (size_t)(end - string)));
        string = *end ? end + 1 : end;
    }
    return items;
}

char *pg_join(struct pg_pool *pool, pg_strings strings, const char *separator)
{
    struct pg_text text = {.pool = pool};
    PG_EACH (string, strings) {
        if (string > strings.items)
            pg_text_add(&text, separator);
        pg_text_add(&text, *string);
    }
    return pg_text_string(&text);
}

char *pg_lower_case(struct pg_pool *pool, const char *string)
{
    char *copy = pg_copy(pool, string);
    for (char *letter = copy; letter && *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    return copy;
}

char *pg_trim(struct pg_pool *pool, const char *string)
{
    while (isspace((unsigned char)*string))
        string++;
    size_t length = strlen(string);
    while (length && isspace((unsigned char)string[length - 1]))
        length--;
    return pg_copy_bytes(pool, string, length);
}

const char *pg_skip_bom(const char *string)
{
    const char *rest = pg_after(string, "\xef\xbb\xbf");
    return rest ? rest : string;
}

/* These reorder or break the text around them. */
static bool is_layout_control(uint32_t point)
{
    return point == 0x61c || point == 0x200e || point == 0x200f ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* The length of the character that starts here, or 0 if it is a control or not UTF-8. */
static size_t printable_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    if (*at < 0xc0 || *at > 0xf4)
        return 0;

    size_t length = 2U + (*at >= 0xe0) + (*at >= 0xf0);
    uint32_t point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= least[length] && point <= 0x10ffff && !surrogate && !is_layout_control(point)
               ? length
               : 0;
}

const char *pg_printable(struct pg_pool *pool, const char *string)
{
    struct pg_text text = {.pool = pool};
    while (!pg_empty(string)) {
        size_t length = printable_length((const unsigned char *)string);
        if (length)
            pg_text_add_bytes(&text, string, length);
        else
            pg_text_format(&text, "\\x%02x", (unsigned char)*string);
        string += length ? length : 1;
    }
    return pg_text_string(&text);
}

uint64_t pg_hash(const char *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3;
    return hash;
}

bool pg_parse_number(const char *string, uint64_t most, uint64_t *number)
{
    if (pg_empty(string))
        return false;
    uint64_t sum = 0;
    for (; *string; string++)
        if (!isdigit((unsigned char)*string) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *string - '0', &sum) || sum > most)
            return false;
    *number = sum;
    return true;
}

enum {
    LONGEST_WORD = 48
};

static size_t smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* Levenshtein distance, blind to letter case. */
static size_t distance(const char *word, const char *other)
{
    size_t length = strlen(word);
    size_t row[LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *other; other++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            bool differs = tolower((unsigned char)word[i - 1]) != tolower((unsigned char)*other);
            size_t best = smaller(diagonal + differs, smaller(row[i], row[i - 1]) + 1);
            diagonal = row[i];
            row[i] = best;
        }
    }
    return row[length];
}

const char *pg_closest(const char *word, pg_strings candidates)
{
    if (strlen(word) > LONGEST_WORD)
        return NULL;
    const char *closest = NULL;
    size_t limit = strlen(word) / 4 + 2 + (strlen(word) == 3);
    PG_EACH (candidate, candidates) {
        size_t edits = distance(word, *candidate);
        if (edits < limit) {
            closest = *candidate;
            limit = edits;
        }
    }
    return closest;
}

const char *pg_suggest(struct pg_pool *pool, const char *word, pg_strings candidates)
{
    const char *closest = pg_closest(word, candidates);
    return closest ? pg_format(pool, "; did you mean %s?", closest) : "";
}
