/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread of our own inside a daemon. */
#ifndef PG_OS_THREAD_H
#define PG_OS_THREAD_H

#include <pthread.h>

#include "base/units.h"

/* It takes no signal: those are for the daemon's own threads. */
bool pg_thread_start(pthread_t *thread, void *(*body)(void *context), void *context);

/* False if it has not ended in time. It is then left behind, and must keep what it uses. */
bool pg_thread_join(pthread_t thread, pg_millis timeout);

#endif
