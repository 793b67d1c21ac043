#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Nodes that never register with a new controller, and are not dead for all that.

load ../harness/bats
load ../harness/doctor

# The doctor gives a node a minute to register, so it is shown its own look an hour later.
findings_an_hour_later() {
    doctor --save "$WORK/look" >/dev/null
    jq '.snapshot.now += 3600' "$WORK/look" >"$WORK/later"
    doctor --from "$WORK/later" | jq -c '[.findings[] | [.reason, .node]]'
}

@test "an EXTERNAL node is neither stale nor awaited" {
    need_slurm 25.05
    doctor_cluster 1
    cluster_start
    scontrol create NodeName='e[1-4]' NodeAddr=x,x,x,x CPUs=4 State=EXTERNAL
    node_is e1 'IDLE*EXTERNAL*'

    assert_equal "$(findings_an_hour_later)" '[]'
    pilotguard wait nodes --timeout 30s
    pilotguard wait placement --timeout 30s --nodes c1,e1
}

@test "a FUTURE node, and one whose registration Slurm has refused, are neither dead nor awaited" {
    doctor_cluster 1
    slurm_conf SlurmdParameters=shutdown_on_reboot \
        "NodeName=c1 NodeAddr=$CLUSTER_HOST Port=$(cluster_port 1) CPUs=1" \
        "NodeName=f1 NodeAddr=$CLUSTER_HOST Port=$(cluster_port 2) State=FUTURE" \
        "NodeName=small NodeAddr=$CLUSTER_HOST Port=$(cluster_port 3) RealMemory=99999999"
    cluster_start
    node_start small
    wait_until node_is small '*INVALID_REG*'
    daemon_stop slurmctld
    controller_start -R # which keeps the flag

    pilotguard wait nodes --timeout 30s
    assert_equal "$(findings_an_hour_later)" '[]'
}
