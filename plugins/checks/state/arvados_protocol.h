/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one question that the Arvados worker is asked, and its answer. */
#ifndef PG_CHECKS_STATE_ARVADOS_PROTOCOL_H
#define PG_CHECKS_STATE_ARVADOS_PROTOCOL_H

#define PG_ARVADOS_PROGRAM "pilotguard-arvados"

/* The question. */
#define PG_ARVADOS_URL "url"
#define PG_ARVADOS_TOKEN_FILE "token_file"
#define PG_ARVADOS_CA_FILE "ca_file"
#define PG_ARVADOS_TIMEOUT_MS "millis"

/* The answer: an error, or else the other three. */
#define PG_ARVADOS_ERROR "error"
#define PG_ARVADOS_HTTP_STATUS "status"
#define PG_ARVADOS_BODY "body"
#define PG_ARVADOS_ATTEMPTS "attempts"

#endif
