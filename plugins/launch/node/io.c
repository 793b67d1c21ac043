/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/io.h"

#define FIRST_PAUSE_MS 62
#define MOST_DOUBLINGS 8 /* to 16 s: slurmstepd repeats its own messages every 15 s */

pg_deadline pg_io_deadline_in(struct pg_io *io, pg_millis duration)
{
    return io->now() + duration * PG_NS_PER_MS;
}

pg_millis pg_io_left_ms(struct pg_io *io, pg_deadline deadline)
{
    pg_deadline now = io->now();
    return deadline > now ? (deadline - now - 1) / PG_NS_PER_MS + 1 : 0;
}

bool pg_io_retry(struct pg_io *io, struct pg_retry *retry)
{
    pg_millis left = pg_io_left_ms(io, retry->deadline);
    unsigned doublings = retry->failures < MOST_DOUBLINGS ? retry->failures : MOST_DOUBLINGS;
    pg_millis longest = FIRST_PAUSE_MS << doublings;
    retry->failures++;
    /* A controller that comes back before the deadline should still be asked. */
    while (longest > left / 2 && longest > 4 * FIRST_PAUSE_MS)
        longest /= 2;
    pg_millis pause = longest - (pg_millis)(io->random() % (uint64_t)(longest * 3 / 4));
    io->sleep(pause < left ? pause : left);
    return pg_io_left_ms(io, retry->deadline);
}

struct pg_rpc_reply pg_io_ask(struct pg_io *io, const struct pg_rpc *rpc, pg_deadline deadline)
{
    struct pg_rpc_reply reply = io->ask(io, rpc, deadline);
    if (reply.status != PG_RPC_DONE)
        pg_fail(io->pool, &io->error, "slurmctld: %s", reply.error);
    return reply;
}

void pg_io_attempt(struct pg_io *io, void (*body)(struct pg_pool *pool, void *context),
                   void *context)
{
    struct pg_pool scratch = {0};
    struct pg_pool *lasting = io->pool;
    struct pg_error error = io->error;
    io->pool = &scratch;
    pg_pool_try(&scratch, body, context);
    io->hang_up(io);
    io->pool = lasting;
    io->error = error;
    pg_pool_clear(&scratch);
}
