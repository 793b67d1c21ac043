/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From findings to a verdict: what a profile lets pass, and what the tag says afterwards. */
#ifndef PG_CORE_VERDICT_H
#define PG_CORE_VERDICT_H

#include "core/config.h"
#include "core/policy.h"
#include "core/tag.h"

/* The mode for a job that has its tag already: no stricter than when it was submitted. */
enum pg_mode pg_verdict_mode(const struct pg_profile *profile, const struct pg_tag *tag);

/* Do Warn=, OnUnknown= or OnPolicyError= make a warning of this reason? */
bool pg_verdict_only_warns(const struct pg_config *config, const struct pg_profile *profile,
                           const struct pg_reason *reason);
/* Turns those errors into warnings. */
void pg_verdict_soften(const struct pg_config *config, const struct pg_profile *profile,
                       pg_findings *findings);

/* Adds the finding for a policy that refuses or fails, and returns true if it accepts. */
bool pg_verdict_hear_policy(struct pg_pool *pool, const struct pg_policy_answer *answer,
                            pg_findings *findings);

/* Turns the waived errors into warnings, if they are about a token or a bind. */
void pg_verdict_waive(const struct pg_policy_answer *answer, pg_findings *findings);

/* `started_on` is NULL if that is not known. */
void pg_verdict_find_started(struct pg_pool *pool, pg_findings *findings, uint32_t job_id,
                             const char *started_on, const char *node);
/* `holder` names the launch that has the lock. */
void pg_verdict_find_claimed(struct pg_pool *pool, pg_findings *findings, const char *lock,
                             bool is_counted, const char *holder);
/* For a restarted job whose tag is out of reach. OnUnknown= does not soften this. */
void pg_verdict_find_mark_unknown(struct pg_pool *pool, pg_findings *findings, uint32_t job_id,
                                  const char *node);

/* The error that stops the job, or NULL: in observe mode, none does. */
const struct pg_finding *pg_verdict_refusal(const struct pg_tag *tag, pg_findings findings);

/* Writes the outcome of a launch on `node` into the tag. A start mark is never taken away. */
void pg_verdict_mark(struct pg_pool *pool, struct pg_tag *tag, pg_findings findings,
                     const char *node);

/* The findings for a person, with the deciding one first. "" if there are none. */
const char *pg_verdict_text(struct pg_pool *pool, const struct pg_tag *tag, pg_findings findings);

/*
 * For whatever is told to the submitter of a job that is accepted, or may be at the next try. It
 * goes to sbatch's stderr, so numbers and "error" do no harm: the blahp, Dask, Parsl and TaskVine
 * parse stdout alone, and Arvados neither. But
 *  - ARC runs it as shell, so each line starts with our name, and nothing in it quotes, expands,
 *    redirects or ends a command;
 *  - ARC and RADICAL-SAGA look in it for "Submitted batch job";
 *  - Dask fails if it is not UTF-8.
 */
const char *pg_verdict_harmless(struct pg_pool *pool, const char *lines);

#endif
