/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A process that revokes a claim if its taker never reports it. A link that was sent to a silent
 * NFS server cannot be called back, and lands long after the taker was killed at its deadline.
 */
#ifndef PG_CHECKS_CLAIM_CLAIM_WATCHER_H
#define PG_CHECKS_CLAIM_CLAIM_WATCHER_H

#include "checks/claim/claim_file.h"
#include "os/worker.h"

/*
 * Watches the claim `files->self`, which needs its nonce. Unless it is dismissed, it revokes that
 * once the caller has died. If it cannot be started, the claim simply holds. So it does if the
 * watcher is killed first, or if the next taker is of a release that knows no revocations.
 */
struct pg_worker pg_claim_watcher_start(const struct pg_claim_files *files, pg_deadline deadline);

/* After one of these two, the watcher is no longer the caller's. Both take {0}. */
void pg_claim_watcher_dismiss(struct pg_worker *watcher);
void pg_claim_watcher_revoke(struct pg_worker *watcher);

#endif
