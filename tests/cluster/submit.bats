# SPDX-License-Identifier: GPL-2.0-or-later
# job_submit/pilotguard: which jobs are pilots, and what is done to them.

load ../harness/bats

setup_file() {
    cluster_create 2
    slurm_conf "PartitionName=grid Nodes=ALL" ScronParameters=enable
    guard_on
    guard_conf <<END
Profile=gateway MatchName=pilot-{site}-*
Profile=by-user MatchUser=$OTHER_USER MatchName=mine
Profile=by-group MatchGroup=pilots MatchName=ours
Profile=by-account MatchAccount=vo-{vo}
Profile=by-partition MatchPartition=grid
Profile=by-default-partition MatchPartition=main MatchName=homely
Profile=by-qos MatchQOS=grid-{vo}
Profile=by-comment MatchComment="from {ce}" Bind=/absent
Profile=by-script MatchScript="glidein_startup.sh -v"
Profile=by-env MatchEnv=GLIDEIN_Site={site}
Profile=watched MatchName=watched Mode=observe
Profile=ignored MatchName=ignored* Mode=off
Profile=shadowed MatchName=ignored-too
Profile=retries MatchName=retries Requeue=allow
Profile=on-request
Profile=reserved MatchUser=root MatchName=nothing-is-called-this
END
    cluster_start
}

held() {
    submit --hold --wrap true "$@"
}

# assert_pilot JOB FIELDS
assert_pilot() {
    assert_equal "$(job_field "$1" Requeue) $(job_comment "$1")" "0 pilotguard:$2"
}

assert_ordinary() {
    assert_equal "$(job_field "$1" Requeue) $(job_comment "$1")" "1 "
}

@test "a pilot is tagged and cannot be requeued, even with --requeue" {
    assert_pilot "$(held -J pilot-UKI-RAL-7f --requeue)" profile=gateway,site=UKI-RAL,asked-requeue=1
    assert_matches "$(held -J pilot-UKI-RAL-7f 2>&1) $(held -J retries --requeue 2>&1)" '^[0-9]+ [0-9]+$'
}

@test "an ordinary job is untouched" {
    assert_ordinary "$(held -J analysis)"
}

@test "account, partition, script and environment each select a profile" {
    assert_pilot "$(held -A vo-cms)" profile=by-account,vo=cms
    assert_pilot "$(held -p main,grid)" profile=by-partition
    assert_pilot "$(held -J homely)" profile=by-default-partition
    assert_pilot "$(submit --hold --wrap './glidein_startup.sh -v std')" profile=by-script
    assert_pilot "$(held --export=GLIDEIN_Site=RAL)" profile=by-env,site=RAL
}

@test "the QOS and the comment each select a profile" {
    assert_pilot "$(held --qos grid-cms)" profile=by-qos,vo=cms
    assert_pilot "$(held --comment 'from ce1')" profile=by-comment,ce=ce1
    assert_ordinary "$(held --qos normal --comment 'not from ce1')"
}

@test "srun alone is checked if only its comment makes it a pilot, and is otherwise left alone" {
    run ! as_user srun --comment 'from ce1' echo started
    assert_contains "$output" bind-missing
    assert_lacks "$output" started
    assert_equal "$(as_user srun --comment other echo started)" started
}

@test "MatchUser and MatchGroup tell users apart" {
    need_root
    assert_pilot "$(as "$OTHER_USER" sbatch --parsable --hold -J mine --wrap true)" profile=by-user
    assert_ordinary "$(held -J mine)"
    assert_pilot "$(held -J ours)" profile=by-group
    assert_ordinary "$(as "$OTHER_USER" sbatch --parsable --hold -J ours --wrap true)"
}

@test "observe mode tags and changes nothing else; off wins as the first match" {
    job=$(held -J watched)
    assert_equal "$(job_field "$job" Requeue) $(job_comment "$job")" \
        "1 pilotguard:profile=watched,mode=observe"
    scontrol update JobId="$job" Requeue=1
    assert_ordinary "$(held -J ignored-too)"
}

@test "a capture stays text in the tag" {
    assert_pilot "$(held -J 'pilot-a b,launch=started"%s-1')" \
        profile=gateway,site=a%20b%2Claunch%3Dstarted%22%25s
}

@test "markers that the submitter supplies are removed" {
    forged=PILOTGUARD_PROFILE=x,SLURM_PILOTGUARD_TAG=pilotguard:profile=x,PILOTGUARD_TOKEN_PATH=/x
    job=$(run_job --export="ALL,$forged" --wrap 'env | grep "^[A-Z_]*PILOTGUARD" || echo none')
    assert_equal "$(job_output "$job")" none
    assert_ordinary "$job"

    job=$(run_job -J pilot-A-1 --export="ALL,$forged" --wrap 'env | grep ^PILOTGUARD')
    assert_equal "$(job_output "$job")" PILOTGUARD_PROFILE=gateway
}

@test "a pilot with --export=NONE is still checked and marked" {
    job=$(run_job -J pilot-A-1 --export=NONE -w c1 --wrap true)
    assert_pilot "$job" profile=gateway,site=A,launch=started,node=c1
}

@test "each task of an array has its own start mark" {
    array=$(submit -J pilot-A-1 --array=1-3 --hold -w c2 --wrap true)
    scontrol release "${array}_1"
    wait_until job_has_ended "${array}_1"
    assert_pilot "${array}_1" profile=gateway,site=A,launch=started,node=c2
    assert_pilot "${array}_3" profile=gateway,site=A

    scontrol release "${array}_[2-3]"
    for task in 2 3; do
        wait_until job_is "${array}_$task" COMPLETED
        assert_pilot "${array}_$task" profile=gateway,site=A,launch=started,node=c2
    done
}

@test "every component of a heterogeneous pilot is guarded" {
    job=$(submit --hold -J pilot-A-1 -n 1 : -J helper -n 1 --requeue --wrap true)
    assert_pilot "$job+0" profile=gateway,site=A,asked-requeue=1
    assert_pilot "$job+1" profile=gateway,site=A,asked-requeue=1

    job=$(submit --hold -J plain -n 1 : -J helper -n 1 --wrap true)
    assert_ordinary "$job+1"
}

@test "a pilot component behind an ordinary one is rejected" {
    run ! submit --hold -J plain -n 1 : -J pilot-A-1 -n 1 --wrap true
    assert_contains "$output" "mixed-hetjob: component 1 is a pilot"
}

@test "--test-only works for a pilot, and meets the same rejections" {
    run -0 as_user sbatch --test-only -J pilot-A-1 --wrap true
    assert_contains "$output" "to start at"
    run ! as_user sbatch --test-only --pilot=absent --wrap true
}

@test "a pilot from scrontab is rejected with an explanation" {
    command -v scrontab >/dev/null || need_slurm 23.02
    printf '#SCRON -J pilot-cron-1\n@daily true\n' >"$WORK/crontab"
    run ! as_user scrontab "$WORK/crontab"
    assert_contains "$output" 'pilotguard: cron-pilot: this is a pilot of profile "gateway"'
    assert_contains "$output" "call sbatch instead"
    assert_equal "$(squeue -h -n pilot-cron-1)" ""
}

@test "neither the owner nor root can turn requeue on for a pilot" {
    job=$(held -J pilot-A-1)
    run ! as_user scontrol update JobId="$job" Requeue=1
    ! slurm_at_least 23.02 || assert_contains "$output" "requeue-denied: job $job is a pilot"
    run ! scontrol update JobId="$job" Requeue=1
    as_user scontrol update JobId="$job" JobName=innocent
    run ! as_user scontrol update JobId="$job" Requeue=1
    assert_pilot "$job" profile=gateway,site=A
}

@test "other updates of a pilot, and requeue on other jobs, are left alone" {
    job=$(held -J pilot-A-1)
    as_user scontrol update JobId="$job" Nice=7 Comment=hello Requeue=0
    assert_equal "$(job_field "$job" Nice)" 7
    for name in analysis retries; do
        job=$(held -J $name --no-requeue)
        as_user scontrol update JobId="$job" Requeue=1
        assert_equal "$(job_field "$job" Requeue)" 1
    done
}

@test "--pilot opts in, by name too, and cannot swap a matched profile for another" {
    assert_pilot "$(held --pilot)" profile=opt-in
    assert_pilot "$(held --pilot=on-request)" profile=on-request
    assert_pilot "$(held --pilot=retries -J pilot-A-1)" profile=gateway,site=A
    assert_pilot "$(held --pilot-token=t --pilot-bind=/a --pilot-bind=/b:rw)" \
        "profile=opt-in,token=$WORK/t,bind=/a,bind=/b%3Arw"
}

@test "--pilot is rejected for a profile that is absent or another user's" {
    run ! held --pilot=absent
    assert_contains "$output" 'profile-denied: there is no profile "absent"'
    run ! held --pilot=reserved
    assert_contains "$output" 'profile "reserved" is not for this user'
}

@test "a job that a pilot submits does not inherit being one" {
    job=$(run_job --pilot --wrap 'sbatch --parsable --hold -J child --wrap true')
    assert_ordinary "$(job_output "$job")"
}

@test "sbatch --help lists the three options" {
    run -0 sbatch --help
    assert_contains "$output" "--pilot=PROFILE"
    assert_contains "$output" "--pilot-token=PATH"
    assert_contains "$output" "--pilot-bind=PATH"
}

@test "concurrent submissions are all guarded, through reconfigures" {
    for client in 1 2 3 4; do
        for _ in {1..25}; do held -J "pilot-burst$client-1"; done >"$BATS_TEST_TMPDIR/$client" &
    done
    scontrol reconfigure
    scontrol reconfigure
    wait
    for client in 1 2 3 4; do
        comments=$(squeue -h -n "pilot-burst$client-1" -O Requeue:2,admin_comment:80 |
            without_submit_id | uniq -c | xargs)
        assert_equal "$comments" "25 0 pilotguard:profile=gateway,site=burst$client"
    done
}
