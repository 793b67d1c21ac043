/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tag's place in an AdminComment, whether that is free text or a JSON object. */
#ifndef PG_CORE_ADMIN_COMMENT_H
#define PG_CORE_ADMIN_COMMENT_H

#include "base/pool.h"

#define PG_TAG_PREFIX "pilotguard:"

/* The fields of the first tag in a comment, or NULL. */
const char *pg_admin_comment_get(struct pg_pool *pool, const char *comment);

/* The comment without any tag, then with one of these fields unless they are NULL. */
const char *pg_admin_comment_set(struct pg_pool *pool, const char *comment, const char *fields);

#endif
