/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/discover/name_shape.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* These mean nothing to a pattern or to the configuration's grammar. Any other becomes a '?'. */
#define PLAIN_SEPARATORS "-_.:+@/"

/* The rest of a longer name becomes a '*', which keeps a pattern below PG_GLOB_MAX_BYTES. */
#define MOST_WORDS 12
#define MOST_BYTES 120

struct word {
    size_t start, length;
};

struct words {
    struct word items[MOST_WORDS];
    size_t count;
    size_t end;              /* of the part of the name that was read */
    const struct word *stem; /* NULL if there is none */
};

/* The length of the run of such bytes with which the text starts, up to `most`. */
static size_t span(const char *text, int (*is_such)(int), size_t most)
{
    size_t length = 0;
    while (length < most && is_such((unsigned char)text[length]))
        length++;
    return length;
}

static bool is_hash(const char *word, size_t length)
{
    return span(word, isxdigit, length) == length && span(word, isalpha, length) < length;
}

/* The stem ends at its first digit, so that worker7 and worker8 share one. */
static void split(const char *name, struct words *words)
{
    size_t at = 0;
    size_t limit = strnlen(name, MOST_BYTES);
    *words = (struct words){0};
    while (at < limit && words->count < MOST_WORDS) {
        size_t length = span(name + at, isalnum, limit - at);
        if (!length) {
            at++;
            continue;
        }
        struct word *word = &words->items[words->count++];
        size_t letters = words->stem ? 0 : span(name + at, isalpha, length);
        if (letters && !is_hash(name + at, length)) {
            words->stem = word;
            length = letters;
        }
        *word = (struct word){at, length};
        at += length;
    }
    words->end = at;
}

static void add_separators(struct pg_text *text, const char *name, size_t from, size_t to)
{
    for (size_t at = from; at < to; at++)
        pg_text_add_bytes(text, strchr(PLAIN_SEPARATORS, name[at]) ? &name[at] : "?", 1);
}

/*
 * The words in `open` become wildcards, for a number if they are in `numbers` too. `rest` stands
 * for the end of a long name.
 */
static const char *write_pattern(struct pg_pool *pool, const char *name, unsigned open,
                                 unsigned numbers, const char *rest)
{
    struct words words;
    split(name, &words);
    struct pg_text text = {.pool = pool};
    size_t at = 0;
    for (size_t i = 0; i < words.count; i++) {
        const struct word *word = &words.items[i];
        add_separators(&text, name, at, word->start);
        if (word == words.stem || !(open & 1U << i))
            pg_text_add_bytes(&text, name + word->start, word->length);
        else
            pg_text_add(&text, numbers & 1U << i ? "[0-9]*" : "*");
        at = word->start + word->length;
    }
    add_separators(&text, name, at, words.end);
    if (name[words.end])
        pg_text_add(&text, rest);
    return pg_text_string(&text);
}

bool pg_name_is_default(const char *name)
{
    static const char *const names[] = {"allocation", "bash", "interactive", "no-shell",
                                        "sbatch",     "sh",   "wrap"};
    for (size_t i = 0; i < PG_COUNT(names); i++)
        if (pg_equal(names[i], name))
            return true;
    return false;
}

const char *pg_name_skeleton(struct pg_pool *pool, const char *name)
{
    return write_pattern(pool, name, ~0U, 0, "~");
}

const char *pg_name_shorten_stem(struct pg_pool *pool, const char *name)
{
    struct words words;
    split(name, &words);
    if (!words.stem || words.stem->length == 1)
        return NULL;
    size_t last = words.stem->start + words.stem->length - 1;
    if (!isxdigit((unsigned char)name[last]))
        return NULL;
    char *shortened = pg_copy(pool, name);
    shortened[last] = '0';
    return shortened;
}

struct pg_name_shape pg_name_shape_of(struct pg_pool *pool, const char *name)
{
    struct pg_name_shape shape = {
        .skeleton = pg_name_skeleton(pool, name),
        .example = pg_copy_bytes(pool, name, strnlen(name, MOST_BYTES + 1)),
    };
    pg_name_shape_add(&shape, name);
    return shape;
}

void pg_name_shape_add(struct pg_name_shape *shape, const char *name)
{
    struct words words;
    struct words example;
    split(name, &words);
    split(shape->example, &example);
    for (size_t i = 0; i < words.count; i++) {
        const char *word = name + words.items[i].start;
        size_t length = words.items[i].length;
        uint16_t bit = (uint16_t)(1U << i);
        if (length != example.items[i].length ||
            memcmp(word, shape->example + example.items[i].start, length) != 0)
            shape->differs |= bit;
        if (span(word, isalpha, length) < length)
            shape->has_digit |= bit;
        if (span(word, isdigit, length) < length)
            shape->has_letter |= bit;
    }
}

/* The bit of the word that follows the stem with no separator; 0 if none does. */
static unsigned bit_after_stem(const char *name)
{
    struct words words;
    split(name, &words);
    if (!words.stem || !isdigit((unsigned char)name[words.stem->start + words.stem->length]))
        return 0;
    return 2U << (words.stem - words.items);
}

bool pg_name_shape_has_hash_after_stem(const struct pg_name_shape *shape)
{
    unsigned mixed = shape->differs & shape->has_letter & shape->has_digit;
    return mixed && mixed & bit_after_stem(shape->example);
}

/* Makes room for a word at the bit `gap`. With a gap of 0 the bits stay. */
static uint16_t spread(unsigned bits, unsigned gap)
{
    unsigned before = bits & (gap - 1);
    return (uint16_t)(before | (bits - before) << 1);
}

void pg_name_shape_merge(struct pg_name_shape *shape, const struct pg_name_shape *other,
                         const char *shortened)
{
    /* A hash of letters alone was no word of its own. */
    unsigned gap = bit_after_stem(other->example) ? 0 : bit_after_stem(shortened);
    pg_name_shape_add(shape, shortened);
    shape->differs |= spread(other->differs, gap);
    shape->has_digit |= spread(other->has_digit, gap);
    shape->has_letter |= spread(other->has_letter, gap);
}

const char *pg_name_shape_stem(struct pg_pool *pool, const struct pg_name_shape *shape)
{
    struct words words;
    split(shape->example, &words);
    return words.stem ? pg_copy_bytes(pool, shape->example + words.stem->start, words.stem->length)
                      : "";
}

bool pg_name_shape_is_numbered(const struct pg_name_shape *shape)
{
    return shape->differs & shape->has_digit;
}

/* A number that has not changed yet, such as a date, is still left open. */
const char *pg_name_shape_pattern(struct pg_pool *pool, const struct pg_name_shape *shape)
{
    return write_pattern(pool, shape->example, shape->differs | shape->has_digit,
                         ~(unsigned)shape->has_letter, "*");
}
