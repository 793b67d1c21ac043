# SPDX-License-Identifier: GPL-2.0-or-later
# A controller that is killed forgets its last launches. Its pilots still start once.
load ../harness/bats
load ../harness/outage

setup() {
    cluster_create 2
    slurm_conf "PartitionName=main Nodes=c1 Default=YES"
    guard_on
    echo '{"state": "Locked", "lock_count": 1}' >"$WORK/state"
    guard_conf <<END
LaunchTimeout=30s
Profile=gateway MatchName=pilot
Profile=file MatchName=file MatchUser=$JOB_USER State=file StateSource=$WORK/state
END
}

teardown() {
    report_on_failure
    cluster_stop
}

# A backup takes the partitions from the saved state too.
save_state() {
    mkdir "$CLUSTER/state.before"
    cp "$CLUSTER"/state/{job,part}_state "$CLUSTER/state.before"
}

# Runs four pilots on c1. In the saved state they are pending, and their partition is down.
launch_four() {
    cluster_start
    scontrol update PartitionName=main State=DOWN
    submit -J pilot --wrap 'echo run >>runs; sleep 600' 2>/dev/null
    submit -J pilot --array 1-3 --wrap 'echo run >>runs; sleep 600' 2>/dev/null
    daemon_stop slurmctld
    save_state
    controller_start
    wait_until node_is_up c1
    scontrol update PartitionName=main State=UP
    wait_until lines_are "$WORK/runs" 4
    # The ledger is written just after the node has its answer.
    [[ ! -s $CLUSTER/etc/plugstack.conf ]] ||
        wait_until awk '/ c1$/ { n++ } END { exit n < 4 }' "$CLUSTER/state/pilotguard/launches.1"
}

# Slurm saves its jobs every five seconds. This makes certain of a kill that comes before that.
kill_before_save() {
    daemon_stop slurmctld KILL
    cp "$CLUSTER"/state.before/* "$CLUSTER/state"
}

relaunch_on() {
    slurm_conf "PartitionName=main Nodes=$1 Default=YES"
}

# assert_refused_again NODE REST_OF_TAG. The update also makes the scheduler run at once.
assert_refused_again() {
    wait_until node_is_up "$1"
    scontrol update PartitionName=main State=UP Nodes="$1"
    wait_until queue_is_empty
    lines_are "$WORK/runs" 4
    assert_equal "$(squeue -h -t all -O admin_comment:200 | without_submit_id |
        grep -c "launch=refused,reason=already-started,node=$1$2")" 4
}

@test "without the guard, a controller that restarts runs them again" {
    guard_off
    launch_four
    kill_before_save
    relaunch_on c2
    controller_start
    wait_until lines_are "$WORK/runs" 8
}

@test "a controller that restarts does not start them again, with no ClaimDir" {
    launch_four
    kill_before_save
    relaunch_on c2
    controller_start
    assert_refused_again c2 ,started=c1
}

@test "nor does its backup" {
    need_root
    add_backup
    launch_four
    relaunch_on c2
    backup_start
    kill_before_save
    wait_until log_has backup "$IN_CONTROL"
    assert_refused_again c2 ,started=c1
}

@test "damage to the record costs only the lines that it touches" {
    launch_four
    kill_before_save
    record=$CLUSTER/state/pilotguard/launches.1
    cat <(printf 'junk\0\0\n0 1 2') "$record" <(printf 'torn 12') >"$record.new"
    mv "$record.new" "$record"
    relaunch_on c2
    controller_start
    assert_refused_again c2 ,started=c1
    log_has slurmctld "passed over 3 damaged lines of the ledger"
}

@test "with the record lost, a node still does not start what it has started" {
    launch_four
    kill_before_save
    rm -r "$CLUSTER/state/pilotguard"
    daemon_crash c1
    rm -r "${CLUSTER:?}"/spool/c1/*
    node_start c1
    controller_start
    assert_refused_again c1 ,started=c1
}

@test "with the record lost, ClaimDir keeps them from starting on another node" {
    sed -i "1s|\$| ClaimDir=$CLUSTER/claims|" "$GUARD_CONF"
    pilotguard check --init
    launch_four
    kill_before_save
    rm -r "$CLUSTER/state/pilotguard"
    relaunch_on c2
    controller_start
    assert_refused_again c2 ""
}

@test "of twelve jobs that race for one lock, one starts, and none after a crash" {
    relaunch_on c1,c2
    cluster_start
    for round in before after; do
        jobs=$(for n in {1..12}; do
            submit --hold -J file -w "c$((n % 2 + 1))" -o "$round-%j.out" --wrap 'echo run >>runs'
        done | paste -sd,)
        scontrol release "$jobs"
        wait_until queue_is_empty
        lines_are "$WORK/runs" 1
        daemon_stop slurmctld KILL
        controller_start -c
        wait_until node_is_up c1
    done
    assert_equal "$(cat "$WORK"/after-*.out | grep -c '^pilotguard: already-claimed: lock 1 of file')" 12
}

# id_goes_to JOB_NAME: sets `old` to the id of a launch that Slurm forgot, and of that held job.
id_goes_to() {
    echo 'Profile=site MatchName=site-{site}' >>"$GUARD_CONF"
    add_gate
    cluster_start
    daemon_stop slurmctld
    save_state
    controller_start
    close_gate
    old=$(submit -J site-old --wrap true)
    wait_until launches_wait 1
    # Or the controller would hear of the launch, and kill it.
    daemon_signal c1 STOP
    kill_before_save
    controller_start
    assert_equal "$(submit --hold -J "$1" --wrap true)" "$old"
    open_gate
    wait_until journal_has 1 '.event == "launch"'
    daemon_signal c1 CONT
    journal_has 1 '.event == "launch" and .captures.site == "old"'
}

@test "a launch that Slurm forgot leaves alone the new pilot that got its id" {
    id_goes_to site-new
    assert_equal "$(job_comment "$old")" pilotguard:profile=site,site=new
}

@test "and the ordinary job of the same user that got it" {
    id_goes_to analysis
    assert_lacks "$(scontrol show job "$old")" AdminComment=
}
