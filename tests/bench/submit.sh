# SPDX-License-Identifier: GPL-2.0-or-later
# The submit hook's time per call in a live slurmctld, beside job_submit/lua doing the same job.
set -eu
source "$TOP/tests/bench/stopwatch.bash"

PLUGIN=pilotguard
CAP='if job.time_limit > 1440 then job.time_limit = 1440 end'

cluster_create 1
trap cluster_stop EXIT
export STOPWATCH_FILE=$CLUSTER/times
build_stopwatch stopwatch_submit.c "$CLUSTER/job_submit_"
slurm_conf "$(grep ^PluginDir= "$SLURM_CONF"):$CLUSTER" SchedulerParameters=defer,max_script_size=8000000 \
    MaxJobCount=100000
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

# configure_short_script [POLICY]: the least that a site would write by hand, in five lines.
configure_short_script() {
    put_file "$CLUSTER/etc/job_submit.lua" <<END
function slurm_job_submit(job)
    if (job.name or ""):find("^pilot%-") then job.requeue, job.admin_comment = 0, "pilot" ${1-} end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
END
}

# one_client JOBS NAME VARIABLES SCRIPT_BYTES: so fast that the hook stays in the CPU's caches.
one_client() {
    as_user submitter "$@"
}

# sbatch_each JOBS NAME: each sbatch evicts the hook from the caches, as on a real controller.
sbatch_each() {
    # shellcheck disable=SC2016,SC2046 # the inner shell expands them; a word for each variable
    as_user env -i PATH="$PATH" SLURM_CONF="$SLURM_CONF" $(seq -f 'VARIABLE_%g=/some/value' 30) \
        bash -c 'for _ in $(seq "$0"); do sbatch -Q -H -J "$1" -t 5000 --wrap true || exit; done' "$@"
}

# time_plugin PLUGIN CLIENT...: on a fresh controller. The plugin "none" times the stopwatch alone.
time_plugin() {
    local plugins=start,$1,stop
    slurm_conf "JobSubmitPlugins=${plugins/,none/}"
    rm -rf "$CLUSTER"/state/*
    controller_start
    [[ ! ${QUEUED-} ]] || one_client "$QUEUED" pilot-p8-RAL-7f3a 1 1
    rm -f "$STOPWATCH_FILE"
    "${@:2}"
    daemon_stop slurmctld
    cat "$STOPWATCH_FILE" >>"$CLUSTER/$1.times"
}

# measure TITLE CLIENT...: the two plugins alternate, so that both meet the same load.
measure() {
    local round plugin ours theirs
    rm -f "$CLUSTER"/*.times
    for ((round = 0; round < ROUNDS; round++)); do
        for plugin in lua "$PLUGIN"; do
            time_plugin "$plugin" "${@:2}"
        done
    done
    ours=$(percentile 50 1000 "$CLUSTER/$PLUGIN.times")
    theirs=$(percentile 50 1000 "$CLUSTER/lua.times")
    printf '%-36s %9s %9s %9s %9s %6.2f %6s\n' "$1" "$ours" "$(percentile 99 1000 "$CLUSTER/$PLUGIN.times")" \
        "$theirs" "$(percentile 99 1000 "$CLUSTER/lua.times")" "$(awk "BEGIN { print $ours / $theirs }")" \
        "$(cut -d ' ' -f 1 /proc/loadavg)"
}

printf '%-36s %19s %19s\n' "Microseconds a call" pilotguard job_submit/lua
printf '%-36s %9s %9s %9s %9s %6s %6s\n' "" median p99 median p99 ratio load

echo "An sbatch for each job, against a five-line script:"
ROUNDS=6
configure 8
configure_short_script
PLUGIN=none measure "the stopwatch alone" sbatch_each 50 analysis
measure "ordinary job" sbatch_each 100 analysis
measure "pilot" sbatch_each 100 pilot-p8-RAL-7f3a
QUEUED=10000 ROUNDS=2 measure "ordinary job, 10,000 pilots queued" sbatch_each 300 analysis
QUEUED=10000 ROUNDS=2 measure "pilot, 10,000 pilots queued" sbatch_each 300 pilot-p8-RAL-7f3a
configure 8 "$CAP"
configure_short_script "$CAP"
measure "pilot, Lua policy" sbatch_each 100 pilot-p8-RAL-7f3a
[[ ! ${BENCH_QUICK-} ]] || exit 0

echo "One client, against a script with the same rules:"
ROUNDS=3
configure 8
measure "ordinary job" one_client 1000 analysis 40 1000
measure "pilot" one_client 1000 pilot-p8-RAL-7f3a 40 1000
configure 8 "$CAP"
measure "pilot, Lua policy" one_client 1000 pilot-p8-RAL-7f3a 40 1000

ROUNDS=1
measure "pilot, Lua policy, 4 MiB script" one_client 100 pilot-p8-RAL-7f3a 40 4194304
for variables in 500 5000; do
    measure "pilot, Lua policy, $variables variables" one_client 300 pilot-p8-RAL-7f3a $variables 1000
done
for profiles in 100 1000; do
    configure $profiles
    measure "pilot, last of $profiles profiles" one_client 300 "pilot-p$profiles-RAL-7f3a" 40 1000
done
