#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Real TaskVine and Work Queue, run by an ordinary user, under their presets.

load ../harness/bats

setup_file() {
    need_root # they listen on ports of their own choice
    [[ -e $CCTOOLS/bin/vine_submit_workers ]] || lacking "TaskVine and Work Queue"
    cluster_create 1
    guard_on
    guard_conf <<END
Profile=taskvine Preset=taskvine Bind=$WORK
Profile=work-queue Preset=work-queue RequireCommand=work_queue_worker
END
    install -m 644 "$TOP/tests/dispatchers/cctools_user.py" "$WORK"
    cluster_start
}

teardown() {
    report_on_failure
    cancel_all_jobs
}

# assert_computes PRESET
assert_computes() {
    run -0 as_user env PATH="$CCTOOLS/bin:$PATH" timeout 240 python cctools_user.py "$1" 3>&-
    job=$(sed -n 's/^144 from job //p' <<<"$output")
    assert_matches "$(job_field "$job" UserId) $(job_field "$job" Requeue)" "^$JOB_USER\(.* 0$"
    assert_matches "$(job_comment "$job")" "^pilotguard:profile=$1,.*launch=started"
}

@test "TaskVine computes through a guarded pilot" {
    assert_computes taskvine
}

@test "Work Queue computes through a guarded pilot" {
    assert_computes work-queue
}
