# SPDX-License-Identifier: GPL-2.0-or-later
# Launches under Slurm's cgroup v2 plugins.

load site

setup_file() {
    site_create
    site_guard LaunchTimeout=2m <<<"Profile=good MatchName=good Token=/srv/idtoken Bind=/srv"
    mint_token /srv/idtoken
    site_start
}

@test "a pilot's script runs in its task's cgroup, under the job's memory limit" {
    # shellcheck disable=SC2016 # the job expands it
    job=$(SCRIPT='g=$(cut -d: -f3 /proc/self/cgroup); echo $g; cat /sys/fs/cgroup$g/../memory.max' \
        run_pilot good --mem 64M)
    assert_contains "$(job_output "$job")" "/job_$job/step_batch/user/task_0"$'\n'$((64 << 20))
}
