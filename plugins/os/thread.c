/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/thread.h"

#include <signal.h>

#include "os/clock.h"

bool pg_thread_start(pthread_t *thread, void *(*body)(void *context), void *context)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, body, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool pg_thread_join(pthread_t thread, pg_millis timeout)
{
    pg_deadline deadline = pg_deadline_in(timeout);
    while (pthread_tryjoin_np(thread, NULL) != 0) {
        if (!pg_deadline_pause(deadline, 5)) {
            pthread_detach(thread);
            return false;
        }
    }
    return true;
}
