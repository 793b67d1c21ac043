/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/board.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "core/config.h"
#include "core/message.h"

struct pg_board {
    atomic_bool posted;
    _Atomic pg_deadline promised; /* 0 until the first task has begun */
    size_t length;
    char bytes[8 * PG_MIB]; /* pages that are never written cost nothing */
};

struct pg_board *pg_board_create(void)
{
    void *board = mmap(NULL, sizeof(struct pg_board), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return board == MAP_FAILED ? NULL : board;
}

void pg_board_promise(struct pg_board *board, pg_millis duration)
{
    board->promised = pg_deadline_in(duration);
}

bool pg_board_post(struct pg_pool *pool, struct pg_board *board, pg_pairs message)
{
    struct pg_text encoded = {.pool = pool};
    pg_message_encode(&encoded, message);
    if (encoded.length > sizeof board->bytes)
        return false;
    memcpy(board->bytes, pg_text_string(&encoded), encoded.length);
    board->length = encoded.length;
    board->posted = true;
    return true;
}

bool pg_board_await(struct pg_board *board)
{
    pg_deadline at_first = pg_deadline_in(PG_DEFAULT_LAUNCH_TIMEOUT);
    for (pg_millis pause = 1; !board->posted; pause += pause < 20)
        if (!pg_deadline_pause(board->promised ? board->promised : at_first, pause))
            break;
    return board->posted;
}

pg_pairs pg_board_read(struct pg_pool *pool, struct pg_board *board)
{
    pg_pairs message = {0};
    if (board->posted)
        pg_message_decode(pool, pg_copy_bytes(pool, board->bytes, board->length), board->length,
                          &message);
    return message;
}
