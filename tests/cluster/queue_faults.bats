# SPDX-License-Identifier: GPL-2.0-or-later
# What only the queue shows: a Prolog that fails, a node that never comes up, and a flood.
# shellcheck disable=SC2016 # the Prolog expands it
load ../harness/bats
load ../harness/accounting
load ../harness/backoff
load ../harness/doctor
load ../harness/outage
load ../harness/queue

teardown() {
    report_on_failure
    cluster_stop
}

# start_with_prolog CONDITION: the Prolog fails where that holds.
start_with_prolog() {
    create_with_slots 4 1
    printf '#!/bin/sh\n! %s\n' "$1" | install /dev/stdin "$CLUSTER/etc/prolog"
    slurm_conf "Prolog=$CLUSTER/etc/prolog"
    guard_conf <<<"Profile=gateway MatchName=pilot"
    cluster_start
}

drained() {
    sinfo -hN -t drain -o %N | wc -l
}

is_settled() {
    job_has_ended "$1" || (($(begin_of "$1") > EPOCHSECONDS + 60))
}

@test "a Prolog that fails for the pilots' user drains two nodes, and then the source is paused" {
    start_with_prolog 'test -e "$0.fails"'
    touch "$CLUSTER/etc/prolog.fails"
    for _ in 1 2 3 4; do
        job=$(submit -J pilot --wrap true)
        wait_until is_settled "$job"
        job_has_ended "$job" || break
    done
    assert_equal "$(drained) $(job_field "$job" JobState)" "2 PENDING"
    wait_until journal_has 2 '.reason == "prolog-failed"'
    wait_until sh -c "scontrol show job $job | grep -q 'paused-by=pilotguard,paused-reason=prolog-failed'"
    rm "$CLUSTER/etc/prolog.fails"
    holds_for 3 job_is "$job" PENDING
    pilotguard resume gateway
    wait_until job_is "$job" COMPLETED
}

@test "one that fails on a few nodes does not pause a source whose pilots start elsewhere" {
    start_with_prolog 'test "$SLURMD_NODENAME" = c1 -o "$SLURMD_NODENAME" = c2'
    close_partition
    submit_many 12 -J pilot --wrap true
    open_partition
    wait_until queue_is_empty
    # slurmd drains its node only after it has given a job up, so the node may be sent another.
    wait_until node_is c1 '*DRAIN*'
    wait_until node_is c2 '*DRAIN*'
    lost=$(count_jobs CANCELLED)
    jobs_are $((12 - lost)) COMPLETED
    wait_until journal_has "$lost" '.reason == "prolog-failed"'
    job_is "$(run_job -J pilot --wrap true)" COMPLETED
}

@test "cloud nodes that cannot be made are node-failed, though the comment is overwritten" {
    cluster_create 0
    use_power_saving
    for n in 1 2 3 4; do
        add_cloud_node g$n $n
    done
    slurm_conf "PartitionName=main Nodes=ALL Default=YES"
    guard_on
    guard_conf <<<"Profile=gateway MatchName=pilot"
    cluster_start
    for n in 1 2 3; do
        job=$(submit -J pilot --wrap true)
        wait_until job_is "$job" CONFIGURING
        wait_until grep -qa "id=$job" "$CLUSTER/state/pilotguard/queue/$(id -u "$JOB_USER")"
        scontrol update JobId="$job" AdminComment='cloud: over quota'
        scontrol update NodeName="$(job_field "$job" NodeList)" State=DOWN Reason='over quota'
        wait_until journal_has $n '.reason == "node-failed" and .profile == "gateway"'
    done
    assert_equal "$(delay_of "$(submit -J pilot --wrap true)")" 30
}

start_with_limit() {
    create_with_slots 1 4
    guard_conf <<END
Profile=DEFAULT MaxPilots=20
Profile=gateway MatchName=pilot-{site}
Profile=watched MatchName=watched Mode=observe
END
    slurm_conf "PartitionName=main Nodes=ALL Default=YES State=DOWN"
    cluster_start
}

# flood COUNT SBATCH_ARGUMENT...: from eight clients, whatever they are told.
flood() {
    seq "$1" | as_user xargs -P 8 -I {} sbatch -Q -o /dev/null "${@:2}" --wrap true 2>/dev/null || :
}

# Nothing leaves the closed partition, so one pilot too many would stay.
refills() {
    flood 30 -J pilot-a
    jobs_are 20 PENDING -n pilot-a
}

@test "MaxPilots holds exactly against a burst, across a restart, and for that source alone" {
    start_with_limit
    flood 100 -J pilot-a
    jobs_are 20 PENDING
    holds_for 6 sh -c '! "$@"' sh setpriv --reuid "$JOB_USER" sbatch -Q -J pilot-a -D / --wrap true
    daemon_stop slurmctld
    controller_start
    run ! submit -J pilot-a --wrap true
    assert_contains "$output" "too-many-pilots: this source has 20 pilots in the queue"
    submit -J pilot-b --wrap true
    flood 25 -J watched
    jobs_are 25 PENDING -n watched

    scancel 1 2 3 4 5
    wait_until refills
}

@test "a cancelled pilot's place is freed though one look at the queue was held up" {
    start_with_limit
    refills
    # Just after a submission the queue worker asks each second, and every request needs munged.
    daemon_signal munged STOP
    sleep 3
    daemon_signal munged CONT
    holds_for 2 jobs_are 20 PENDING
    scancel 1
    wait_until submit -J pilot-a --wrap true
}

@test "an array counts as its tasks, and a trial submission not for long" {
    start_with_limit
    run ! submit -J pilot-a --array=1-41:2 --wrap true
    assert_contains "$output" too-many-pilots
    submit -J pilot-a --array=1-15,17%3 --wrap true
    flood 10 -J pilot-a --test-only
    wait_until submit -J pilot-a --array=1-4 --wrap true
    run ! submit -J pilot-a --wrap true
    jobs_are 20 PENDING
}

@test "in a federation, back-off says that it holds on this cluster alone" {
    need_root
    need_tool slurmdbd mariadbd
    create_with_slots 1 4
    accounting_on
    guard_conf <<<"Profile=gateway MatchName=pilot Token=/absent BackoffAfter=1"
    munge_start
    accounting_allow_associations
    accounting_start
    cluster_start
    run_job -J pilot --wrap true
    assert_lacks "$(as_user sbatch --test-only -J pilot --wrap true 2>&1)" federation
    sacctmgr -i add federation all clusters=private
    wait_until sh -c "scontrol show federation | grep -q Self"
    assert_contains "$(as_user sbatch -J pilot --wrap true 2>&1)" "another cluster of the federation may start it"
}
