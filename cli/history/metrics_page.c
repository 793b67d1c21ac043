/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/metrics_page.h"

void pg_page_begin_family(struct pg_page *page, const char *name, const char *type,
                          const char *help)
{
    page->family = pg_format(page->cli->pool, "pilotguard_%s", name);
    pg_text_format(&page->text, "# HELP %s %s\n# TYPE %s %s\n", page->family, help, page->family,
                   type);
}

static void add_label(struct pg_text *text, const char *name, const char *value)
{
    pg_text_format(text, "%s=\"", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            pg_text_add_char(text, '\\');
        pg_text_add_char(text, *value);
    }
    pg_text_add_char(text, '"');
}

void pg_page_add_sample(struct pg_page *page, const char *suffix, const char *names,
                        const char *values, double number)
{
    struct pg_pool *pool = page->cli->pool;
    pg_strings name_list = pg_split(pool, names, ',');
    pg_strings value_list = pg_split(pool, values, '\t');
    if (name_list.count != value_list.count)
        return;
    const char *name = pg_format(pool, "%s%s", page->family, suffix);
    json_t *labels = json_object();
    pg_text_add(&page->text, name);
    for (size_t i = 0; i < name_list.count; i++) {
        const char *value = pg_printable(pool, value_list.items[i]);
        pg_text_add_char(&page->text, i ? ',' : '{');
        add_label(&page->text, name_list.items[i], value);
        json_object_set_new(labels, name_list.items[i], json_string(value));
    }
    pg_text_format(&page->text, "%s %.15g\n", name_list.count ? "}" : "", number);
    json_array_append_new(page->samples,
                          json_pack("{ss so sf}", "name", name, "labels", labels, "value", number));
}

void pg_page_add_gauge(struct pg_page *page, const char *name, const char *help, double number)
{
    pg_page_begin_family(page, name, "gauge", help);
    pg_page_add_sample(page, "", NULL, NULL, number);
}
