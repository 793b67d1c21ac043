/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer to PG_JOB_SUBMIT_LUA_COPY, which carries a descriptor and so is no list of pairs. */
#ifndef PG_JOB_SUBMIT_LUA_COPY_NOTE_H
#define PG_JOB_SUBMIT_LUA_COPY_NOTE_H

#include <sys/types.h>

#include "os/clock.h"

struct pg_job_submit_lua_copy_note {
    pid_t pid;            /* 0 if no copy could be made */
    int channel;          /* of the copy */
    int lost_connections; /* that the script had, and the copy has not */
};

bool pg_job_submit_lua_copy_note_send(int channel, struct pg_job_submit_lua_copy_note note);
bool pg_job_submit_lua_copy_note_receive(int channel, struct pg_job_submit_lua_copy_note *note,
                                         pg_deadline deadline);

#endif
