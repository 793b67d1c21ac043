# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm judges a whole job again at each update. Ours must reach every shape, and change nothing else.
load ../harness/bats
load ../harness/backoff
load ../harness/outage

SHAPES=(
    '-N2 -n6 --ntasks-per-node=4'
    '-N2 --ntasks-per-node=3'
    '-N1-2 -n3 --ntasks-per-node=2 -c2'
    '-N2 -n3'
    '--gpus=2 --ntasks-per-gpu=1'
    '-N2 --gpus=4 --ntasks-per-gpu=2'
    '-n3 --gpus-per-task=1'
)

setup_file() {
    cluster_create 0
    slurm_conf GresTypes=gpu
    printf 'Name=gpu File=/dev/%s\n' null zero >"$CLUSTER/etc/gres.conf"
    cluster_add_node c1 1 Gres=gpu:2
    cluster_add_node c2 2 Gres=gpu:2
    slurm_conf "PartitionName=main Nodes=ALL Default=YES"
    guard_on
    add_gate
    echo Locked >"$WORK/state"
    guard_conf <<END
Profile=gateway MatchName=pilot-*
Profile=failing MatchName=failing Bind=/absent BackoffAfter=1 AvoidNodes=0
Profile=state MatchName=state-* MatchUser=$JOB_USER State=file StateSource=$WORK/state
END
    cluster_start
}

teardown() {
    report_on_failure
    scontrol update PartitionName=main State=UP
    cancel_all_jobs
}

size_of() {
    scontrol show job "$1" | grep -oE '\b(NumNodes|NumCPUs|NumTasks|CPUs/Task|(Req)?TRES|Tres[A-Za-z]*|Ntasks[^=]*)=\S*' | xargs
}

id_of() {
    squeue -h -t all -n "$1" -o %A | sort -n | tail -n 1
}

@test "a batch pilot of any shape gets its verdict, and has the size of an ordinary job" {
    for shape in "${SHAPES[@]}"; do
        read -ra options <<<"$shape"
        job=$(run_job -J pilot-1 "${options[@]}" --wrap true)
        assert_matches "$shape: $(job_output "$job")$(job_comment "$job")" \
            ': pilotguard:profile=gateway,launch=started,node=c[12]$'
        assert_equal "$(size_of "$job")" "$(size_of "$(run_job "${options[@]}" --wrap true)")"
    done
}

@test "and so does one of srun, which runs all its tasks" {
    for shape in "${SHAPES[@]}"; do
        read -ra options <<<"$shape"
        run -0 --separate-stderr as_user srun -Q -J pilot-2 "${options[@]}" echo ran
        assert_equal "$shape: $output" "$shape: $(as_user srun -Q "${options[@]}" echo ran)"
        assert_contains "$(job_comment "$(id_of pilot-2)")" launch=started
    done
}

@test "each task of an array gets its verdict, and so does a job with components" {
    uneven=(-N2 -n6 --ntasks-per-node=4)
    submit --wait -J pilot-array -a 1-3 "${uneven[@]}" --wrap true
    assert_equal "$(squeue -h -r -t all -n pilot-array -O admin_comment:200 | grep -c launch=started)" 3
    job=$(run_job -J pilot-het -N1 -n3 --ntasks-per-node=4 : -n1 --wrap true)
    assert_contains "$(job_output "$job")$(job_comment "$job+0")" launch=started
    assert_lacks "$(job_comment "$job+0")" record-lost
}

@test "letting a waiting pilot go leaves its size alone" {
    fail_pilots 1 -J failing
    wait_until source_is failing "" '.failures > 0'
    scontrol update PartitionName=main State=DOWN
    declare -A sizes
    for shape in "${SHAPES[@]}"; do
        read -ra options <<<"$shape"
        job=$(submit -J failing "${options[@]}" --wrap true)
        sizes[$job]=$(size_of "$job")
        (($(delay_of "$job") > 0))
    done
    run -0 pilotguard backoff --clear failing
    for job in "${!sizes[@]}"; do
        (($(delay_of "$job") < 20))
        assert_equal "$(size_of "$job")" "${sizes[$job]}"
    done
}

@test "a partition that turns inactive during a launch is blamed on no script, and stops no node" {
    close_gate
    job=$(submit -J pilot-3 --wrap 'echo ran')
    as_user srun -Q -J state-1 -N2 echo ran >"$CLUSTER/srun.out" 2>&1 3>&- &
    wait_until launches_wait 3
    scontrol update PartitionName=main State=INACTIVE
    open_gate
    wait $!
    wait_until job_has_ended "$job"
    assert_equal "$(cat "$CLUSTER/srun.out" "$WORK/slurm-$job.out" | xargs)" "ran ran ran"
    assert_contains "$(job_comment "$job")" launch=started
}
