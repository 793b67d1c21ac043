# SPDX-License-Identifier: GPL-2.0-or-later
# A step says in its environment that its pilot was admitted. Any user can say so.
# shellcheck disable=SC2016 # the allocation's shell expands them
load ../harness/bats
load ../harness/outage

setup() {
    need_root
    cluster_create 1
    guard_on
    guard_conf <<END
Profile=gateway MatchName=pilot
Profile=roots MatchName=roots MatchUser=root Token=/absent
END
    cluster_start
}

teardown() {
    report_on_failure
    cluster_stop
}

# pretend KEY TAG: a step of an ordinary allocation, and then that job's record.
pretend() {
    run as_user salloc -Q -J plain -n 1 sh -c 'SLURM_PILOTGUARD_ADMITTED=$SLURM_JOB_ID:$1 \
        SLURM_PILOTGUARD_TAG=$2 srun echo task ran; scontrol show job $SLURM_JOB_ID' sh "$@"
}

@test "a refused step cannot have its own tag written into an ordinary job" {
    pretend 1 pilotguard:profile=gateway,bind=/absent
    assert_contains "$output" bind-missing
    assert_equal "$(grep -c AdminComment <<<"$output") $(journalled '.event == "step"')" "0 0"
}

@test "nor is it checked under a profile that is for another user" {
    pretend 1 pilotguard:profile=roots,bind=/absent
    assert_contains "$output" "task ran"
}

@test "a step cannot leave the note that another user's job has started" {
    job=$(sbatch --parsable -J pilot -o "$WORK/root.out" --wrap 'echo $SLURM_PILOTGUARD_ADMITTED')
    wait_until job_has_ended "$job"
    note=$(echo "$(node_folder)"/started/*)
    rm "$note"
    pretend "$(cut -d : -f 2 "$WORK/root.out")" pilotguard:profile=gateway
    assert_contains "$output" "task ran"
    [[ ! -e $note ]]
}

@test "a step's own tag is not used if it has more paths than a job may have" {
    pretend 1 "pilotguard:profile=gateway$(printf ',bind=/absent/%d' {1..400})"
    assert_contains "$output" "task ran"
    assert_lacks "$output" bind-missing
}

@test "a pilot's refused step is counted under the job's profile, whatever it calls its own" {
    job=$(run_job -J pilot --wrap 'tag=pilotguard:profile=invented,bind=/absent,submit-id=$SLURM_PILOTGUARD_SUBMISSION
        SLURM_PILOTGUARD_ADMITTED=$SLURM_JOB_ID:1 SLURM_PILOTGUARD_TAG=$tag srun true')
    wait_until journal_has 1 '.event == "step"'
    journal_has 1 '.event == "step" and .profile == "gateway"'
    assert_lacks "$(pilotguard metrics)" invented
}

@test "a login environment cannot supply a tag" {
    home=$(getent passwd "$JOB_USER" | cut -d: -f6)
    echo 'export FROM_LOGIN=yes SLURM_PILOTGUARD_TAG=pilotguard:profile=invented' |
        as_user tee "$home/.profile" "$home/.bash_profile"
    job=$(run_job --export=NONE --wrap 'echo $FROM_LOGIN ${SLURM_PILOTGUARD_TAG-unset}')
    rm "$home"/.{,bash_}profile
    assert_equal "$(job_output "$job") $(job_comment "$job")" "yes unset "
}
