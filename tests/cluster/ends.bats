# SPDX-License-Identifier: GPL-2.0-or-later
# What the commands show of how each pilot ended, and of the state of its source.
load ../harness/bats
load ../harness/backoff
load ../harness/outage
load ../harness/queue

setup_file() {
    create_with_slots 2 2
    install_probe
    slurm_conf PreemptType=preempt/partition_prio PreemptMode=CANCEL MaxJobCount=100 \
        "PartitionName=urgent Nodes=ALL PriorityTier=2"
    guard_conf <<END
Profile=plain MatchName=plain
Profile=scripted MatchScript=my_worker
Profile=glideins MatchName=glidein Check=$CLUSTER/etc/probe
Profile=tokens MatchName=pilot Token=$WORK/idtoken
Profile=capped MatchName=capped MaxPilots=70
END
    # As on a login node: the same profiles, and none of the controller's files.
    sed "s|^DataDir=.*|DataDir=$WORK/elsewhere|" "$GUARD_CONF" | put_file "$CLUSTER/etc/login.conf"
    export LOGIN=--config=$CLUSTER/etc/login.conf
    cluster_start
}

teardown() {
    report_on_failure
    open_partition
    cancel_all_jobs
}

# start_pilot SBATCH_ARGUMENT...: prints its id.
start_pilot() {
    local job
    job=$(submit -J plain "$@" --wrap 'sleep 600')
    wait_until journal_has 1 ".job_id == $job and .event == \"launch\"" && echo "$job"
}

has_metric() {
    pilotguard metrics | grep -qxF "pilotguard_$1"
}

@test "a time limit, a cancel and a preemption are each told, and none is a failure" {
    declare -A jobs=([TIMEOUT]=$(start_pilot -w c1) [CANCELLED]=$(start_pilot -w c1)
        [PREEMPTED]=$(start_pilot -w c2))
    scontrol update "JobId=${jobs[TIMEOUT]}" EndTime=now+5
    scancel "${jobs[CANCELLED]}"
    submit -p urgent -w c2 -N 1 -n 2 --wrap true
    for state in "${!jobs[@]}"; do
        wait_until -t 240 has_metric "ends_total{profile=\"plain\",state=\"$state\"} 1"
        assert_matches "$(pilotguard why "${jobs[$state]}")" "Started.*Left the queue. It ended $state"
        assert_matches "$(pilotguard report)" "plain +$state +1 "
    done
    wait_until queue_is_empty
    assert_equal "$(pilotguard list --ended --json | jq -c '[.pilots[].state] | sort')" \
        '["CANCELLED","PREEMPTED","TIMEOUT"]'
    assert_equal "$(pilotguard report --json | jq -c '[.decisions, .totals.started, .totals.lost]')" '[6,3,0]'
    assert_lacks "$(pilotguard metrics)" 'event="left",outcome="allowed"'
    assert_equal "$(pilotguard backoff)" "No source is failing."
}

@test "a pilot whose AdminComment is overwritten before its launch is never called ordinary" {
    close_partition
    named=$(submit -J plain --wrap true)
    scripted=$(submit -J anything --wrap ': my_worker')
    ordinary=$(submit -J ordinary --wrap true)
    scontrol update "JobId=$named,$scripted,$ordinary" AdminComment='cloud: over quota'
    wait_until journal_has 1 '.job.name == "anything"'
    assert_matches "$(pilotguard why "$scripted")" 'profile "scripted".*overwritten, and now says: cloud: over quota'
    assert_contains "$(as_user pilotguard why "$named" "$LOGIN")" 'pilot of profile "plain"'
    assert_contains "$(as_user pilotguard why "$scripted" "$LOGIN")" 'may be a pilot'
    assert_contains "$(pilotguard why "$ordinary")" 'is not a pilot'
}

@test "a node that a source avoids is named, although the source succeeds elsewhere" {
    break_node c1
    job_is "$(run_job -J glidein -w c1 --wrap true)" FAILED
    job_is "$(run_job -J glidein -w c2 --wrap true)" COMPLETED
    wait_until source_is glideins "" '.failures == 0 and .avoided_nodes == ["c1"] and .state == "flowing"'
    assert_matches "$(pilotguard backoff)" "^ID .*flowing.*keeps off c1"
    assert_contains "$(pilotguard status)" "glideins $JOB_USER"$'\n  keeps off c1'
    has_metric 'avoided_nodes{mode="enforce"} 1'
    job=$(submit -J glidein --begin=now+600 --wrap true)
    wait_until excludes "$job" c1
    assert_contains "$(pilotguard why "$job")" "It keeps off c1"

    assert_contains "$(pilotguard backoff --clear glideins)" "Cleared 1 source, and released 0"
    assert_equal "$(pilotguard backoff)" "No source is failing."
}

@test "a probing source shows its next probe, and --clear counts the pilots that it lets go" {
    echo garbage | install -o "$JOB_USER" -m 600 /dev/stdin "$WORK/idtoken"
    close_partition
    for _ in 1 2 3; do
        last=$(submit -J pilot -p main --wrap true)
    done
    own=$(submit -J pilot --begin=now+3600 --wrap true)
    fail_pilots 3 -J pilot -p urgent
    wait_until is_put_off "$last"
    wait_until source_is tokens "" '.state == "probing"'
    assert_matches "$(pilotguard backoff)" "probing: its pilots wait, and the next probe is at 2"
    assert_matches "$(pilotguard status)" "tokens $JOB_USER .* probe in [0-9]+s"
    assert_contains "$(pilotguard why "$last")" "It waits because its source is probing"
    has_metric 'probing_sources{mode="enforce"} 1'

    assert_equal "$(pilotguard backoff --clear tokens)" "Cleared 1 source, and released 3 waiting pilots."
    run ! is_put_off "$last"
    is_put_off "$own"
}

@test "status warns before MaxJobCount, and names the source that fills the queue" {
    assert_lacks "$(pilotguard status)" MaxJobCount
    submit -J capped --hold --array 1-70 --wrap true
    run -0 pilotguard status
    assert_matches "$output" "queue +warn +[89][0-9] jobs of MaxJobCount=100, 70 from capped $JOB_USER"
    assert_contains "$output" "is at MaxPilots=70"
}
