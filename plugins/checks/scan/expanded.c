/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/scan/expanded.h"

#include <string.h>

bool pg_has_hole(const char *text)
{
    return strchr(text, *PG_HOLE) != NULL;
}

bool pg_is_one_of(const char *word, size_t length, const char *list)
{
    while (*list) {
        const char *end = strchrnul(list, ' ');
        if ((size_t)(end - list) == length && memcmp(list, word, length) == 0)
            return true;
        list = end + (*end == ' ');
    }
    return false;
}
