#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How many processes a launch costs, and what sharing one must not cost.

load ../harness/bats
load ../harness/dead_mount
load ../harness/launch_checks

setup() {
    cluster_create 1
    guard_on
    mint_token "$WORK/idtoken"
    mkdir "$WORK"/{a,b,c}
    NEEDS="BackoffAfter=0 Token=$WORK/idtoken Bind=$WORK/a,$WORK/b,$WORK/c"
}

teardown() {
    report_on_failure
    cluster_stop
}

start_traced() {
    munge_start
    controller_start
    slurm_daemon_start c1 strace -f --seccomp-bpf -qq -e trace=%process -e signal=none \
        -o "$CLUSTER/trace" slurmd -D -N c1
    daemon_await c1 node_is_up c1
}

forks_so_far() {
    grep -E '^[0-9]+ +(clone3?|v?fork)\(' "$CLUSTER/trace" | grep -vc CLONE_THREAD || :
}

# forks_of NAME: on the node, from the submission of such a job to its end.
forks_of() {
    local before job
    before=$(forks_so_far)
    job=$(pilot "$1") && assert_runs "$job" && echo $(($(forks_so_far) - before))
}

# adds_at_most COUNT: a busy machine can make a check slow, so callers try until none was.
adds_at_most() {
    local control forks
    control=$(forks_of analysis) && forks=$(forks_of pilot) || return
    echo "an ordinary job forks $control times, and a pilot $forks"
    ((control > 0 && forks > control && forks - control <= $1))
}

@test "a healthy pilot with a token and three binds adds three forks, and ClaimDir one more" {
    need_root
    need_tool strace
    guard_conf <<<"Profile=p MatchName=pilot $NEEDS"
    start_traced
    forks_of analysis
    wait_until adds_at_most 3

    mkdir "$CLUSTER/claims"
    echo "version=1 id=0123456789abcdef" >"$CLUSTER/claims/.pilotguard-claims"
    guard_conf_in_force <<<"ClaimDir=$CLUSTER/claims"$'\n'"Profile=p MatchName=pilot $NEEDS"
    wait_until adds_at_most 4
}

@test "each path on a dead mount is named, and the checks behind them still run" {
    need_root
    mount_dead "$WORK/dead"
    guard_conf <<END
LaunchTimeout=5s
Profile=p MatchName=pilot Bind=$WORK/dead/1,$WORK/dead/2,$WORK/dead/3,$WORK/a Mount=$WORK/b
END
    cluster_start
    assert_refused "$(pilot pilot)" 78 mount-missing "$WORK"/dead/{1,2,3}" gave no answer"
}

@test "no more than 16 checks run at once, the site's first, and those left out are named" {
    need_root
    mount_dead "$WORK/dead"
    guard_conf <<END
LaunchTimeout=8s
Profile=p MatchName=pilot Bind=$(seq -s , -f "$WORK/dead/%g" 10) Mount=$WORK/b
END
    cluster_start
    job=$(pilot pilot --pilot-bind="$(seq -s , -f dead/own%g 8)")
    assert_refused "$job" 78 mount-missing "no time was left for $WORK/dead/own8 on c1"
    assert_equal "$(job_output "$job" | grep -c 'dead/.* gave no answer')" 16
}

@test "a process that has run a program takes no other check" {
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\necho $PPID >>%s\n' "$WORK/parents" | install /dev/stdin "$WORK/test"
    guard_conf <<<"Profile=p MatchName=pilot $NEEDS Check=\"$(seq -s , -f "$WORK/test %g" 20)\""
    cluster_start
    assert_runs "$(pilot pilot)"
    assert_equal "$(sort -u "$WORK/parents" | wc -l)" 20
}

@test "a hung DataDir holds no pilot, and hides no fault" {
    need_root
    sed -i "s|\$| config=$CLUSTER/etc/node.conf|" "$CLUSTER/etc/plugstack.conf"
    guard_conf <<<"Profile=p MatchName=pilot $NEEDS"
    sed "1s|.*|LaunchTimeout=10s DataDir=$WORK/dead/data|" "$GUARD_CONF" | put_file "$CLUSTER/etc/node.conf"
    mount_dead "$WORK/dead"
    cluster_start
    assert_runs "$(pilot pilot)"
    rmdir "$WORK/c"
    assert_refused "$(pilot pilot)" 78 bind-missing
    assert_contains "$(daemon_log c1)" "cannot use $WORK/dead/data"
}
