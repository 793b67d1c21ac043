#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pilotguard list, as a dispatcher uses it.

load ../harness/bats
load ../harness/doctor

@test "a site has a live pilot while one runs or waits, but not while it is held or gone" {
    doctor_cluster 1
    cluster_start
    run -0 as_user pilotguard list
    assert_equal "$output" "No pilots."

    submit -J ordinary --wrap 'sleep 600'
    running=$(start_pilot c1)
    held=$(submit --hold -J pilot-CERN --wrap true)
    waiting=$(submit --begin now+1hour --array 1-3 -J pilot-FNAL --wrap true)
    run -0 as_user pilotguard list --json
    assert_equal "$(jq -r '.pilots[] | "\(.job) \(.captures.site) \(.health) \(.alive)"' <<<"$output")" \
        "$running STFC running true
$held CERN held false
${waiting}_[1-3] FNAL waiting true"

    run -0 as_user pilotguard list --alive --profile gateway --capture site=STFC --user "$JOB_USER"
    assert_lacks "$output" FNAL
    run -0 as_user pilotguard list --alive --capture site=FNAL
    run -1 as_user pilotguard list --alive --capture site=CERN
    run -1 as_user pilotguard list --alive --profile arvados
    scancel "$running"
    run -1 as_user pilotguard list --alive --capture site=STFC
}
