/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/answer_code.h"

#define FIRST_CODE 27000
#define CLAIMED_BY 0x40000000 /* plus the holder's job id, if that fits */

int pg_answer_code(struct pg_launch_reply reply)
{
    if (reply.answer == PG_ANSWER_CLAIMED && reply.holder < CLAIMED_BY)
        return CLAIMED_BY + (int)reply.holder;
    return FIRST_CODE + (int)reply.answer;
}

struct pg_launch_reply pg_answer_of_code(int code)
{
    if (code >= CLAIMED_BY)
        return (struct pg_launch_reply){PG_ANSWER_CLAIMED, (uint32_t)(code - CLAIMED_BY)};
    bool is_ours = code >= FIRST_CODE && code < FIRST_CODE + PG_ANSWER_COUNT;
    return (struct pg_launch_reply){.answer = is_ours ? (enum pg_answer)(code - FIRST_CODE)
                                                      : PG_ANSWER_NONE};
}
