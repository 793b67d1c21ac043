# SPDX-License-Identifier: GPL-2.0-or-later
# The submit hook's time per call in a live slurmctld, beside job_submit/lua doing the same job.
set -eu
source "$TOP/tests/bench/stopwatch.bash"

ROUNDS=3
JOBS=1000
CAP='if job.time_limit > 1440 then job.time_limit = 1440 end'

cluster_create 1
trap cluster_stop EXIT
export STOPWATCH_FILE=$CLUSTER/times
build_stopwatch stopwatch_submit.c "$CLUSTER/job_submit_"
slurm_conf "$(grep ^PluginDir= "$SLURM_CONF"):$CLUSTER" SchedulerParameters=defer,max_script_size=8000000
munge_start

# configure PROFILES [POLICY]: the same rules for both plugins. Pilots match the last profile.
configure() {
    seq -f 'Profile=p%g' "$1" | sed -E 's/=(.*)/& MatchName=pilot-\1-{site}-*/' | guard_conf
    [[ ! ${2-} ]] || guard_policy <<<"function pilot_submit(job) $2 end"
    put_file "$CLUSTER/etc/job_submit.lua" <<END
local patterns = {}
for i = 1, $1 do patterns[i] = "^pilot%-p" .. i .. "%-(.+)%-.*\$" end
function slurm_job_submit(job)
    local name = job.name or ""
    for i, pattern in ipairs(patterns) do
        local site = name:match(pattern)
        if site then
            ${2-}
            job.requeue = 0
            job.admin_comment = "pilotguard:profile=p" .. i .. ",site=" .. site
            job.environment.PILOTGUARD_PROFILE = "p" .. i
            break
        end
    end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
END
}

# time_plugin PLUGIN SUBMITTER_ARGUMENT...: on a fresh controller.
time_plugin() {
    slurm_conf "JobSubmitPlugins=start,$1,stop"
    rm -rf "$CLUSTER"/state/* "$STOPWATCH_FILE"
    controller_start
    as_user submitter "${@:2}"
    daemon_stop slurmctld
    cat "$STOPWATCH_FILE" >>"$CLUSTER/$1.times"
}

# measure TITLE SUBMITTER_ARGUMENT...
measure() {
    local round plugin ours theirs
    rm -f "$CLUSTER"/*.times
    for ((round = 0; round < ROUNDS; round++)); do
        for plugin in lua pilotguard; do
            time_plugin $plugin "${@:2}"
        done
    done
    ours=$(percentile 50 1000 "$CLUSTER/pilotguard.times")
    theirs=$(percentile 50 1000 "$CLUSTER/lua.times")
    printf '%-36s %9s %9s %9s %9s %6.2f\n' "$1" "$ours" "$(percentile 99 1000 "$CLUSTER/pilotguard.times")" \
        "$theirs" "$(percentile 99 1000 "$CLUSTER/lua.times")" "$(awk "BEGIN { print $ours / $theirs }")"
}

printf '%-36s %19s %19s\n' "Microseconds a call" pilotguard job_submit/lua
printf '%-36s %9s %9s %9s %9s %6s\n' "" median p99 median p99 ratio
configure 8
measure "ordinary job" $JOBS analysis 40 1000
measure "pilot" $JOBS pilot-p8-RAL-7f3a 40 1000
configure 8 "$CAP"
measure "pilot, Lua policy" $JOBS pilot-p8-RAL-7f3a 40 1000
[[ ! ${BENCH_QUICK-} ]] || exit 0

ROUNDS=1
measure "pilot, Lua policy, 4 MiB script" 100 pilot-p8-RAL-7f3a 40 4194304
for variables in 500 5000; do
    measure "pilot, Lua policy, $variables variables" 300 pilot-p8-RAL-7f3a $variables 1000
done
for profiles in 100 1000; do
    configure $profiles
    measure "pilot, last of $profiles profiles" 300 "pilot-p$profiles-RAL-7f3a" 40 1000
done
