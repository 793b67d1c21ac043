/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells text that holds a token, a key or a proxy, and so must never be shown. */
#ifndef PG_CORE_CREDENTIAL_TEXT_H
#define PG_CORE_CREDENTIAL_TEXT_H

/* Where the first JWT or PEM block in the text starts, plain or wrapped in base64; or NULL. */
const char *pg_credential_find(const char *text);

#endif
