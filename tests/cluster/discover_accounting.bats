#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pilotguard discover with slurmdbd, for jobs that have left the queue.

load ../harness/bats
load ../harness/accounting
load ../harness/discover

setup_file() {
    need_root
    need_tool mariadbd slurmdbd
    cluster_create 1
    slurm_conf "PartitionName=closed Nodes=ALL State=DOWN"
    accounting_on
    munge_start
    accounting_start
    cluster_start
}

# Slurm 22.05 has a placeholder for a short job at first, with neither its name nor its user.
ends_accounted_are() {
    local runs
    runs=$(sacct -nPXD -u "$JOB_USER" -S now-1hour -o JobIDRaw,End,JobName)
    assert_equal "$(grep -aP '^\d+\|\d.*\|(?!allocation$)' <<<"$runs" | sort -nu | wc -l)" "$1"
}

@test "a job counts once, whether it is in the queue, in accounting or in both" {
    submit_family pilot-STFC- --wrap true
    submit_family "$HOSTILE_NAME" --wrap true
    submit -J dask-worker --wrap '# python -m distributed.cli.dask_worker'
    submit -J thesis-1 --array=1-25 --wrap true
    never_ran=$(submit -J pilot-STFC-21 -p closed --wrap true)
    requeued=$(submit -J pilot-STFC-22 --wrap 'sleep 600')
    wait_until job_is "$requeued" RUNNING
    scontrol requeuehold "$requeued"
    wait_until job_is "$requeued" PENDING
    scancel "$never_ran" "$requeued"
    wait_until -t 180 queue_is_empty
    wait_until ends_accounted_are 68
    assert_equal "$(evidence_of pilot)" "22 1 21"

    daemon_stop slurmctld
    controller_start -c
    assert_equal "$(squeue -h -t all)" ""
    assert_equal "$(evidence_of pilot)" "22 1 21"
    assert_equal "$(pilotguard discover --json | jq .jobs)" 68
}

@test "accounting alone gives the profiles, and a hostile name is only a pattern" {
    run -0 pilotguard discover
    assert_equal "$(settings)" "Mode=observe
Profile=dask Preset=dask MatchUser=alice
Profile=evil MatchName=evil????x??????Mode?enforce????[0-9]* MatchUser=alice Mode=observe
Profile=pilot MatchName=pilot-STFC-[0-9]* MatchUser=alice Mode=observe"
    assert_contains "$output" "68 jobs in the queue and 7d of accounting"
    put_file "$WORK/found.conf" <<<"$output"
    as_user pilotguard explain --json --config found.conf -J "${HOSTILE_NAME}7" --wrap true |
        jq -e '.tag | contains("profile=evil")'
}

finds_no_job() {
    [[ $(pilotguard discover --json "$@" | jq .jobs) == 0 ]]
}

@test "--since sets how far back it reads" {
    wait_until finds_no_job --since 1s
    assert_equal "$(evidence_of pilot --since 36500d)" "22 1 21"
}

@test "with slurmdbd down it gives what the queue shows, says so, and fails" {
    submit --hold -J parsl.htex.block-0.1 --wrap true
    daemon_stop slurmdbd
    run -2 --separate-stderr pilotguard discover
    assert_matches "$output" 'Accounting could not be read.*Profile=parsl Preset=parsl'
    # shellcheck disable=SC2154 # run sets it
    assert_contains "$stderr" "pilotguard: sacct failed: "
}
