# SPDX-License-Identifier: GPL-2.0-or-later
# Launches under Slurm's cgroup v2 plugins.

load site

setup_file() {
    site_create
    site_guard LaunchTimeout=2m PolicyTimeout=10s Policy=/etc/slurm/pilotguard.lua <<END
Profile=good MatchName=good Token=/srv/idtoken Bind=/srv
Profile=banned MatchName=banned
Profile=programs MatchName=programs MatchUser=$JOB_USER Check=/srv/bin/test \\
    State=command StateSource=/srv/bin/state
Profile=image MatchName=image Image=/srv/image TryImage=yes
END
    cat >/etc/slurm/pilotguard.lua <<'END'
function pilot_launch(job)
    if job.profile ~= "banned" then return end
    local list = {}
    for i = 1, 28 do list[i] = string.char(64 + i):rep(1000):rep(1000) end
    return pilot.refuse("banned by a list of %d MB", #list)
end
END
    mkdir -p /srv/bin /srv/image/bin
    noting_program test
    noting_program state Locked
    noting_program apptainer "pilotguard done."
    mint_token /srv/idtoken
    site_start
}

# noting_program NAME [ANSWER]: it notes its cgroup in WORK/NAME.cgroup.
noting_program() {
    install /dev/stdin "/srv/bin/$1" <<END
#!/bin/sh
cat /proc/self/cgroup >$WORK/$1.cgroup && echo ${2-}
END
}

# assert_was_inside NAME JOB
assert_was_inside() {
    assert_contains "$(<"$WORK/$1.cgroup")" "/job_$2/step_batch/user/task_0"
}

job_cgroups() {
    find /sys/fs/cgroup/system.slice/*slurmstepd.scope -maxdepth 1 -name 'job_*' -printf '%f\n'
}

# Slurm removes a job's cgroups once, and has done so when its slurmstepd has gone.
steps_are_gone() {
    ! pgrep -f '^slurmstepd: \['
}

# array_has_ended JOB COUNT
array_has_ended() {
    (($(grep -c " ArrayJobId=$1 " "$ENDED_JOBS") == $2))
}

# leaves_no_cgroup COUNT
leaves_no_cgroup() {
    local array before
    eventually steps_are_gone
    before=$(job_cgroups)
    array=$(start_pilot good --array "1-$1")
    wait_until -t $((PATIENCE + $1 * 30)) array_has_ended "$array" "$1"
    eventually queue_is_empty
    eventually steps_are_gone
    assert_equal "$(squeue -h -r -j "$array" -t COMPLETED -O admin_comment:200 |
        grep -c launch=started)" "$1"
    assert_equal "$(job_cgroups)" "$before"
}

@test "a pilot's script runs in its task's cgroup, under the job's memory limit" {
    # shellcheck disable=SC2016 # the job expands it
    job=$(SCRIPT='g=$(cut -d: -f3 /proc/self/cgroup); echo $g; cat /sys/fs/cgroup$g/../memory.max' \
        run_pilot good --mem 64M)
    assert_contains "$(job_output "$job")" "/job_$job/step_batch/user/task_0"$'\n'$((64 << 20))
}

@test "none of 8 good pilots leaves a cgroup behind" {
    leaves_no_cgroup 8
}

@test "nor does a pilot of srun, with two tasks" {
    before=$(job_cgroups)
    run -0 as_user srun -J good -n 2 printenv PILOTGUARD_TOKEN_PATH
    assert_equal "$output" $'/srv/idtoken\n/srv/idtoken'
    eventually queue_is_empty
    eventually steps_are_gone
    assert_equal "$(job_cgroups)" "$before"
}

@test "a policy that needs more memory than the job has still bans its pilot" {
    assert_refused "$(run_pilot banned --mem 30M)" policy-refused "a list of 28 MB"
    assert_lacks "$(dmesg)" "Killed process"
}

@test "the site's programs, which run as the job's user, are inside the job's cgroup" {
    job=$(run_pilot programs)
    assert_ran "$job"
    assert_was_inside test "$job"
    assert_was_inside state "$job"
}

@test "so is the apptainer on the job's PATH" {
    job=$(PATH=/srv/bin:$PATH run_pilot image)
    assert_ran "$job"
    assert_was_inside apptainer "$job"
}

# bats test_tags=long
@test "none of 200 good pilots leaves a cgroup behind" {
    leaves_no_cgroup 200
}
