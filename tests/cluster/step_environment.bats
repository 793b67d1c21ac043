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
