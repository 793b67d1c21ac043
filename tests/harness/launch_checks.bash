# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of the launch checks share.

# pilot NAME [SBATCH_OPTION...]: runs a job that says when its script has run, and prints its id.
pilot() {
    run_job -J "$@" --wrap 'echo script ran'
}

# assert_refused JOB EXIT_CODE REASON [PART_OF_THE_MESSAGE...]
assert_refused() {
    local said part
    said=$(job_output "$1")
    assert_contains "$said" "pilotguard: $3: " || return
    assert_lacks "$said" "script ran" || return
    assert_equal "$(job_field "$1" JobState) $(job_field "$1" ExitCode)" "FAILED $2:0" || return
    assert_contains "$(job_comment "$1")" "launch=refused,reason=$3,node=c" || return
    for part in "${@:4}"; do
        assert_contains "$said" "$part" || return
    done
}

# assert_runs JOB: its script ran, and pilotguard had nothing to say.
assert_runs() {
    assert_equal "$(job_output "$1")" "script ran" && job_is "$1" COMPLETED
}

# assert_warned JOB REASON [PART_OF_THE_MESSAGE]: its script ran all the same.
assert_warned() {
    assert_matches "$(job_output "$1")" "pilotguard: warning: $2: .*script ran" &&
        assert_contains "$(job_output "$1")" "${3-}"
}

# mount_tmpfs FOLDER OPTIONS: cluster_stop unmounts it.
mount_tmpfs() {
    mkdir -p "$1" && mount -t tmpfs -o "mode=1777,$2" scratch "$1"
}

# why_says JOB TEXT: the journal has it, unless it is a reason's name, which the tag has sooner.
why_says() {
    assert_contains "$(pilotguard why "$1")" "$2"
}
