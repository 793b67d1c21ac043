/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reasons, and findings: a reason with the what and the where of one case. */
#ifndef PG_CORE_REASON_H
#define PG_CORE_REASON_H

#include "base/list.h"

enum pg_exit {
    PG_EXIT_NONE = 0,       /* only warns */
    PG_EXIT_UNKNOWN = 75,   /* could not find out */
    PG_EXIT_FORBIDDEN = 77, /* must not run */
    PG_EXIT_NEEDED = 78,    /* something needed is wrong */
};

/* Whose fault a failure can be. */
enum pg_scope {
    PG_OF_JOB,    /* that one job's, so it says nothing of the next */
    PG_OF_NODE,   /* the node's, or else the source's */
    PG_OF_SOURCE, /* the source's, on any node */
};

/* Reasons about pilots are in reasons.def. The doctor and `check` keep rows of their own. */
struct pg_reason {
    const char *name;
    enum pg_exit exit_code;
    const char *meaning, *remedy;
    enum pg_scope scope;
};

enum pg_reason_id {
#define REASON(id, ...) PG_##id,
#include "core/reasons.def"
#undef REASON
    PG_REASON_COUNT
};

extern const struct pg_reason pg_reasons[PG_REASON_COUNT];

/* NULL if there is none of that name. */
const struct pg_reason *pg_reason_named(const char *name);

enum pg_severity {
    PG_INFO,
    PG_WARNING,
    PG_ERROR,
};

const char *pg_severity_name(enum pg_severity severity);

/* Any other name, or NULL, gives PG_WARNING. */
enum pg_severity pg_severity_named(const char *name);

/* Each text is one printable line. */
struct pg_finding {
    const struct pg_reason *reason;
    enum pg_severity severity;
    const char *message; /* the thing and the place */
    const char *detail;  /* a likely cause, or NULL */
    const char *remedy;  /* the next step */
    bool blames_node;    /* the site declared what failed, so no user can have brought it about */
};
typedef PG_LIST(struct pg_finding) pg_findings;

/*
 * Adds a finding with the reason's own remedy: an error, or a warning if the reason has no exit
 * code. The result is there to be adjusted, until the next finding is added.
 */
struct pg_finding *pg_add_finding(struct pg_pool *pool, pg_findings *findings,
                                  enum pg_reason_id reason, const char *format, ...) PG_PRINTF(4);

/* The error that decides, or NULL: the first that is certain, else the first of all. */
const struct pg_finding *pg_findings_error(pg_findings findings);

/* "pilotguard: REASON: message", then detail and remedy, indented. No last newline. */
const char *pg_finding_text(struct pg_pool *pool, const struct pg_finding *finding);

/* Findings inside a message. Decoding drops those of an unknown reason. */
void pg_findings_encode(struct pg_pool *pool, pg_pairs *message, pg_findings findings);
pg_findings pg_findings_decode(struct pg_pool *pool, pg_pairs message);

#endif
