# SPDX-License-Identifier: GPL-2.0-or-later
# What may happen between a launch's first check and its verdict, with a controller that answers.
load ../harness/bats
load ../harness/dead_mount
load ../harness/outage
load ../harness/retiring

setup() {
    cluster_create 2
    guard_on
    add_gate
    echo Locked >"$WORK/state"
    install /dev/stdin "$WORK/ask" <<END
#!/bin/sh
touch $WORK/asking
until [ -e $WORK/answer ]; do sleep 0.1; done
echo Locked
END
    configure LaunchTimeout=30s
}

teardown() {
    report_on_failure
    cluster_stop
}

configure() {
    guard_conf <<END
$*
Profile=gateway MatchName=pilot
Profile=tokens MatchName=tokenless Token=/absent SetEnv=CHANGED=1
Profile=short MatchName=short MinRunTime=10m
Profile=DEFAULT MatchUser=$JOB_USER
Profile=file MatchName=file-* State=file StateSource=$WORK/state
Profile=again MatchName=again State=file StateSource=$WORK/state Requeue=allow
Profile=command MatchName=command State=command StateSource=$WORK/ask
END
}

use_claim_dir() {
    configure "$*" "ClaimDir=$CLUSTER/claims"
    pilotguard check --init
}

# Each step does as a dispatcher's would: its first act is to make the record Running.
four_steps_at_once() {
    local job
    echo Locked | install -m 666 /dev/stdin "$WORK/state"
    close_gate
    as_user salloc -Q -J "$1" -w c1 -n 4 sh -c "for n in 1 2 3 4; do
        srun -n 1 --exact sh -c 'echo Running >state; echo step >>$1.steps' & done; wait" 3>&- &
    wait_until launches_wait 4
    open_gate
    wait $!
    lines_are "$WORK/$1.steps" 4
    job=$(squeue -h -t all -n "$1" -o %A)
    assert_matches "$(job_comment "$job")" 'launch=started,node=c1(,check\.[^,]*)*$'
    wait_until journal_has 1 ".job_id == $job and .event == \"launch\" and .outcome == \"allowed\""
}

@test "four steps of an salloc pilot that start at once all run, under its own claim" {
    use_claim_dir LaunchTimeout=30s
    cluster_start
    for round in 1 2 3 4 5; do four_steps_at_once "file-$round"; done
}

@test "and likewise where the controller decides the lock" {
    cluster_start
    for round in 1 2 3 4 5; do four_steps_at_once "file-$round"; done
}

@test "a job that is suspended during its checks for longer than LaunchTimeout runs once resumed" {
    use_claim_dir LaunchTimeout=12s
    cluster_start
    job=$(submit -J command --wrap 'echo script ran')
    wait_until test -e "$WORK/asking"
    scontrol suspend "$job"
    holds_for 14 job_is "$job" SUSPENDED
    touch "$WORK/answer"
    holds_for 2 test ! -s "$WORK/slurm-$job.out"
    scontrol resume "$job"
    wait_until job_has_ended "$job"
    assert_equal "$(job_output "$job")" "script ran"
    wait_until counted_are 1 0
}

@test "a verdict keeps an edit of AdminComment that was made during the checks" {
    cluster_start
    job=$(submit -J command -w c1 --wrap true)
    wait_until test -e "$WORK/asking"
    scontrol update JobId="$job" AdminComment="ticket 42 $(job_comment "$job")"
    touch "$WORK/answer"
    wait_until job_has_ended "$job"
    assert_equal "$(job_comment "$job")" \
        "ticket 42 pilotguard:profile=command,name=command,launch=started,node=c1"
}

@test "Mode=observe and Mode=off on the controller alone reach queued pilots" {
    install -m 644 "$GUARD_CONF" "$CLUSTER/etc/node.conf"
    sed -i "\$s|\$| config=$CLUSTER/etc/node.conf|" "$CLUSTER/etc/plugstack.conf"
    cluster_start
    declare -A jobs
    for mode in observe off; do
        jobs[$mode]=$(submit --hold -J tokenless -w c1 --wrap 'srun printenv CHANGED || echo unchanged')
    done
    for mode in observe off; do
        configure "Mode=$mode"
        wait_until log_has slurmctld "loaded .*, mode $mode"
        scontrol release "${jobs[$mode]}"
        wait_until job_has_ended "${jobs[$mode]}"
        assert_contains "$(job_output "${jobs[$mode]}")" unchanged
    done
    assert_equal "$(job_comment "${jobs[observe]}")" \
        pilotguard:profile=tokens,mode=observe,launch=started,reason=token-missing,node=c1
    assert_equal "$(job_comment "${jobs[off]}")" pilotguard:profile=tokens
    outbox_is_empty
}

# Good pilots start, with and without a lock, and a bad one is refused and tagged.
assert_pilots_fare_as_usual() {
    job_is "$(run_job -J pilot --wrap 'srun true')" COMPLETED
    job_is "$(run_job -J file-1 --wrap true)" COMPLETED
    assert_contains "$(job_comment "$(run_job -J tokenless --wrap true)")" launch=refused
}

@test "a hung disk under the outbox refuses no good pilot" {
    need_root
    mount_dead "$(node_folder)"
    cluster_start
    run assert_pilots_fare_as_usual
    unmount_dead "$(node_folder)"
    assert_equal "$status" 0
    log_has c1 "going on without $(node_folder)"
}

@test "nor does one under the controller's record" {
    need_root
    mount_dead "$CLUSTER/state/pilotguard"
    cluster_start
    run assert_pilots_fare_as_usual
    unmount_dead "$CLUSTER/state/pilotguard"
    assert_equal "$status" 0
}

@test "nor do full ones, and the record is saved once there is room" {
    need_root
    for folder in "$(node_folder)" "$CLUSTER/state/pilotguard"; do
        mkdir "$folder"
        mount -t tmpfs -o size=16k,nr_inodes=2 none "$folder"
        run ! cp /dev/zero "$folder/filler"
    done
    cluster_start
    assert_pilots_fare_as_usual
    mount -o remount,size=8m,nr_inodes=100 "$CLUSTER/state/pilotguard"
    wait_until grep -q ' c1$' "$CLUSTER/state/pilotguard/launches.1"
}

@test "a ClaimDir that is absent or hung refuses no pilot that has no State" {
    need_root
    configure LaunchTimeout=6s "ClaimDir=$WORK/claims"
    cluster_start
    absent=$(run_job -J pilot --wrap 'echo script ran')
    mount_dead "$WORK/claims"
    hung=$(run_job -J pilot --wrap 'echo script ran')
    unmount_dead "$WORK/claims"
    assert_matches "$(job_output "$absent")" "warning: record-lost: no claim can be taken.*script ran"
    assert_matches "$(job_output "$hung")" "warning: check-timeout: ClaimDir.*script ran"
}

@test "a damaged report is dropped from the outbox, with a line in the log" {
    mkdir -p "$(node_folder)/outbox"
    printf 'version=1\0mom' >"$(node_folder)/outbox/00000000000000aa.0"
    cluster_start
    wait_until outbox_is_empty
    grep -q "dropped a report from the outbox: .* is damaged" "$CLUSTER"/log/c[12].log
}

@test "a young pilot that is cancelled and exits by itself has not ended early" {
    cluster_start
    job=$(start_retiring 0 -J short -w c1)
    scancel "$job"
    wait_until node_is c1 IDLE
    job=$(run_job -J short --wrap true)
    wait_until journal_has 1 ".event == \"end\" and .job_id == $job"
    journal_has 1 '.event == "end"'
}

@test "a pilot that may be requeued keeps the lock that the controller gave it" {
    slurm_conf "AuthInfo=socket=$CLUSTER/munge/socket,cred_expire=5"
    cluster_start
    job=$(submit -J again --requeue --wrap 'echo run >>runs; sleep 600')
    wait_until test -e "$WORK/runs"
    scontrol requeue "$job"
    wait_until -t 120 lines_are "$WORK/runs" 2
}
