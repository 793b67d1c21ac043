#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A site's policy inside a live slurmctld and slurmd.

load ../harness/bats
load ../harness/policy
load ../harness/runaways

setup_file() {
    cluster_create 1
    # One test stops the controller for longer than sbatch waits by default.
    slurm_conf MessageTimeout=60
    guard_on
    guard_conf < <(configuration)
    cluster_start
}

teardown() {
    report_on_failure
    configure
    cancel_all_jobs
}

# configure [SETTING...]
configure() {
    guard_conf_in_force < <(configuration "$@")
}

configuration() {
    cat <<END
Policy=$CLUSTER/etc/pilotguard.lua PolicyTimeout=400ms OnPolicyError=allow
$*
Profile=gateway MatchName=pilot-{site}-*
Profile=chosen MatchName=never
END
}

# Makes standard input the policy, and waits until the controller has it.
use_policy() {
    local version=version-$SRANDOM
    cat - <(echo "slurm.log_info('$version')") | guard_policy
    wait_until log_has slurmctld "$version"
    wait_until last_log_line_has "$version|loaded the policy" "loaded the policy"
}

last_log_line_has() {
    daemon_log slurmctld | grep -E "$1" | tail -n 1 | grep -q "$2"
}

pilot() {
    submit -H -J pilot-STFC-1 --wrap true "$@"
}

pilot_gets_minutes() {
    [[ $(job_field "$(pilot)" TimeLimit) == $(printf '00:%02d:00' "$1") ]]
}

pilot_is_refused() {
    ! pilot "$@"
}

# The policy had no say in this job, and yet it is guarded.
assert_only_guarded() {
    assert_equal "$(job_field "$1" TimeLimit) $(job_field "$1" Requeue)" "UNLIMITED 0"
    assert_contains "$(job_comment "$1")" "pilotguard:profile=gateway,site=STFC"
}

workers() {
    pgrep -P "$(daemon_pid slurmctld)" "$@" pilotguard-pol
}

two_workers_and_no_zombie() {
    [[ $(workers | wc -l) == 2 && $(workers --runstates R,S | wc -l) == 2 ]]
}

sets_minutes() {
    echo "function pilot_submit(job) job.time_limit = $1 end"
}

@test "with no policy file the controller starts, and pilots follow OnPolicyError" {
    log_has slurmctld "policy-error: cannot read .*pilotguard.lua"
    assert_only_guarded "$(pilot)"
    configure OnPolicyError=refuse
    wait_until pilot_is_refused
    submit -H --wrap true
    configure
}

@test "a policy edits a pilot, speaks to its submitter, and leaves other jobs alone" {
    use_policy <<'END'
function pilot_submit(job)
    job.comment = table.concat({ job.profile, job.captures.site, job.user_name, job.time_limit,
        job.min_mem_per_node, job.environment.COLOUR, #job.script > 0 and "script" }, "/")
    job.requeue, job.admin_comment = 1, "mine"
    job.environment.PILOTGUARD_PROFILE, job.environment.COLOUR = nil, "blue"
    slurm.log_user("welcome, %s", job.user_name)
end
END
    # shellcheck disable=SC2016
    COLOUR=red run -0 --separate-stderr submit -J pilot-STFC-1 -t 5 --mem 1 --wrap 'echo $COLOUR $PILOTGUARD_PROFILE'
    # shellcheck disable=SC2154 # run sets it
    assert_contains "$stderr" "welcome, $JOB_USER"
    wait_until job_has_ended "$output"
    assert_equal "$(job_field "$output" Comment)" "gateway/STFC/$JOB_USER/5/1/red/script"
    assert_equal "$(job_field "$output" Requeue) $(job_output "$output")" "0 blue gateway"
    assert_contains "$(job_comment "$output")" "mine pilotguard:profile=gateway"
    assert_equal "$(job_field "$(submit -H --comment plain --wrap true)" Comment)" plain
}

@test "a policy refuses in its own words or with Slurm's code" {
    use_policy <<'END'
function pilot_submit(job)
    return job.comment and slurm.ESLURM_INVALID_TIME_LIMIT or pilot.refuse("not on %ss", "Sunday")
end
END
    run -1 pilot
    assert_matches "$output" "policy-refused: .*not on Sundays"
    run -1 pilot --comment code
    assert_contains "$output" "Requested time limit is invalid"
}

@test "a policy chooses a profile, and judges a pilot's updates but no other job's" {
    use_policy <<'END'
function pilot_classify(job) return job.comment == "mine" and "chosen" or nil end
function pilot_modify(update)
    if update.name then return pilot.refuse("job %d of %s keeps its name", update.job_id, update.profile) end
    if update.comment then update.comment = update.comment:upper() end
end
END
    local job other
    job=$(submit -H --comment mine --wrap true)
    other=$(submit -H --wrap true)
    assert_contains "$(job_comment "$job")" profile=chosen
    run -1 as_user scontrol update JobId="$job" JobName=new
    log_has slurmctld "job $job of chosen keeps its name"
    as_user scontrol update JobId="$job" Comment=loud
    assert_equal "$(job_field "$job" Comment)" LOUD
    as_user scontrol update JobId="$other" JobName=new
}

@test "at launch a policy sees claims, node and findings, and waives or refuses" {
    mint_token "$WORK/token" pool.example.org 3600
    use_policy <<END
function pilot_submit(job)
    pilot.add_token("$WORK/token")
    if job.captures.site ~= "REFUSE" then pilot.add_bind("$WORK/absent") end
end
function pilot_launch(job, node, findings)
    if job.name == "pilot-REFUSE-1" then
        return pilot.refuse("%s on %s, %s", job.claims.iss, node.name, job.claims.exp > job.end_time)
    end
    for _, finding in ipairs(findings) do
        if job.captures.site == "WAIVE" then pilot.waive(finding) end
    end
end
END
    assert_equal "$(job_field "$(run_job -t 5 -J pilot-PLAIN-1 --wrap true)" ExitCode)" 78:0
    assert_equal "$(job_field "$(run_job -t 5 -J pilot-WAIVE-1 --wrap true)" JobState)" COMPLETED
    local job
    job=$(run_job -t 5 -J pilot-REFUSE-1 --wrap true)
    assert_equal "$(job_field "$job" ExitCode)" 77:0
    assert_contains "$(job_output "$job")" "pool.example.org on c1, true"
}

@test "a runaway at launch follows OnPolicyError, and costs no node" {
    use_policy <<<'function pilot_launch() (" "):rep(9000):match("(.*) (.*) (.*)%.sif") end'
    assert_equal "$(job_field "$(run_job -J pilot-A-1 --wrap true)" JobState)" COMPLETED
    configure OnPolicyError=refuse
    assert_equal "$(job_field "$(run_job -J pilot-A-1 --wrap true)" ExitCode)" 75:0
    configure
    wait_until node_is c1 IDLE
}

launch_has_worker_of() {
    pgrep -P "$(pgrep -d , --ns $$ --nslist net pilotguard-laun)" -U "$1" pilotguard-pol
}

# launch_while COMMAND...: runs a pilot, and the command while the policy's worker waits for a check.
launch_while() {
    [[ -p $WORK/seen ]] || mkfifo -m 666 "$WORK/seen"
    configure LaunchTimeout=1m OnPolicyError=refuse \
        $'\n'"Profile=waits MatchName=waits Check=\"/bin/cat $WORK/seen\""
    use_policy <<<'function pilot_launch() slurm.log_user("judged") end'
    job=$(submit -J waits --wrap true)
    wait_until pgrep --ns $$ --nslist net -fx "/bin/cat $WORK/seen"
    "$@"
    timeout 60 tee "$WORK/seen" </dev/null
    wait_until job_has_ended "$job"
}

@test "on a node the worker is not root" {
    need_root
    launch_while launch_has_worker_of 65534
    job_is "$job" COMPLETED
}

stop_launch_worker() {
    kill -STOP "$(launch_has_worker_of 65534)"
}

@test "on a node a good pilot is not refused because the worker got no processor" {
    need_root
    launch_while stop_launch_worker
    assert_equal "$(job_field "$job" JobState) $(job_output "$job")" "COMPLETED judged"
}

@test "the worker holds no privilege, and none of the daemon's descriptors or variables" {
    need_root
    use_policy < <(sets_minutes 1)
    wait_until two_workers_and_no_zombie
    local worker
    for worker in $(workers); do
        assert_matches "$(cat "/proc/$worker/status")" 'Uid:(.65534){4}.*CapEff:.0{16}.*NoNewPrivs:.1'
        assert_equal "$(cd "/proc/$worker/fd" && echo *)$(cat "/proc/$worker/environ")" "0 1 2"
    done
}

@test "no runaway keeps other jobs from being submitted and run, or undoes the guard" {
    local name job submitter others=()
    for name in $(runaway_names); do
        # A new version begins a new period of the log, which would otherwise fill up.
        use_policy < <(runaway_policy)
        pilot --comment "$name" >"$WORK/runaway" &
        submitter=$!
        others+=("$(submit --wrap true)")
        wait "$submitter"
        assert_only_guarded "$(cat "$WORK/runaway")"
        # On a busy machine the worker may be killed before it has named the line.
        assert_matches "$(daemon_log slurmctld | grep "policy-error: pilot_submit" | tail -n 1)" \
            "/pilotguard.lua:($(runaway_policy | grep -n "^    $name = " | cut -d: -f1)|1): |no answer in time"
        wait_until pilot_gets_minutes 7
    done
    for job in "${others[@]}"; do
        wait_until job_is "$job" COMPLETED
    done
    log_has slurmctld "traceback: /.*/pilotguard.lua:30"
    wait_until two_workers_and_no_zombie
}

@test "a worker that is killed or stopped from outside is replaced" {
    use_policy < <(sets_minutes 2)
    local signal
    for signal in KILL STOP; do
        wait_until two_workers_and_no_zombie
        workers | xargs kill -s "$signal"
        assert_equal "$(job_field "$(pilot)" Requeue)" 0
        wait_until pilot_gets_minutes 2
    done
    log_has slurmctld "policy-error: pilot_submit: .*no answer in time"
    wait_until two_workers_and_no_zombie
}

# On a busy machine two runaways can use up the time, and the next call is then not made.
runs_away() {
    [[ $(pilot --comment loop 2>&1) != *"is being spared"* ]]
}

@test "after three failures in a row the policy is skipped, and then tried again" {
    use_policy < <(runaway_policy; echo 'function pilot_classify() end')
    for _ in 1 2 3; do
        wait_until runs_away
    done
    log_has slurmctld "pilot_submit failed three times in a row"
    assert_only_guarded "$(pilot)"
    wait_until -t 5 pilot_gets_minutes 7
}

@test "an error that keeps coming is logged once, with its traceback" {
    use_policy <<'END'
local function fail_now() error("for the log") end
function pilot_submit(job)
    if job.comment then fail_now() end
end
END
    for _ in 1 2 3; do
        pilot --comment fail
        pilot
    done
    assert_equal "$(log_count slurmctld "pilot_submit: /.*/pilotguard.lua:1: for the log")" 1
    log_has slurmctld "traceback: /.*/pilotguard.lua:1: in fail_now"
}

@test "submissions that wait behind runaways are all answered, and all guarded" {
    use_policy < <(runaway_policy)
    local n job submitters=()
    for n in {1..8}; do
        pilot --comment pattern >"$WORK/waiting.$n" &
        submitters+=($!)
    done
    wait "${submitters[@]}"
    for job in "$WORK"/waiting.*; do
        assert_only_guarded "$(cat "$job")"
    done
}

@test "an edit, a broken edit and a rollback each take effect within two seconds" {
    use_policy < <(sets_minutes 3)
    cp -p "$CLUSTER/etc/pilotguard.lua" "$CLUSTER/etc/older.lua"
    sets_minutes 4 >"$CLUSTER/etc/pilotguard.lua"
    wait_until -t 2 pilot_gets_minutes 4

    guard_policy <<<$'\nfunction pilot_submit(job'
    wait_until -t 2 log_has slurmctld "pilotguard.lua:3: .*the last good version stays in force"
    pilot_gets_minutes 4
    guard_policy <<<'while true do end'
    pilot_gets_minutes 4
    wait_until log_has slurmctld "pilotguard.lua:1: the policy took too long to load"
    pilot_gets_minutes 4

    mv "$CLUSTER/etc/older.lua" "$CLUSTER/etc/pilotguard.lua"
    wait_until -t 2 pilot_gets_minutes 3
}

@test "modules and data files are watched, and obeyed only if others cannot write them" {
    put_file "$CLUSTER/etc/limits.lua" <<<'return { extra = 1 }'
    put_file "$CLUSTER/etc/minutes.txt" <<<10
    use_policy < <(sets_minutes 'tonumber(pilot.read("minutes.txt")) + require("limits").extra')
    pilot_gets_minutes 11
    put_file "$CLUSTER/etc/minutes.txt" <<<20
    wait_until -t 2 pilot_gets_minutes 21
    put_file "$CLUSTER/etc/limits.lua" <<<'return { extra = 2 }'
    wait_until -t 2 pilot_gets_minutes 22

    put_file "$CLUSTER/etc/limits.lua" <<<'return {'
    wait_until log_has slurmctld "limits.lua:2: .*last good version"
    put_file "$CLUSTER/etc/limits.lua" <<<'return { extra = 2 }'
    chmod 666 "$CLUSTER/etc/minutes.txt"
    wait_until log_has slurmctld "minutes.txt is writable by others.*last good version"
    pilot_gets_minutes 22
}

@test "the last good policy outlives a restart, on the controller and on the node" {
    use_policy < <(sets_minutes 5; echo 'function pilot_launch() return pilot.refuse("still me") end')
    run_job -J pilot-A-1 --wrap true
    guard_policy <<<'function ('
    daemon_stop slurmctld
    controller_start
    pilot_gets_minutes 5
    assert_contains "$(job_output "$(run_job -J pilot-A-1 --wrap true)")" "still me"
}

unix_sockets_are() {
    [[ $(unix_sockets) == "$1" ]]
}

unix_sockets() {
    ss -Hxp | grep -c "pid=$(daemon_pid slurmctld),"
}

@test "reconfigures and runaways leave no process or descriptor behind" {
    use_policy < <(runaway_policy)
    wait_until two_workers_and_no_zombie
    local before old worker
    for _ in {1..10}; do # a request's connection to munged comes and goes
        before=$(unix_sockets)
        holds_for 1 unix_sockets_are "$before" && break
    done
    old=$(workers)
    for _ in 1 2 3; do
        pilot --comment pattern
        wait_until pilot_gets_minutes 7
        scontrol reconfigure
        wait_until controller_is_up
        pilot_gets_minutes 7
    done
    wait_until two_workers_and_no_zombie
    wait_until unix_sockets_are "$before"
    for worker in $old; do
        wait_until test ! -e "/proc/$worker"
    done
}

@test "a controller that is stopped during one hook still has PolicyTimeout for the next" {
    need_root
    configure PolicyTimeout=10s
    use_policy <<'END'
function pilot_classify(job) end
function pilot_submit(job) return pilot.refuse("banned") end
END
    wait_until two_workers_and_no_zombie
    workers | xargs kill -STOP
    pilot >"$WORK/said" 2>&1 3>&- &
    wait_until a_worker_has_a_question
    daemon_signal slurmctld STOP
    wait_until grep -q '^State:.T' "/proc/$(daemon_pid slurmctld)/status"
    workers | xargs kill -CONT
    # The stop under test: longer than PolicyTimeout.
    sleep 11
    daemon_signal slurmctld CONT
    wait $! || :
    assert_contains "$(<"$WORK/said")" banned
}
