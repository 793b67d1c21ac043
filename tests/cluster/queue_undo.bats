# SPDX-License-Identifier: GPL-2.0-or-later
# Whatever the queue worker does to a waiting pilot is undone, or runs out by itself.
load ../harness/bats
load ../harness/backoff
load ../harness/outage
load ../harness/queue

setup() {
    create_with_slots 3 4
    slurm_conf "PartitionName=closed Nodes=ALL State=DOWN"
    install_probe
    configure
}

teardown() {
    report_on_failure
    cluster_stop
}

configure() {
    guard_conf <<<"Profile=glideins MatchName=glidein Check=$CLUSTER/etc/probe Token=$WORK/idtoken $*"
}

spoil_token() {
    echo garbage | install -o "$JOB_USER" -m 600 /dev/stdin "$WORK/idtoken"
}

fail_until_probing() {
    spoil_token
    submit_many 3 -J glidein "$@" --wrap true
    wait_until jobs_are 3 FAILED
}

settings_of() {
    scontrol show job "$1" | grep -oE '\b(ExcNodeList|Deadline|ArrayTaskThrottle|NumTasks|NumCPUs|Priority)=\S*' |
        sed 's/Priority=[1-9].*//' | xargs
}

begins_at() {
    [[ $(begin_of "$1") == "$2" ]]
}

is_free() {
    ! is_put_off "$1"
}

@test "a pilot's own settings come back, after its comment is overwritten and both programs are killed" {
    cluster_start
    own=$((EPOCHSECONDS + 400))
    plain=$(submit -J glidein -p closed --wrap true)
    jobs=("$(submit -J glidein -p closed --begin="$(date -d @$own +%FT%T)" -x c3 --wrap true)"
        "$(submit -J glidein -p closed --hold -N2 -n6 --ntasks-per-node=4 --wrap true)"
        "$(submit -J glidein -p closed --deadline=now+1hour --time=5 --wrap true)"
        "$(submit -J glidein -p closed --array=1-9%2 --wrap true)")
    before=$(for job in "${jobs[@]}"; do settings_of "$job"; done)
    fail_until_probing
    wait_until is_put_off "${jobs[3]}"
    (($(begin_of "${jobs[0]}") > own))

    scontrol update JobId="${jobs[0]}" AdminComment=overwritten
    kill -KILL "$(queue_worker)"
    wait_until log_has slurmctld "pilotguard-queue: it failed, and will be started again"
    daemon_stop slurmctld
    controller_start
    is_put_off "${jobs[3]}"
    pilotguard backoff --clear all
    wait_until begins_at "${jobs[0]}" "$own"
    for job in "$plain" "${jobs[@]:1}"; do
        wait_until is_free "$job"
    done
    assert_equal "$(for job in "${jobs[@]}"; do settings_of "$job"; done)" "$before"
}

@test "a pilot is not put off past its deadline, and one that an operator lets go stays so" {
    cluster_start
    first=$(submit -J glidein -p closed --wrap true)
    hurried=$(submit -J glidein -p closed --deadline=now+5minutes --time=2 --wrap true)
    freed=$(submit -J glidein -p closed --wrap true)
    fail_until_probing
    wait_until is_put_off "$freed"
    (($(begin_of "$hurried") < EPOCHSECONDS + 180))
    is_put_off "$first"
    for job in "$freed" "$first"; do # the oldest is the probe
        scontrol update JobId="$job" StartTime=now
        holds_for 3 is_free "$job"
    done
}

@test "with pilotguard removed, every wait ends within BackoffMax" {
    configure BackoffMax=15s
    cluster_start
    close_partition
    submit_many 5 -J glidein --wrap true
    scontrol update PartitionName=closed State=UP
    fail_until_probing -p closed
    wait_until is_put_off 5
    (($(begin_of 5) <= EPOCHSECONDS + 15))
    daemon_stop slurmctld
    guard_off
    controller_start
    open_partition
    wait_until queue_is_empty
    jobs_are 5 COMPLETED
}

@test "a node that has left the cluster does not undo the exclusion of the others" {
    mint_token "$WORK/idtoken"
    break_node c1
    break_node c2
    cluster_start
    submit_many 2 -J glidein -w c1 --wrap true
    submit_many 2 -J glidein -w c2 --wrap true
    wait_until jobs_are 4 FAILED
    daemon_stop slurmctld
    daemon_stop c2
    sed -i '/^NodeName=c2 /d' "$SLURM_CONF"
    controller_start
    pilotguard backoff --json | jq -e '.sources != []'
    job=$(submit -J glidein --begin=now+1000 --wrap true)
    wait_until excludes "$job" c1
}

@test "switching the profile to observe lets its pilots go" {
    cluster_start
    submit_many 3 -J glidein -p closed --wrap true
    fail_until_probing
    wait_until is_put_off 3
    configure Mode=observe
    wait_until is_free 3
}
