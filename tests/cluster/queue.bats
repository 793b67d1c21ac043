# SPDX-License-Identifier: GPL-2.0-or-later
# One bad node or dead token must not burn a source's waiting pilots.
load ../harness/bats
load ../harness/backoff
load ../harness/outage
load ../harness/queue

setup() {
    create_with_slots 2 4
    install_probe
    configure
}

teardown() {
    report_on_failure
    cluster_stop
}

configure() {
    guard_conf <<END
Profile=DEFAULT $*
Profile=glideins MatchName=glidein Check=$CLUSTER/etc/probe
Profile=tokens MatchName=pilot Token=$WORK/idtoken
END
}

# queue_up COUNT SBATCH_ARGUMENT...: all are waiting before the first can start.
queue_up() {
    close_partition
    submit_many "$@"
    open_partition
}

@test "a node of four slots fails no more than eight of 100 pilots, and the rest run elsewhere" {
    break_node c1
    cluster_start
    queue_up 100 -J glidein --wrap true
    wait_until -t 180 queue_is_empty
    failed=$(count_jobs FAILED)
    ((failed >= 1 && failed <= 8))
    jobs_are $((100 - failed)) COMPLETED -w c2
    job_is "$(run_job -w c1 --wrap true)" COMPLETED
}

@test "with the guard off, or only observing, they are left alone" {
    break_node c1
    configure Mode=observe
    cluster_start
    queue_up 24 -J glidein --wrap 'sleep 1'
    wait_until queue_is_empty
    jobs_are 24 COMPLETED
    (($(count_jobs COMPLETED -w c1) > 4))
    assert_equal "$(squeue -h -t all -o '<%x>' | sort -u)" "<>"
}

@test "a repaired node is used again by itself" {
    break_node c1
    configure BackoffMax=10s
    cluster_start
    queue_up 20 -J glidein --wrap 'sleep 600'
    wait_until jobs_are 4 FAILED
    repair_node c1
    wait_until jobs_are 4 RUNNING -w c1
    jobs_are 4 FAILED
}

# The queue has 60 pilots, whose token is bad or absent.
waits_and_then_flows() {
    wait_until source_is tokens "" '.failures >= 3'
    wait_until jobs_are 0 RUNNING,COMPLETING
    burnt=$(count_jobs FAILED)
    ((burnt <= 16))
    wait_until jobs_are $((burnt + 1)) FAILED
    holds_for 3 jobs_are $((burnt + 1)) FAILED
    mint_token "$WORK/idtoken"
    wait_until -t 120 queue_is_empty
    (($(count_jobs FAILED) <= burnt + 2))
}

@test "an expired token costs one wave and then one probe a period, until a probe succeeds" {
    echo garbage | install -o "$JOB_USER" -m 600 /dev/stdin "$WORK/idtoken"
    configure BackoffMax=10s
    cluster_start
    queue_up 60 -J pilot --wrap true
    waits_and_then_flows
}

@test "a missing one could be each node's fault, and costs two waves at most" {
    configure BackoffMax=10s
    cluster_start
    queue_up 60 -J pilot --wrap true
    waits_and_then_flows
}

@test "and likewise in an array, which keeps its throttle" {
    configure BackoffMax=10s
    cluster_start
    job=$(submit -J pilot -a 1-60%20 -o /dev/null --wrap true)
    waits_and_then_flows
    assert_contains "$(scontrol show job "$job")" ArrayTaskThrottle=20
}

@test "a probe that cannot be scheduled does not hold up the rest" {
    slurm_conf "PartitionName=closed Nodes=ALL State=DOWN"
    configure BackoffMax=10s
    cluster_start
    stuck=$(submit -J pilot -p closed --wrap true)
    queue_up 30 -J pilot --wrap true
    wait_until source_is tokens "" '.failures >= 3'
    mint_token "$WORK/idtoken"
    wait_until -t 90 jobs_are 1 PENDING
    job_is "$stuck" PENDING
}
