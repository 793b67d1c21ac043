# SPDX-License-Identifier: GPL-2.0-or-later
# JobSubmitPlugins=lua,pilotguard: the site's slurm_job_modify sees every verdict first.
# shellcheck disable=SC2030,SC2031 # a test shares its job with the functions that it calls
load ../harness/bats
load ../harness/outage

setup() {
    cluster_create 2
    slurm_conf RequeueExit=42 "AuthInfo=socket=$CLUSTER/munge/socket,cred_expire=5"
    guard_on lua,pilotguard
    guard_conf <<END
Profile=gateway MatchName=pilot
Profile=watched MatchName=watched Mode=observe
Profile=tokens MatchName=tokenless Token=/absent
END
}

teardown() {
    report_on_failure
    cluster_stop
}

# site_script MODIFY_BODY [SUBMIT_BODY]
site_script() {
    put_file "$CLUSTER/etc/job_submit.lua" <<END
function slurm_job_submit(job_desc, part_list, submit_uid)
    ${2-}
    return slurm.SUCCESS
end
function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    $1
end
END
}

run_until_requeues_end() {
    job=$(submit -J pilot --open-mode append --wrap 'echo run >>runs; exit 42')
    wait_until test -e "$WORK/runs"
    rm -rf "$(node_folder)/started" # as if it were requeued to another node
    wait_until job_is "$job" FAILED
    lines_are "$WORK/runs" 1
}

@test "a verdict changes nothing but the tag, whatever the site's script does to the update" {
    site_script 'if job_desc.time_limit == slurm.NO_VAL then job_desc.time_limit = 10 end
        job_desc.comment = "edited"
        job_desc.admin_comment = "replaced"
        job_desc.partition = "absent"
        return slurm.SUCCESS'
    cluster_start
    for name in pilot watched; do
        job=$(run_job -J $name -w c1 -t 2-0 --comment mine --wrap true)
        assert_equal "$(job_field "$job" TimeLimit) $(job_field "$job" Comment)" "2-00:00:00 mine"
        assert_matches "$(job_comment "$job")" '^pilotguard:.*,launch=started,node=c1$'
    done
}

@test "where it refuses the update, nothing starts twice, verdicts still count, and its cure works" {
    site_script 'return slurm.ERROR'
    cluster_start
    run_until_requeues_end
    run_job -J tokenless --wrap true
    wait_until journal_has 1 '.reason == "token-missing"'
    wait_until outbox_is_empty
    assert_contains "$(job_output "$job")" "JobSubmitPlugins has lua"

    # shellcheck disable=SC2016 # the backticks are the message's
    cure=$(job_output "$job" | grep -m 1 'Begin slurm_job_modify' | grep -o '`[^`]*`' | tr -d '`')
    assert_equal "$(wc -l <<<"$cure")" 2
    run -0 pilotguard check
    assert_contains "$output" "job-submit-lua"
    site_script "$cure"$'\n''return slurm.ERROR'
    daemon_stop slurmctld
    controller_start
    job=$(run_job -J pilot -w c1 --wrap true)
    assert_equal "$(job_output "$job")$(job_comment "$job")" pilotguard:profile=gateway,launch=started,node=c1
    assert_lacks "$(pilotguard check)" "job-submit-lua"
}

@test "where it refuses root's trial submissions too, nothing starts twice, and the node stops trying" {
    site_script 'return slurm.ERROR' 'if submit_uid == 0 then return slurm.ERROR end'
    need_root
    cluster_start
    run_until_requeues_end
    assert_contains "$(job_output "$job")" "JobSubmitPlugins has lua"
    wait_until outbox_is_empty
}

@test "where it refuses the update, a step's other nodes still follow the first" {
    site_script 'return slurm.ERROR'
    echo Locked >"$WORK/state"
    echo "Profile=state MatchName=state MatchUser=$JOB_USER State=file StateSource=$WORK/state" >>"$GUARD_CONF"
    cluster_start
    run -0 --separate-stderr as_user srun -Q -J state -N2 echo ran
    assert_equal "$(xargs <<<"$output")" "ran ran"
    echo Cancelled >"$WORK/state"
    run ! --separate-stderr as_user srun -Q -J state -N2 echo ran
    assert_equal "$output" ""
    # shellcheck disable=SC2154 # run sets it
    assert_contains "$stderr" "the pilot was refused on its first node"
}
