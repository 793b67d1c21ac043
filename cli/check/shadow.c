/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/check/shadow.h"

#include <string.h>

#include "base/text.h"
#include "core/profile.h"

/* Bytes of patterns that may be tried for a whole configuration. Each profile gets a like share. */
#define BUDGET 50000000

/* What a step through a pattern yields, beside a literal byte. */
enum {
    END = 0,
    ANY_BYTE = -1,
    ANY_TEXT = -2,
    CLASS = -3,
};

/* A capture is read as "?*". From a class on, a pattern is read as that class and "*". */
struct walk {
    const char *at;
    bool owes_star;
};

static int step(struct walk *walk)
{
    if (walk->owes_star) {
        walk->owes_star = false;
        return ANY_TEXT;
    }
    switch (*walk->at) {
    case '\0':
        return END;
    case '[':
        *walk = (struct walk){"", true};
        return CLASS;
    case '{':
        *walk = (struct walk){strchr(walk->at, '}') + 1, true};
        return ANY_BYTE;
    case '*':
    case '?':
        return *walk->at++ == '*' ? ANY_TEXT : ANY_BYTE;
    default:
        walk->at += *walk->at == '\\';
        return (unsigned char)*walk->at++;
    }
}

static bool step_covers(int wide, int narrow)
{
    if (wide == ANY_BYTE)
        return narrow != END && narrow != ANY_TEXT;
    return wide == narrow && wide != CLASS;
}

/* Matches one pattern against the other as if that were text, going back to the last star. */
static bool glob_covers(const char *wide_pattern, const char *narrow_pattern)
{
    struct walk wide = {wide_pattern, false};
    struct walk narrow = {narrow_pattern, false};
    struct walk after_star = {0};
    struct walk swallowed = {0};
    for (;;) {
        int wanted = step(&wide);
        if (wanted == ANY_TEXT) {
            after_star = wide;
            swallowed = narrow;
        } else if (!step_covers(wanted, step(&narrow))) {
            if (!after_star.at || step(&swallowed) == END)
                return false;
            wide = after_star;
            narrow = swallowed;
        } else if (wanted == END) {
            return true;
        }
    }
}

/* NAME alone matches any value. */
static bool variable_covers(const char *wide, const char *narrow)
{
    return strchr(wide, '=') ? glob_covers(wide, narrow)
                             : pg_after(pg_after(narrow, wide), "=") != NULL;
}

static bool part_covers(const char *wide, const char *narrow)
{
    return strstr(narrow, wide);
}

typedef bool covers_fn(const char *wide, const char *narrow);

static bool some_item_covers(pg_strings wide, const char *narrow, covers_fn *covers, long *budget)
{
    PG_EACH (item, wide) {
        *budget -= (long)strlen(*item) + 1;
        if (*budget < 0)
            return false;
        if (pg_equal(*item, narrow) || covers(*item, narrow))
            return true;
    }
    return false;
}

/* An absent key matches every job, even one with no account or script, which no pattern does. */
static bool key_covers(pg_strings wide, pg_strings narrow, covers_fn *covers, long *budget)
{
    if (!wide.count)
        return true;
    PG_EACH (item, narrow)
        if (!some_item_covers(wide, *item, covers, budget))
            return false;
    return narrow.count;
}

static bool profile_covers(const struct pg_profile *wide, const struct pg_profile *narrow,
                           long *budget)
{
    return key_covers(wide->match_user, narrow->match_user, pg_equal, budget) &&
           key_covers(wide->match_group, narrow->match_group, pg_equal, budget) &&
           key_covers(wide->match_name, narrow->match_name, glob_covers, budget) &&
           key_covers(wide->match_account, narrow->match_account, glob_covers, budget) &&
           key_covers(wide->match_partition, narrow->match_partition, glob_covers, budget) &&
           key_covers(wide->match_qos, narrow->match_qos, glob_covers, budget) &&
           key_covers(wide->match_comment, narrow->match_comment, glob_covers, budget) &&
           key_covers(wide->match_env, narrow->match_env, variable_covers, budget) &&
           key_covers(wide->match_script, narrow->match_script, part_covers, budget);
}

const struct pg_profile *pg_shadow_find(const struct pg_config *config,
                                        const struct pg_profile *profile)
{
    long budget = BUDGET / (long)config->profiles.count;
    for (const struct pg_profile *earlier = config->profiles.items; earlier < profile; earlier++)
        if (pg_profile_has_match(earlier) && profile_covers(earlier, profile, &budget))
            return earlier;
    return NULL;
}
