/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/simulation/simulation.h"

const char *const sim_safeguard_names[SIM_SAFEGUARDS] = {
    [SIM_NO_SAFEGUARD] = "nothing",        [SIM_SAVED_RECORD] = "saved-record",
    [SIM_NOTE_OF_START] = "note-of-start", [SIM_DELIVERY_BEFORE_END] = "delivery-before-end",
    [SIM_START_CLAIM] = "start-claim",     [SIM_LAUNCH_ID] = "launch-id",
    [SIM_RANDOM_PAUSES] = "random-pauses",
};

const char *const sim_outcome_names[SIM_OUTCOMES] = {
    [SIM_JOB_STARTED_TWICE] = "BROKEN: a job started twice",
    [SIM_LOCK_STARTED_TWICE] = "BROKEN: a lock started twice",
    [SIM_GOOD_PILOT_REFUSED] = "BROKEN: a good pilot was refused without cause",
    [SIM_VERDICT_LOST] = "BROKEN: a verdict was never counted",
    [SIM_VERDICT_COUNTED_TWICE] = "BROKEN: a verdict was counted twice",
    [SIM_MARK_ERASED] = "BROKEN: a start mark was erased",
    [SIM_MARK_MISSING] = "BROKEN: a start left no mark",
    [SIM_LEFT_HELD] = "BROKEN: a job or a report was left over",
    [SIM_TWICE_AS_LAUNCH_FORGOTTEN] = "twice: Slurm forgot the launch",
    [SIM_TWICE_AS_MARK_FORGOTTEN] = "twice: a crash left neither mark nor entry before a requeue",
    [SIM_TWICE_AS_GRANT_FORGOTTEN] = "twice: the record forgot the grant of a lock",
    [SIM_STARTED] = "started",
    [SIM_STARTED_UNANSWERED] = "started with no answer",
    [SIM_RAN_AS_STEP] = "ran as a step",
    [SIM_REFUSED_AS_STARTED] = "refused as already started",
    [SIM_REFUSED_AS_CLAIMED] = "refused as already claimed",
    [SIM_REFUSED_AS_UNKNOWN] = "refused for want of an answer",
    [SIM_REFUSED_AFTER_GRANT] = "refused after a grant that it did not hear",
    [SIM_LOCK_PASSED_ON] = "started under a lock whose holder had left",
};
