# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016 # those are the texts that no shell may expand
# Behind the real back-end scripts of an ARC-CE, which run what sbatch has printed as shell.

load ../harness/backoff
load ../harness/bats

ARC=/usr/share/arc

setup_file() {
    [[ -x $ARC/submit-SLURM-job ]] || return 0
    cluster_create 1
    guard_on
    guard_conf <<END
OnPolicyError=allow
Profile=arc Preset=arc-ce Token=$WORK/idtoken BackoffAfter=1 AvoidNodes=0
END
    guard_policy <<'END'
local passing_errors = { slurm.ESLURM_NODES_BUSY, 11, 2007 } -- EAGAIN, and a full queue
function pilot_submit(job)
    if job.name == "notice" then
        slurm.log_user("it's `touch ran`; touch ran & $(touch ran) | touch ran >ran \\")
    elseif job.name == "warning" then
        error("it's `touch ran`")
    elseif job.name == "forged" then
        slurm.log_user("Submitted batch job 7")
    elseif job.name == "flood" then
        slurm.log_user("welcome\n%s", (("\1"):rep(1000) .. "\n"):rep(60))
    elseif job.name == "busy" and #passing_errors > 0 then
        slurm.log_user("wait `touch ran`")
        return table.remove(passing_errors)
    end
end
END
    cluster_start
    install -d -o "$JOB_USER" "$WORK"/{control,session,runtime,tmp}
    put_file "$WORK/arc.conf" <<END
[common]
hostname=localhost
[lrms]
lrms=slurm
[arex]
controldir=$WORK/control
sessiondir=$WORK/session
END
    as_user /usr/lib/arc/arcconfig-parser --config arc.conf --save --runconfig "$WORK/runtime/arc.conf"
    # Traps for words that a message could turn into commands.
    mkdir "$WORK/bin"
    for word in pilotguard 7 try; do
        printf '#!/bin/sh\ntouch %s/ran\n' "$WORK" | install /dev/stdin "$WORK/bin/$word"
    done
}

setup() {
    [[ -x $ARC/submit-SLURM-job ]] || lacking nordugrid-arc-arex
    rm -f "$WORK/ran"
    mint_token "$WORK/idtoken"
}

teardown() {
    report_on_failure
    [[ -x $ARC/submit-SLURM-job ]] || return 0
    cancel_all_jobs
    pilotguard resume arc
    pilotguard backoff --clear arc || :
}

# arc ACTION NAME
arc() {
    as_user env PATH="$WORK/bin:$PATH" TMPDIR="$WORK/tmp" timeout 150 "$ARC/$1-SLURM-job" \
        --config "$WORK/runtime/arc.conf" "$WORK/control/job.$2.grami"
}

# arc_submit NAME [SECONDS]: prints the id of a job that sleeps for so long.
arc_submit() {
    local folder=$WORK/session/$1
    as_user mkdir "$folder"
    install -o "$JOB_USER" /dev/stdin "$WORK/control/job.$1.grami" <<END
joboption_directory=$folder
joboption_controldir=$WORK/control
joboption_gridid=$1
joboption_jobname=$1
joboption_arg_0=/bin/sleep
joboption_arg_1=${2-600}
joboption_stdin=/dev/null
joboption_stdout=$folder/out
joboption_stderr=$folder/err
joboption_count=1
END
    arc submit "$1" >"$WORK/$1.log" 2>&1 || fail "$(tail "$WORK/$1.log")" || return
    sed -n 's/^joboption_jobid=//p' "$WORK/control/job.$1.grami"
}

# assert_harmless NAME TEXT: the submitter is told that, and ARC cancels the job and runs none of it.
assert_harmless() {
    local job
    job=$(arc_submit "$1")
    assert_contains "$(<"$WORK/control/job.$1.grami")" "$2"
    arc cancel "$1"
    [[ ! -e $WORK/ran ]]
    wait_until job_is "$job" CANCELLED
}

# assert_has_no_number NAME: for a user's own script that takes the first one for the job's id.
assert_has_no_number() {
    assert_matches "$(grep ^sbatch: "$WORK/control/job.$1.grami")" '^[a-z: -]+$'
}

@test "a good job runs" {
    job=$(arc_submit good 0)
    wait_until job_is "$job" COMPLETED
    assert_matches "$(job_comment "$job")" profile=arc.*launch=started
}

@test "a refusal reaches ARC's own file, and the notice of back-off that follows is harmless" {
    rm "$WORK/idtoken"
    job=$(arc_submit refused)
    wait_until job_is "$job" FAILED
    assert_contains "$(<"$WORK/session/refused.comment")" "pilotguard: token-missing: $WORK/idtoken"
    assert_harmless delayed "back-off: this pilot waits"
    assert_has_no_number delayed
}

@test "the notice of a pause is harmless, whatever its reason" {
    pilotguard pause arc --for 1h --reason 'see `touch ran` (at 12)'
    assert_harmless paused "its source is paused"
    assert_has_no_number paused
}

@test "a policy's notice is harmless" {
    assert_harmless notice "touch ran"
}

@test "a warning is harmless" {
    assert_harmless warning "warning: policy-error"
}

@test "a notice that reads like sbatch's own line is no command" {
    assert_harmless forged "job 7"
}

# ARC gives all of sbatch's output to expr as one argument, which Linux limits to 128 KiB.
@test "ARC finds the job's id after any amount of notices" {
    assert_harmless flood welcome
}

@test "a rejection after which sbatch tries again is harmless" {
    assert_harmless busy "touch ran"
}

@test "so is our own request to try again" {
    put_file "$CLUSTER/etc/site.lua" <<END
while not io.open("$WORK/may-load") do os.execute("sleep 0.1") end
function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
END
    sed -i "1s|\$| JobSubmitLua=$CLUSTER/etc/site.lua JobSubmitLuaTimeout=1m|" "$GUARD_CONF"
    daemon_stop slurmctld
    controller_start
    { wait_until grep -rq "try again" "$WORK/tmp" || :; touch "$WORK/may-load"; } 3>&- &
    assert_harmless retried "try again"
}
