# SPDX-License-Identifier: GPL-2.0-or-later
# The manual's Lua on a cluster: docs/policy.md, job-submit-lua.md, dask-parsl.md and its page for users.

load ../harness/bats
load ../harness/launch_checks
load ../harness/manual
load ../harness/outage

setup() {
    cluster_create 1
    guard_on
}

teardown() {
    report_on_failure
    cluster_stop
}

# A busy machine may keep a worker waiting for longer than the default.
patiently() {
    cat <(echo PolicyTimeout=10s) -
}

@test "the first policy caps and refuses pilots, and diff shows what an edit would change" {
    local_example policy-profile | patiently | guard_conf
    example policy-first | put_file "$CLUSTER/etc/pilotguard.lua"
    cluster_start
    assert_equal "$(job_field "$(submit -H -J pilot-STFC-1 --wrap true)" TimeLimit)" 2-00:00:00
    run ! submit -J pilot-RETIRED-1 --wrap true
    assert_contains "$output" "RETIRED takes no more pilots"

    wait_until journal_has 2 '.event == "submit"'
    cd "$WORK"
    example policy-first | sed s/2880/1440/ >new.lua
    run -1 run_example policy-diff "$(local_names)"
    assert_matches "$output" '- time_limit = 2880.*\+ time_limit = 1440.*1 of 2 jobs'
}

@test "JobSubmitLua runs the script beside slurm.conf" {
    put_file "$CLUSTER/etc/job_submit.lua" <<'END'
function slurm_job_submit(job) job.comment = "seen" return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
END
    local_example script-key | guard_conf
    pilotguard check
    cluster_start
    assert_equal "$(job_field "$(submit -H --wrap true)" Comment)" seen
}

@test "under Slurm's plugin, the two lines let verdicts past a script that refuses updates" {
    guard_on lua,pilotguard
    guard_conf <<<"Profile=p MatchName=pilot"
    {
        echo 'function slurm_job_submit() return slurm.SUCCESS end'
        example script-verdicts | sed 's/-- your own rules/do return slurm.ERROR end/'
    } | put_file "$CLUSTER/etc/job_submit.lua"
    cluster_start
    run ! scontrol update "JobId=$(submit -H --wrap true)" Comment=other
    job=$(pilot pilot)
    assert_runs "$job"
    assert_contains "$(job_comment "$job")" launch=started
}

@test "a worker that cannot reach its scheduler or certificates is refused, and its user finds out" {
    local_example dask-profiles | patiently | guard_conf
    example dask-policy | put_file "$CLUSTER/etc/pilotguard.lua"
    cluster_start
    worker="echo script ran # -m distributed.cli.dask_worker tcp://127.0.0.1"
    block=(-J parsl.htex.block-0.1 --wrap)
    assert_runs "$(run_job --wrap "$worker:$(cluster_port 0) --name w")"
    assert_runs "$(run_job "${block[@]}" 'echo script ran # --cert_dir None')"
    assert_refused "$(run_job "${block[@]}" ": --cert_dir $WORK/absent --poll 9")" 78 bind-missing
    job=$(run_job --wrap "$worker:$(cluster_port 22) --name w")
    assert_refused "$job" 78 unreachable

    wait_until journal_has 1 ".job_id == $job and .event == \"launch\""
    run -0 user_runs_example users-status
    assert_contains "$output" "job $job on c1 refused: unreachable"
}
