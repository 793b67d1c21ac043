/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A page of metrics, in Prometheus's text format. */
#ifndef PG_CLI_HISTORY_METRICS_PAGE_H
#define PG_CLI_HISTORY_METRICS_PAGE_H

#include "cli/cli.h"

/* The same samples are gathered as text and as JSON. */
struct pg_page {
    struct pg_cli *cli;
    struct pg_text text;
    json_t *samples;
    const char *family;
};

void pg_page_begin_family(struct pg_page *page, const char *name, const char *type,
                          const char *help);
/* `names` has commas between the labels' names, and `values` has tabs between their values. */
void pg_page_add_sample(struct pg_page *page, const char *suffix, const char *names,
                        const char *values, double number);
/* A family of one sample. */
void pg_page_add_gauge(struct pg_page *page, const char *name, const char *help, double number);

#endif
