/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one question that the proxy worker is asked, and its answer. */
#ifndef PG_CHECKS_TOKEN_PROXY_PROTOCOL_H
#define PG_CHECKS_TOKEN_PROXY_PROTOCOL_H

#define PG_PROXY_PROGRAM "pilotguard-proxy"

/* The question. */
#define PG_PROXY_TEXT "text" /* of the file */

/* The answer: a fault, or else the others. It holds nothing of the key. */
#define PG_PROXY_FAULT "fault" /* completes "FILE " */
#define PG_PROXY_CERTIFICATES "certificates"
#define PG_PROXY_NOT_BEFORE "not_before"     /* the latest in the chain, in Unix time */
#define PG_PROXY_NOT_AFTER "not_after"       /* the earliest */
#define PG_PROXY_FIRST_TO_END "first_to_end" /* the certificate which has that, from 1 */
#define PG_PROXY_VOMS_END "voms_end"         /* of its attributes, if it has any */

#endif
