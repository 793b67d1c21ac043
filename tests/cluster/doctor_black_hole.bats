#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One node lacks what a source's pilots need, and the others have it.

load ../harness/bats
load ../harness/doctor

c1_listens() {
    [[ $(ss -Htln "sport = $(cluster_port 1)") ]]
}

@test "a node where one source keeps failing is drained only by name, and pilots then go elsewhere" {
    need_root
    doctor_cluster 2
    guard_conf <<<"Profile=gateway MatchName=pilot-{site} BackoffAfter=0 Bind=$WORK/storage/scratch"
    cluster_start
    mkdir -p "$WORK/storage/scratch"
    # c1 comes back with an empty folder where the storage should be mounted.
    daemon_stop c1
    slurm_daemon_start c1 unshare --mount sh -c "mount -t tmpfs none $WORK/storage && exec slurmd -D -N c1"
    wait_until c1_listens
    for node in c1 c2 c1 c1; do
        run_job -J pilot-STFC -w "$node" --wrap true
    done
    wait_until is_due black-hole-node

    run -1 doctor --fix
    assert_equal "$(finding black-hole-node '[.node, .profiles, .fixed]')" '["c1",["gateway"],false]'
    assert_contains "$(finding black-hole-node .message)" bind-missing
    no_action_was_taken

    run -0 doctor --fix=black-hole-node
    assert_equal "$(sinfo -h -t drain -o '%N %E')" "c1 pilotguard: black-hole-node"
    job=$(run_job -J pilot-STFC --wrap true)
    job_is "$job" COMPLETED

    scontrol update NodeName=c1 State=RESUME
    run -0 doctor --fix=black-hole-node --grace 0 --cooldown 0
    assert_equal "$(jq -c .findings <<<"$output")" '[]'
}
