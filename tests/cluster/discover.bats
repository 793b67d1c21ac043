#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pilotguard discover on a cluster that has neither the plugins nor accounting.

load ../harness/bats
load ../harness/discover

setup_file() {
    need_root # for two users
    cluster_create 1
    cluster_start
}

GLIDEIN=$'#!/bin/sh\n# stgcmd = yes\nTOKEN=hunter2 ./glidein_startup.sh'

submit_pilots() {
    submit --hold -J bl_Ab12Cd <<<"$GLIDEIN"
    as "$OTHER_USER" sbatch --parsable --hold -J bl_Ef34Gh <<<$'#!/bin/sh\n# stgcmd = yes\n./analysis'
    submit --hold -J zzzzz-dz642-0123456789abcde --wrap true
}

@test "an empty queue gives a configuration with no profile" {
    run -0 pilotguard discover
    assert_equal "$(settings)" Mode=observe
    assert_matches "$output" 'There is no accounting.*No pilots were found'
}

@test "it finds presets and families, leaves people's jobs out, and changes nothing" {
    SECRET=hunter2 submit_pilots
    submit_family pilot-STFC- --hold --wrap 'echo hunter2'
    submit_family "$HOSTILE_NAME" --hold --wrap true
    submit_family "nf-ALIGN_(" --hold --wrap true
    submit_family align- --hold --comment rule_align --wrap true
    submit --hold -J thesis-1 --array=1-50 --wrap true
    submit --hold -J dask-worker --wrap 'echo not a worker'
    as "$OTHER_USER" sbatch --hold -J pilot-STFC-21 --wrap true
    as_user salloc --no-shell
    wait_until job_is "$(squeue -h -n no-shell -o %A)" RUNNING
    before=$(scontrol show job | grep -v 'LastSchedEval\|RunTime')

    run -0 pilotguard discover
    assert_equal "$(settings)" "Mode=observe
Profile=arvados Preset=arvados State=none MatchUser=alice
Profile=glideinwms Preset=glideinwms MatchUser=alice
Profile=htcondor-ce Preset=htcondor-ce MatchUser=bob
Profile=evil MatchName=evil????x??????Mode?enforce????[0-9]* MatchUser=alice Mode=observe
Profile=pilot MatchName=pilot-STFC-[0-9]* MatchUser=alice Mode=observe"
    assert_contains "$output" $'# 20 jobs: 0 requeued, 0 ended within a minute.\nProfile=pilot '
    assert_contains "$output" "workflow engines' tasks, which are no pilots: 40."
    assert_lacks "$output$(pilotguard discover --json)" hunter2
    assert_equal "$(pilotguard discover --json | jq -r .configuration)" "$output"
    assert_equal "$(scontrol show job | grep -v 'LastSchedEval\|RunTime')" "$before"
    assert_lacks "$output" "could not be read" # salloc's job has no script to read
}

@test "an ordinary user is told that other users' scripts were not read" {
    run -0 as "$OTHER_USER" pilotguard discover
    assert_contains "$output" "run this as root to read other users'"
    assert_contains "$output" "1 counted by name alone"
    assert_lacks "$output" glideinwms
}

@test "it counts the jobs that were requeued, and those that ran for less than a minute" {
    run_job -J pilot-STFC-22 --wrap false
    scancel "$(submit --hold -J pilot-STFC-23 --wrap true)"
    job=$(submit -J pilot-STFC-24 --wrap 'touch running; sleep 600')
    wait_until test -e "$WORK/running" # Slurm cancels a job whose launch comes after its requeue
    assert_equal "$(evidence_of pilot)" "23 0 1"
    scontrol requeuehold "$job"
    wait_until job_is "$job" PENDING
    assert_equal "$(evidence_of pilot)" "23 1 1"
}

# profile_of SBATCH_ARGUMENT...
profile_of() {
    job_comment "$(submit --hold "$@")" | grep -oP 'profile=\K[^,]+' || echo none
}

@test "its output passes check, and under it the controller tags the same jobs and no others" {
    guard_on
    pilotguard discover | guard_conf
    run -0 pilotguard check --init
    assert_lacks "$output" profile-
    daemon_stop slurmctld
    controller_start

    for job in $(submit_pilots); do
        tags+="$(job_comment "$job" | grep -oP 'profile=\K[^,]+') $(job_field "$job" Requeue), "
    done
    assert_equal "$tags" "glideinwms 1, htcondor-ce 1, arvados 1, "
    assert_equal "$(profile_of -J pilot-STFC-99 --wrap true)" pilot
    assert_equal "$(profile_of -J "${HOSTILE_NAME}99" --wrap true)" evil
    assert_equal "$(profile_of -J thesis-2 --wrap true)" none
    assert_equal "$(JOB_USER=$OTHER_USER profile_of -J pilot-STFC-99 --wrap true)" none
}

@test "enforcing its output leaves a guessed family's --requeue alone" {
    pilotguard discover | grep -vx Mode=observe | guard_conf_in_force
    assert_equal "$(job_field "$(submit --hold -J pilot-STFC-98 --requeue --wrap true)" Requeue)" 1
    assert_equal "$(job_field "$(submit --hold -J bl_Ab12Cd <<<"$GLIDEIN")" Requeue)" 0
}

@test "a wrong time or a controller that is down is an error, and no configuration is printed" {
    run -2 pilotguard discover --since yesterday
    assert_equal "$output" 'pilotguard: --since takes a time such as 90s, 10m or 7d, not "yesterday"'
    daemon_stop slurmctld
    run -2 pilotguard discover
    assert_contains "$output" "slurmctld does not answer"
    assert_lacks "$output" Mode=
}
