/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Words of a container call that can be told without reading the script around them. */
#ifndef PG_CHECKS_SCAN_RUNTIME_WORDS_H
#define PG_CHECKS_SCAN_RUNTIME_WORDS_H

#include <stdbool.h>

/* Where a runtime's name stands in the text with a verb after it, or NULL. */
const char *pg_find_call_in_text(const char *text);

/* False for an image that the runtime must pull or convert, such as docker://NAME. */
bool pg_image_is_path(const char *image);

#endif
