/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/pairs_codec.h"

static bool fail(struct pg_pool *pool, struct pg_error *error, int number)
{
    if (number == ETIMEDOUT)
        pg_fail(pool, error, "it gave no answer in time");
    else if (number == EPIPE)
        pg_fail(pool, error, "it ended without an answer");
    else
        pg_fail(pool, error, "%s", strerror(number));
    error->number = number;
    return false;
}

/* Moves all the bytes in the direction of POLLIN or POLLOUT. Returns 0 or an errno. */
static int transfer(int channel, short direction, void *bytes, size_t length, pg_deadline deadline)
{
    for (size_t done = 0; done < length;) {
        char *at = (char *)bytes + done;
        ssize_t moved = direction == POLLIN
                            ? recv(channel, at, length - done, MSG_DONTWAIT)
                            : send(channel, at, length - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno == ECONNRESET)
            return EPIPE;
        else if (errno != EAGAIN && errno != EINTR)
            return errno;
        else if (!pg_deadline_poll(deadline, channel, direction))
            return ETIMEDOUT;
    }
    return 0;
}

bool pg_channel_send(struct pg_pool *pool, int channel, pg_pairs message, pg_deadline deadline,
                     struct pg_error *error)
{
    uint32_t length = 0;
    struct pg_text frame = {.pool = pool};
    pg_text_add_bytes(&frame, (const char *)&length, sizeof length);
    pg_pairs_encode(&frame, message);
    if (frame.length > PG_CHANNEL_MAX_BYTES)
        return fail(pool, error, EMSGSIZE);
    length = (uint32_t)(frame.length - sizeof length);
    memcpy(frame.bytes, &length, sizeof length);

    int number = transfer(channel, POLLOUT, frame.bytes, frame.length, deadline);
    return number == 0 || fail(pool, error, number);
}

bool pg_channel_receive(struct pg_pool *pool, int channel, pg_pairs *message, pg_deadline deadline,
                        struct pg_error *error)
{
    uint32_t length = 0;
    int number = pg_deadline_poll(deadline, channel, POLLIN)
                     ? transfer(channel, POLLIN, &length, sizeof length, deadline)
                     : ETIMEDOUT;
    if (number || length > PG_CHANNEL_MAX_BYTES)
        return fail(pool, error, number ? number : EMSGSIZE);

    char *bytes = pg_alloc(pool, length, 1);
    number = transfer(channel, POLLIN, bytes, length, deadline);
    if (number)
        return fail(pool, error, number);
    return pg_pairs_decode(pool, bytes, length, message) || fail(pool, error, EBADMSG);
}

bool pg_channel_await(struct pg_pool *pool, int channel, char *room, size_t size, pg_pairs *message)
{
    uint32_t length;
    size_t done = 0;
    while (done < sizeof length) {
        ssize_t moved = recv(channel, room + done, size - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    memcpy(&length, room, sizeof length);
    char *bytes = room + sizeof length;
    done -= sizeof length;
    if (length > PG_CHANNEL_MAX_BYTES || done > length)
        return false;
    if (length > size - sizeof length)
        bytes = memcpy(pg_alloc(pool, length, 1), bytes, done);
    return transfer(channel, POLLIN, bytes + done, length - done, PG_NEVER) == 0 &&
           pg_pairs_decode(pool, bytes, length, message);
}

bool pg_channel_ask(struct pg_pool *pool, int channel, pg_pairs question, pg_pairs *answer,
                    pg_deadline deadline, struct pg_error *error)
{
    return pg_channel_send(pool, channel, question, deadline, error) &&
           pg_channel_receive(pool, channel, answer, deadline, error);
}
