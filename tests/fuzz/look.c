/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A saved look, the doctor's memory with it: whatever is read can be examined and remembered. */

#include <stdlib.h>

/* NOLINTBEGIN(bugprone-suspicious-include): they are part of the command, not of the library. */
#include "cli/doctor/black_hole_node.c"
#include "cli/doctor/codec.c"
#include "cli/doctor/diagnosis.c"
#include "cli/doctor/exam.c"
#include "cli/doctor/maint_reservation.c"
#include "cli/doctor/memory.c"
#include "cli/doctor/replacement_loop.c"
#include "cli/doctor/shared_address.c"
#include "cli/doctor/slow_epilog.c"
#include "cli/doctor/snapshot.c"
#include "cli/doctor/stale_node.c"
#include "cli/doctor/stuck_power_down.c"
#include "cli/doctor/topology_missing.c"
#include "cli/doctor/unresponsive_powered_down.c"
#include "cli/doctor/zombie_node.c"
/* NOLINTEND(bugprone-suspicious-include) */

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct pg_pool pool = {0};
    struct pg_look look;
    struct pg_error error;
    if (pg_look_decode(&pool, pg_copy_bytes(&pool, (const char *)bytes, length), &look, &error)) {
        const struct pg_exam *exam = pg_examine(&pool, &look.snapshot, &look.memory, look.limits);
        if (!pg_memory_decode(&pool, pg_memory_encode(&pool, &exam->memory), &look.memory, &error))
            abort();
    }
    pg_pool_clear(&pool);
    return 0;
}
