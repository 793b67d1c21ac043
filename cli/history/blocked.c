/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/blocked.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

#define OVER_LIMIT "Ask for less in each pilot, or raise that limit of its QOS or account."

/* The first pattern that fits decides. */
static const struct pg_pair remedies[] = {
    {"PartitionTimeLimit",
     "Lower its --time to the partition's MaxTime, or use another partition."},
    {"PartitionNodeLimit", "Ask for a number of nodes that its partition allows, or use another."},
    {"PartitionConfig", "Ask for no more than the partition and its nodes have, or use another."},
    {"PartitionDown", "Have its partition set UP again, or use another."},
    {"PartitionInactive", "Have its partition set UP again, or use another."},
    {"BadConstraints", "No node fits it: correct its features, resources or excluded nodes."},
    {"MaxMemPerLimit", "Ask for less memory than MaxMemPerCPU or MaxMemPerNode allows."},
    {"InvalidAccount", "Give it an account that its user still has."},
    {"InvalidQOS", "Give it a QOS that its user still has."},
    {"AccountNotAllowed", "Use an account that its partition allows, or another partition."},
    {"QOSNotAllowed", "Use a QOS that its partition allows, or another partition."},
    {"DependencyNeverSatisfied", "Cancel it, or take its dependency away."},
    {"ReservationDeleted", "Cancel it, or give it another reservation and release it."},
    {"QOSMin*", "Ask for at least the minimum of its QOS, or use another QOS."},
    {"*Max*PerJob*", OVER_LIMIT},
    {"*Max*PerNode*", OVER_LIMIT},
    {"*Grp*RunMinutes*", NULL}, /* running jobs give those back */
    {"*Grp*Minutes*", "Its QOS or account has too little time left: have that raised."},
};

const char *pg_blocked_remedy(const struct pg_queued_job *job)
{
    /* Of several partitions, the reason is that of the one which Slurm tried last. */
    if (!job->reason || (!job->held && job->partition && strchr(job->partition, ',')))
        return NULL;
    /* Slurm lists the unavailable nodes to jobs that do not need them, too. */
    if (pg_equal(job->reason, "ReqNodeNotAvail") && !pg_empty(job->required_nodes) &&
        !pg_empty(pg_after(job->reason_detail, "ReqNodeNotAvail, UnavailableNodes:")))
        return "A node of its --nodelist is down or drained: resume that, or name another.";
    for (size_t i = 0; i < PG_COUNT(remedies); i++)
        if (fnmatch(remedies[i].key, job->reason, 0) == 0)
            return remedies[i].value;
    return NULL;
}
