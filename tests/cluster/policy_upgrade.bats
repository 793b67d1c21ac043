#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The policy while the package changes under a running slurmctld.

load ../harness/bats
load ../harness/released

setup() {
    need_released
    cluster_create
    guard_conf <<<$'PolicyTimeout=5s\nProfile=gateway MatchName=pilot-*'
    guard_policy <<'LUA'
function pilot_submit(job)
    if job.comment == "banned" then return pilot.refuse("banned by the site") end
    job.time_limit = 7
end
LUA
}

teardown() {
    report_on_failure
    cluster_stop
    undo_upgrade
}

policy_workers() {
    pgrep -P "$(daemon_pid slurmctld)" --runstates R,S pilotguard-pol
}

# workers_are PROGRAM: there are two, and both run it.
workers_are() {
    local pid count=0
    for pid in $(policy_workers); do
        [[ /proc/$pid/exe -ef $1 ]] || return
        count=$((count + 1))
    done
    ((count == 2))
}

replace_workers() {
    policy_workers | xargs kill -KILL
}

assert_policy_in_force() {
    assert_equal "$(job_field "$(submit -H -J pilot-1 --wrap true)" TimeLimit)" 00:07:00
    run ! submit -H -J pilot-1 --comment banned --wrap true
    assert_contains "$output" "banned by the site"
}

@test "the released plugin keeps its policy with this version's workers" {
    guard_on_released
    cluster_start
    wait_until workers_are "$RELEASED_PREFIX/libexec/pilotguard/pilotguard-policy"
    upgrade_workers
    replace_workers
    wait_until workers_are "$PREFIX/libexec/pilotguard/pilotguard-policy"
    assert_policy_in_force
}
