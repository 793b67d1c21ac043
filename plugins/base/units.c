/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/units.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static const struct unit {
    const char *short_name, *long_name;
    pg_millis length;
} units[] = {
    {"d", "days", PG_DAY},       {"h", "hours", PG_HOUR}, {"m", "minutes", PG_MINUTE},
    {"s", "seconds", PG_SECOND}, {"ms", "msec", 1},
};

#define LONGEST_MS (36500 * PG_DAY)

/* Reads up to nine digits, so that no product with a unit overflows. */
static bool read_digits(const char **at, int64_t *number)
{
    size_t length = strspn(*at, "0123456789");
    if (length < 1 || length > 9)
        return false;
    for (*number = 0; length; length--)
        *number = *number * 10 + (*(*at)++ - '0');
    return true;
}

static const struct unit *read_unit(const char **at)
{
    const char *word = *at;
    while (isalpha((unsigned char)**at))
        (*at)++;
    size_t length = (size_t)(*at - word);
    for (const struct unit *unit = units; length && unit < units + PG_COUNT(units); unit++)
        if (strncasecmp(word, unit->long_name, length) == 0)
            return unit;
    return NULL;
}

static bool parse_clock(const char *at, pg_millis *duration)
{
    int64_t days = 0;
    int64_t hours;
    int64_t minutes;
    int64_t seconds;
    if (strchr(at, '-') && !(read_digits(&at, &days) && *at++ == '-'))
        return false;
    if (!(read_digits(&at, &hours) && *at++ == ':' && read_digits(&at, &minutes) && *at++ == ':' &&
          read_digits(&at, &seconds) && !*at))
        return false;
    *duration = days * PG_DAY + hours * PG_HOUR + minutes * PG_MINUTE + seconds * PG_SECOND;
    return *duration <= LONGEST_MS;
}

bool pg_parse_duration(const char *string, pg_millis *duration)
{
    if (strchr(string, ':'))
        return parse_clock(string, duration);

    const char *at = string;
    *duration = 0;
    do {
        bool first = at == string;
        int64_t whole;
        int64_t thousandths = 0;
        if (!read_digits(&at, &whole))
            return false;
        if (*at == '.')
            for (int64_t worth = 100; isdigit((unsigned char)*++at); worth /= 10)
                thousandths += (*at - '0') * worth;

        pg_millis length = PG_SECOND;
        if (*at || !first) {
            const struct unit *unit = read_unit(&at);
            if (!unit)
                return false;
            length = unit->length;
        }
        *duration += whole * length + thousandths * length / 1000;
    } while (*at && *duration <= LONGEST_MS);
    return *duration <= LONGEST_MS;
}

const char *pg_format_duration(struct pg_pool *pool, pg_millis duration)
{
    if (duration <= 0)
        return "0s";
    const struct unit *unit = units;
    while (duration < unit->length)
        unit++;
    const char *large =
        pg_format(pool, "%lld%s", (long long)(duration / unit->length), unit->short_name);
    pg_millis rest = duration % unit->length;
    if (!rest || rest < unit[1].length)
        return large;
    return pg_format(pool, "%s %lld%s", large, (long long)(rest / unit[1].length),
                     unit[1].short_name);
}

bool pg_parse_size(const char *string, uint64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    int64_t number;
    if (!read_digits(&string, &number))
        return false;
    const char *prefix = strchr(prefixes, *string ? toupper((unsigned char)*string++) : 'M');
    if (!prefix || (*string && strcasecmp(string, "B") != 0 && strcasecmp(string, "iB") != 0))
        return false;
    return !__builtin_mul_overflow(number, UINT64_C(1) << (10 * (prefix - prefixes + 1)), bytes);
}
