# SPDX-License-Identifier: GPL-2.0-or-later
# The policy's workers under slurmctld.

# The pids of those that live.
policy_workers() {
    pgrep -P "$(daemon_pid slurmctld)" --runstates R,S,T pilotguard-pol
}

# policy_workers_are [PROGRAM]: there are two, and both run it.
policy_workers_are() {
    local pid count=0
    for pid in $(policy_workers); do
        [[ /proc/$pid/exe -ef ${1-$PREFIX/libexec/pilotguard/pilotguard-policy} ]] || return
        count=$((count + 1))
    done
    ((count == 2))
}

# Returns once both have ended.
kill_policy_workers() {
    local pid pids
    mapfile -t pids < <(policy_workers)
    kill -KILL "${pids[@]}"
    for pid in "${pids[@]}"; do
        wait_until process_is_gone "$pid"
    done
}

# Prints the pid of a stopped worker that a call has reached. A running call would not wait to be seen.
a_worker_has_a_question() {
    ss -Hxp | awk '$3 > 0' | grep -oP '"pilotguard-pol\w*",pid=\K\d+'
}

# banning_policy [MINUTES]: prints one that refuses the comment "banned", and sets the time limit.
banning_policy() {
    cat <<END_OF_LUA
function pilot_submit(job)
    if job.comment == "banned" then return pilot.refuse("banned by the site") end
    job.time_limit = ${1-7}
end
END_OF_LUA
}

# banning_policy_is_in_force [MINUTES]
banning_policy_is_in_force() {
    [[ $(job_field "$(submit -H -J pilot-1 --wrap true)" TimeLimit) == "00:0${1-7}:00" &&
        $(submit -H -J pilot-1 --comment banned --wrap true 2>&1) == *"banned by the site"* ]]
}
