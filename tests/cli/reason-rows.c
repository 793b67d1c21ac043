/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints the table of reasons as the rows of docs/reference/reasons.md. */
#include <stdio.h>

#include "core/reason.h"

int main(void)
{
    for (const struct pg_reason *reason = pg_reasons; reason < pg_reasons + PG_REASON_COUNT;
         reason++) {
        printf("| `%s` | ", reason->name);
        if (reason->exit_code)
            printf("%d", (int)reason->exit_code);
        else
            printf("warns");
        printf(" | %s | %s |\n", reason->meaning, reason->remedy);
    }
    return 0;
}
