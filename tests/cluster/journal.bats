#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The journal, `why` and the metrics, from a controller that does not run as root.

load ../harness/bats

setup_file() {
    need_root
    export SLURM_USER=$OTHER_USER
    cluster_create 1
    cluster_add_node c2 2 Weight=2 # used only by a job that needs both
    guard_on
    guard_conf <<END
OnPolicyError=allow
Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken BackoffAfter=0
END
    guard_policy <<'END'
function pilot_submit(job)
    if job.comment == "refuse" then return pilot.refuse("not today") end
    if job.comment == "crash" then error("a mistake") end
end
END
    mint_token "$WORK/good/idtoken"
    cluster_start
}

teardown() {
    ! grep -q " $CLUSTER/data " /proc/mounts || uncover_data
    report_on_failure
}

uncover_data() {
    umount --lazy --no-canonicalize "$CLUSTER/data"
}

# journal FILTER: the records that jq's filter selects.
journal() {
    jq -cR "fromjson? | select($1)" "$CLUSTER/data/journal.jsonl" | grep .
}

# metric SERIES
metric() {
    pilotguard metrics | awk -v series="pilotguard_$1" '$1 == series { print $2 }'
}

# metric_is SERIES TEST NUMBER
metric_is() {
    test "$(metric "$1")" "$2" "$3"
}

@test "a pilot's submission and verdict are journalled without its secrets, and other jobs not at all" {
    run_job -J ordinary --wrap true
    job=$(run_job -J pilot-good-1 -t 5 --export=ALL,KEY=hunter2 --wrap ': hunter2')
    wait_until journal ".job_id == $job"

    launch=$(journal ".job_id == $job and .event != \"left\"")
    assert_equal "$(jq -c '[.event, .outcome, .node, .captures.site, .uid]' <<<"$launch")" \
        "[\"launch\",\"allowed\",\"c1\",\"good\",$(id -u "$JOB_USER")]"
    submission=$(journal ".event == \"submit\" and .submission == $(jq .submission <<<"$launch")")
    assert_equal "$(jq -c '[.job.name, .job.time_limit]' <<<"$submission")" '["pilot-good-1","5"]'
    run -1 grep -e hunter2 -e ordinary -e eyJ "$CLUSTER/data/journal.jsonl"
}

@test "a rejected submission and a refused update are journalled" {
    run ! submit -J pilot-good-2 --comment refuse --wrap true
    job=$(submit -J pilot-good-3 --hold --wrap true)
    run ! as_user scontrol update "JobId=$job" Requeue=1
    wait_until journal '.job.name == "pilot-good-2" and .reason == "policy-refused"'
    wait_until journal ".job_id == $job and .event == \"update\" and .reason == \"requeue-denied\""
    run -1 pilotguard why "$job"
    assert_matches "$output" 'Submitted.*An update was refused.*Slurm has it as PENDING'
}

@test "why gives the administrator the path, and the owner the reason and the remedy" {
    job=$(run_job -J pilot-bad-1 --wrap true)
    wait_until journal ".job_id == $job"
    run -1 pilotguard why "$job"
    assert_contains "$output" "token-missing: $WORK/bad/idtoken"
    assert_contains "$output" "FAILED, with exit code 78"

    run -1 as_user pilotguard why "$job"
    assert_contains "$output" "c1: Refused before its script ran"
    assert_matches "$output" "token-missing: .*Write it where the nodes look"
    run -0 as_user pilotguard report
    assert_matches "$output" "token-missing .*These counts are from the jobs' tags"
}

@test "why knows an ordinary job, and each task of an array" {
    job=$(run_job -J ordinary --wrap true)
    run -0 as_user pilotguard why "$job"
    assert_contains "$output" "is not a pilot"

    job=$(submit -J pilot-bad-2 --array 1-2 --wrap true)
    for task in 1 2; do
        wait_until -t 240 journal ".array_task == \"${job}_$task\" and .event == \"left\""
        run -1 pilotguard why "${job}_$task" --json
        assert_equal "$(jq -c '[.events[].event]' <<<"$output")" '["submit","launch","left"]'
    done
}

@test "why does not take a task that has gone, or never was, for one that waits" {
    job=$(submit -J pilot-good-12 --hold --array 2-20:3 --wrap true)
    run -0 as_user pilotguard why "${job}_5"
    assert_contains "$output" PENDING
    for task in 1 6 23; do
        run -2 as_user pilotguard why "${job}_$task"
    done
}

@test "a refused step is part of its pilot's history" {
    install -d -o "$JOB_USER" "$WORK/fleeting"
    job=$(run_job -J pilot-good-13 -N 2 --pilot-bind="$WORK/fleeting" --wrap "rmdir fleeting; srun true")
    wait_until journal ".job_id == $job and .event == \"step\""
    run -1 pilotguard why "$job"
    assert_matches "$output" 'c1: Started.*c2: A step was refused.*bind-missing'
}

@test "a verdict from the job's owner is not believed" {
    job=$(submit -J pilot-good-4 --hold --wrap true)
    run ! as_user scontrol update "JobId=$job" \
        AdminComment=pilotguard:profile=gateway,site=good,launch=refused,reason=token-key,node=c1
    later=$(run_job -J pilot-good-5 --wrap true)
    wait_until journal ".job_id == $later"
    run ! journal '.reason == "token-key"'
}

@test "the metrics pass promtool, and show decisions, latency and the policy's health" {
    need_tool promtool
    run_job -J pilot-bad-3 --comment crash --wrap true
    wait_until metric_is policy_failures_total -eq 1
    wait_until metric_is 'decisions_total{profile="gateway",mode="enforce",event="launch",outcome="refused",reason="token-missing"}' -ge 1
    metric_is 'submit_hook_seconds_count{kind="pilot"}' -ge 1
    pilotguard metrics | promtool check metrics

    hash=$(pilotguard metrics | grep '^pilotguard_policy_info{hash=')
    cp "$CLUSTER/etc/pilotguard.lua" "$BATS_TEST_TMPDIR/good.lua"
    guard_policy <<<'not Lua'
    wait_until metric_is policy_broken -eq 1
    assert_contains "$(pilotguard metrics)" "$hash"
    guard_policy <"$BATS_TEST_TMPDIR/good.lua"
    wait_until metric_is policy_broken -eq 0
}

@test "every metric that an alert uses is printed" {
    pilotguard doctor
    used=$(grep -oE 'pilotguard_[a-z_]+' "$PREFIX/share/pilotguard/pilotguard.rules.yml")
    printed=$(pilotguard metrics)
    for name in $used; do
        assert_matches "$printed" $'\n'"${name}[ {]"
    done
}

@test "counters outlive the journal, a reconfigure and a restart" {
    series='decisions_total{profile="gateway",mode="enforce",event="launch",outcome="allowed",reason="none"}'
    job=$(run_job -J pilot-good-6 --wrap true)
    wait_until journal ".job_id == $job"
    count=$(journal '.event == "launch" and .outcome == "allowed"' | wc -l)
    wait_until metric_is "$series" -eq "$count"

    rm "$CLUSTER/data/journal.jsonl"
    scontrol reconfigure
    run_job -J pilot-good-7 --wrap true
    daemon_stop slurmctld
    controller_start
    run_job -J pilot-good-8 --wrap true
    wait_until metric_is "$series" -eq $((count + 2))
}

@test "an orderly stop keeps the lines and counts of its last moment" {
    local series='decisions_total{profile="gateway",mode="enforce",event="submit",outcome="allowed",reason="none"}'
    local submitted='.event == "submit" and .captures.site == "last"' before
    daemon_stop slurmctld
    before=$(metric "$series")
    for _ in {1..12}; do
        controller_start
        submit --hold -J pilot-last-1 --wrap true
        daemon_stop slurmctld
    done
    controller_start
    scancel --name pilot-last-1
    assert_equal "$(journal "$submitted" | wc -l) $(metric "$series")" "12 $((before + 12))"
}

@test "a full disk costs lines, which are counted, and no pilot" {
    # It is filled first, or a line could take a page with room for more.
    mkdir "$CLUSTER/full"
    mount -t tmpfs -o "size=64k,mode=755,uid=$(id -u "$SLURM_USER")" none "$CLUSTER/full"
    run ! cp /dev/zero "$CLUSTER/full/filler"
    mount --bind "$CLUSTER/full" "$CLUSTER/data"
    umount "$CLUSTER/full"
    job=$(run_job -J pilot-good-9 --wrap true)
    job_is "$job" COMPLETED
    wait_until log_has slurmctld 'pilotguard: the journal dropped'

    rm "$CLUSTER/data/filler"
    wait_until metric_is journal_dropped_lines_total -ge 1
    job=$(run_job -J pilot-good-10 --wrap true)
    wait_until journal ".job_id == $job"
}

@test "a hung disk delays no pilot, and the journal goes on once it is gone" {
    [[ -w /dev/fuse ]] || lacking /dev/fuse
    # A FUSE mount that nobody serves, until its descriptor is closed.
    exec {fuse}<>/dev/fuse
    mount -i -t fuse -o "fd=$fuse,rootmode=40000,user_id=0,group_id=0,allow_other" none \
        "$CLUSTER/data"
    job_is "$(run_job -J pilot-good-11 --wrap true)" COMPLETED
    job=$(run_job -J pilot-bad-5 --wrap true)
    assert_equal "$(job_field "$job" ExitCode)" 78:0

    uncover_data
    exec {fuse}>&-
    wait_until journal ".job_id == $job"
}

@test "why still answers root and the owner, and nobody else, once the job has left the queue" {
    job=$(run_job -J pilot-bad-4 --wrap true)
    wait_until journal ".job_id == $job"
    daemon_stop slurmctld
    controller_start -c
    run ! scontrol show job "$job"
    run -1 pilotguard why "$job"
    assert_matches "$output" "Job $job \(pilot-bad-4\).*token-missing: $WORK/bad/idtoken"

    run -1 as_user pilotguard why "$job"
    assert_matches "$output" "Refused before its script ran.*token-missing: $WORK/bad/idtoken"
    run -2 as nobody pilotguard why "$job"
    own=$CLUSTER/data/users/$(id -u "$JOB_USER")/journal.jsonl
    as_user cat "$own"
    run ! as nobody cat "$own"
    run ! as_user truncate --size 0 "$own"
}
