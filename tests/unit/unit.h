/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every unit test shares: cmocka, a pool, a scratch folder and seeded chance. */
#ifndef PG_TESTS_UNIT_UNIT_H
#define PG_TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"

/* Fresh for each test. */
extern struct pg_pool *pool;

#define TEST(sentence) static void sentence(void **state __attribute__((unused)))
#define CASE(sentence) cmocka_unit_test_setup_teardown(sentence, unit_begin, unit_end)
#define RUN(...)                                                                                   \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL) != 0;                                     \
    }

int unit_begin(void **state);
int unit_end(void **state);

/* cmocka 2 deprecates assert_in_range, and cmocka 1 lacks its successors. */
#define assert_between(value, least, most) assert_true((value) >= (least) && (value) <= (most))

#define assert_contains(text, part) unit_assert_contains(text, part, __FILE__, __LINE__)
void unit_assert_contains(const char *text, const char *part, const char *file, int line);

/* A path in this test's own folder, which is removed after it. */
const char *scratch_path(const char *name);
/* Writes such a file, and any folder above it, with mode 0600. Returns its path. */
const char *scratch_file(const char *name, const char *text);

/* A number below `bound`, from a sequence that is the same in every run. */
size_t random_below(size_t bound);
const char *random_text(const char *alphabet, size_t longest);

#endif
