/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages over a stream socket, under a deadline: a 32-bit length, then the encoded pairs. */
#ifndef PG_OS_CHANNEL_H
#define PG_OS_CHANNEL_H

#include "base/error.h"
#include "base/list.h"
#include "os/clock.h"

#define PG_CHANNEL_MAX_BYTES (64 * PG_MIB)

/*
 * After a failure the channel is of no more use. error->number is ETIMEDOUT at the deadline, and
 * EPIPE if the other end has gone.
 */
bool pg_channel_send(struct pg_pool *pool, int channel, pg_pairs message, pg_deadline deadline,
                     struct pg_error *error);
bool pg_channel_receive(struct pg_pool *pool, int channel, pg_pairs *message, pg_deadline deadline,
                        struct pg_error *error);

/*
 * Waits without end for a message that nothing follows until it is answered. If it fits in `room`,
 * that takes one system call, and the message points there.
 */
bool pg_channel_await(struct pg_pool *pool, int channel, char *room, size_t size,
                      pg_pairs *message);

/* Sends a question and receives its answer. */
bool pg_channel_ask(struct pg_pool *pool, int channel, pg_pairs question, pg_pairs *answer,
                    pg_deadline deadline, struct pg_error *error);

#endif
