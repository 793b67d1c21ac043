#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# JobSubmitLua under its default settings is no worse than Slurm's own plugin, which is the control.

load ../harness/bats
load ../harness/job_submit_lua

teardown() {
    report_on_failure
    cluster_stop
}

# start_under slurm|pilotguard TOP: a new cluster, whose slurm_job_submit has standard input for its
# body. WORK_DIR stands for that cluster's WORK. A job named "hang" hangs until WORK/up exists.
start_under() {
    cluster_stop
    cluster_create 0
    slurm_conf "NodeName=absent CPUs=1 State=FUTURE" "PartitionName=main Nodes=ALL Default=YES" \
        MessageTimeout=60
    {
        echo "local function hang() os.execute('until test -e WORK_DIR/up; do sleep 0.1; done') end"
        echo "$2"
        submit_script <<<"if job_desc.name == 'hang' then hang() end $(cat)"
    } | sed "s|WORK_DIR|$WORK|g" | put_file "$CLUSTER/etc/job_submit.lua"
    if [[ $1 == slurm ]]; then
        slurm_conf JobSubmitPlugins=lua
    else
        guard_on
        guard_conf <<<"JobSubmitLua=job_submit.lua"
    fi
    provide_modules
    cluster_start
}

comment_of() {
    job_field "$(as "$1" sbatch --parsable -H --wrap true)" Comment
}

# Under Slurm's plugin nothing but the server's return ends such a call.
outlast_a_call() {
    [[ $1 == pilotguard ]] || touch "$WORK/up"
    run submit -H -J hang --wrap true
    [[ $1 == slurm ]] || assert_contains "$output" "took longer than 5s"
}

status_says() {
    pilotguard status | grep -E "job_submit.lua +$1"
}

@test "a cache that takes 1.5 s to fill is filled once, and outlives another job's timeout" {
    for plugin in slurm pilotguard; do
        start_under $plugin 'local cache' <<'END'
if not cache then
    local pipe = io.popen("sleep 1.5; echo >>WORK_DIR/fills; echo physics")
    cache = pipe:read("*l")
    pipe:close()
end
job_desc.comment = cache
END
        assert_equal "$(comment_of "$JOB_USER")" physics
        outlast_a_call $plugin
        for user in "$JOB_USER" "$OTHER_USER" "$JOB_USER"; do
            assert_equal "$(comment_of "$user")" physics
        done
        assert_equal "$(wc -l <"$WORK/fills")" 1
    done
}

@test "while the server that it asks as it loads is away, jobs that need no look-up are accepted" {
    for plugin in slurm pilotguard; do
        start_under $plugin 'os.execute("test -e WORK_DIR/loaded && sleep 600; touch WORK_DIR/loaded")' \
            <<<'if job_desc.name == "exit" then os.exit() end job_desc.comment = "judged"'
        outlast_a_call $plugin
        for _ in 1 2 3; do
            assert_equal "$(comment_of "$OTHER_USER")" judged
            # Each spare makes the next.
            [[ $plugin == slurm ]] || run -1 submit -H -J exit --wrap true
        done
    done
}

@test "a script that needs seven seconds to load comes into force" {
    start_under pilotguard 'os.execute("sleep 7")' <<<'job_desc.comment = "judged"'
    assert_equal "$(comment_of "$JOB_USER")" judged
}

keep_submitting() {
    while [[ -d $WORK && ! -e $WORK/up ]]; do
        setpriv --reuid "$1" --regid "$1" --clear-groups env -C / timeout 20 sbatch -H -J hang --wrap true 2>&1 || :
        sleep 0.2
    done
}

were_told_to_retry() {
    (($(grep -l retrying "$WORK"/said.* | wc -l) >= $1))
}

@test "while it hangs for 16 users, jobs can be cancelled, and none gets past it" {
    need_root
    [[ ${SANDBOX_IS_PRIVATE-} ]] || lacking "a sandbox, for more users"
    local clients=()
    printf 'user%d:*:%d:%d::/:/bin/sh\n' {62001..62016}{,,} >>/etc/passwd
    printf 'user%d:*:%d:\n' {62001..62016}{,} >>/etc/group
    for plugin in slurm pilotguard; do
        start_under $plugin 'local real = hang hang = function() io.open("WORK_DIR/hung", "w"):close() real() end' </dev/null
        jobs=$(for _ in 1 2 3; do submit -H --wrap true; done)
        clients=()
        for uid in {62001..62016}; do
            keep_submitting "$uid" >"$WORK/said.$uid" 3>&- &
            clients+=($!)
        done
        wait_until test -e "$WORK/hung"
        if [[ $plugin == slurm ]]; then
            run -124 timeout 3 scancel "${jobs%%$'\n'*}"
        else
            wait_until were_told_to_retry 15
            xargs -n 1 scancel <<<"$jobs"
            queue_is_empty
            wait_until status_says BAD
        fi
        touch "$WORK/up"
        wait "${clients[@]}"
    done
    log_has slurmctld 'took longer than 5s; refused'
}

have_lines() {
    (($(wc -l <"$2") == $1))
}

@test "what it starts in the background outlives a timeout, a touch and a reconfigure" {
    for plugin in slurm pilotguard; do
        start_under $plugin 'local audit, pipes = io.open("WORK_DIR/audit", "a"), {}' <<'END'
local mail = "until test -e WORK_DIR/go; do sleep 0.2; done; echo >>WORK_DIR/mailed"
audit:write("a job\n")
os.execute("(" .. mail .. ") >/dev/null 2>&1 &")
if job_desc.name == "piped" then pipes[#pipes + 1] = io.popen(mail, "w") end
END
        : >"$WORK/mailed"
        submit -H -J piped --wrap true
        touch "$WORK/up"
        if [[ $plugin == pilotguard ]]; then
            rm "$WORK/up"
            outlast_a_call $plugin
            submit -H --wrap true
            touch "$CLUSTER/etc/job_submit.lua"
            wait_until log_count_exceeds slurmctld 'loaded .*job_submit.lua' 1
        else
            submit -H --wrap true
        fi
        submit -H --wrap true
        scontrol reconfigure
        wait_until controller_is_up
        touch "$WORK/go"
        wait_until have_lines 4 "$WORK/mailed"
    done
    have_lines 3 "$WORK/audit"
}

@test "status shows its errors" {
    start_under pilotguard '' <<<'if job_desc.name == "slip" then error("a slip") end'
    wait_until status_says 'ok'
    for _ in 1 2 3; do
        run submit -H -J slip --wrap true
    done
    wait_until status_says 'BAD +failed calls: 3, last .* ago'
}

@test "slurm.jobs is one table while the queue is unchanged, and another once it has changed" {
    for plugin in slurm pilotguard; do
        start_under $plugin 'local last' <<'END'
if job_desc.name == "compare" then
    slurm.log_user(slurm.jobs == last and "same table" or "another table")
    last = slurm.jobs
    return slurm.ERROR
end
END
        submit -H --wrap true
        wait_until comparison_gives "same table"
        second=$EPOCHSECONDS
        wait_until is_later_than "$second"
        submit -H --wrap true
        comparison_gives "another table"
    done
}

comparison_gives() {
    [[ $(submit -H -J compare --wrap true 2>&1) == *"$1"* ]]
}

is_later_than() {
    ((EPOCHSECONDS > $1))
}

@test "no job gets the answer that a server owed to the call that timed out" {
    start_under pilotguard 'local native = require("native") native.connect()' <<'END'
native.send(job_desc.name)
if job_desc.name == "slow" then hang() end
job_desc.comment = native.receive()
END
    assert_equal "$(job_field "$(submit -H -J first --wrap true)" Comment)" first
    run -1 submit -H -J slow --wrap true
    assert_equal "$(job_field "$(submit -H -J third --wrap true)" Comment)" third
}

@test "nor does one get past the script for want of the connection that its spare has lost" {
    start_under pilotguard 'local native = require("native") native.connect()
        os.execute("test -e WORK_DIR/down && until test -e WORK_DIR/up; do sleep 0.1; done")' <<'END'
if job_desc.name == "exit" then os.exit() end
if job_desc.name == "ask" then
    native.send("judged")
    assert(native.receive() == "judged", "the server is gone")
end
job_desc.comment = "judged"
END
    touch "$WORK/down"
    run -1 submit -H -J exit --wrap true
    assert_equal "$(comment_of "$OTHER_USER")" judged
    submit -H -J ask --wrap true >"$WORK/job" 2>/dev/null 3>&- &
    wait_until log_has slurmctld "the server is gone"
    touch "$WORK/up"
    wait $!
    assert_equal "$(job_field "$(<"$WORK/job")" Comment)" judged
}

@test "it can close a pipe that an earlier call has opened" {
    for plugin in slurm pilotguard; do
        start_under $plugin 'local pipe' <<'END'
if pipe then pipe:close() end
pipe = io.popen("cat >/dev/null", "w")
os.execute("sleep 0.1")
END
        for _ in 1 2 3; do
            submit -H --wrap true
        done
    done
}

@test "with several clients, no call of a script that is slow but sound is cut short" {
    start_under pilotguard '' <<<'os.execute("echo >>WORK_DIR/begun; sleep 1.8; echo >>WORK_DIR/ended")'
    submit -H --wrap true
    seq 4 | as_user xargs -P 4 -I {} sbatch -H --wrap true
    have_lines 5 "$WORK/ended"
    have_lines 5 "$WORK/begun"
}
