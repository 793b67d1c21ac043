# SPDX-License-Identifier: GPL-2.0-or-later
# A site's job_submit.lua under JobSubmitLua, beside the same script under job_submit/lua.
set -eu
source "$TOP/tests/bench/stopwatch.bash"

cluster_create 1
trap cluster_stop EXIT
export STOPWATCH_FILE=$CLUSTER/times
build_stopwatch stopwatch_submit.c "$CLUSTER/job_submit_"
slurm_conf "$(grep ^PluginDir= "$SLURM_CONF"):$CLUSTER" SchedulerParameters=defer MaxJobCount=100000 \
    PartitionName={debug,long,gpu}" Nodes=ALL MaxTime=6000"
guard_conf <<<"JobSubmitLua=job_submit.lua JobSubmitLuaTimeout=30s"
# The example walks slurm.jobs for a job in "debug". Here it is to refuse none.
sed 's/^local MOST_DEBUG_JOBS = .*/local MOST_DEBUG_JOBS = 1e9/' "$TOP/lua/examples/job_submit.lua" |
    put_file "$CLUSTER/etc/job_submit.lua"
munge_start

# fill_queue JOBS: saves the state of a controller that has so many held jobs.
fill_queue() {
    slurm_conf JobSubmitPlugins=start,stop
    rm -rf "$CLUSTER"/state/* "$CLUSTER/queue"
    controller_start
    as_user submitter "$1" queued 1 1
    daemon_stop slurmctld
    cp -al "$CLUSTER/state" "$CLUSTER/queue"
}

# sbatch_each JOBS PAUSE PARTITION
sbatch_each() {
    # shellcheck disable=SC2016,SC2046 # the inner shell expands them; a word for each variable
    as_user env -i PATH="$PATH" SLURM_CONF="$SLURM_CONF" $(seq -f 'VARIABLE_%g=/some/value' 30) bash -c \
        'for _ in $(seq "$0"); do (($1 == 0)) || sleep "$1"; sbatch -Q -H -p "$2" --wrap true || exit; done' "$@"
}

# one_client JOBS: so fast that the hook stays in the CPU's caches.
one_client() {
    as_user submitter "$1" analysis 30 1000
}

# time_plugin PLUGIN CLIENT...: the first call after a start is left out.
time_plugin() {
    slurm_conf "JobSubmitPlugins=start,$1,stop"
    cp -a "$CLUSTER"/queue/job_state "$CLUSTER/state/job_state.restored"
    mv "$CLUSTER"/state/job_state{.restored,}
    controller_start
    one_client 1
    rm "$STOPWATCH_FILE"
    "${@:2}"
    daemon_stop slurmctld
    cat "$STOPWATCH_FILE" >>"$CLUSTER/$1.times"
}

# measure TITLE CLIENT...: the two plugins alternate, so that both meet the same load.
measure() {
    local plugin ours theirs
    rm -f "$CLUSTER"/*.times
    for plugin in lua pilotguard pilotguard lua; do
        time_plugin "$plugin" "${@:2}"
    done
    ours=$(percentile 50 1000 "$CLUSTER/pilotguard.times")
    theirs=$(percentile 50 1000 "$CLUSTER/lua.times")
    printf '%-48s %12.0f %14.0f %7.3f %6s\n' "$1" "$ours" "$theirs" \
        "$(awk "BEGIN { print $ours / $theirs }")" "$(cut -d ' ' -f 1 /proc/loadavg)"
}

printf '%-48s %12s %14s %7s %6s\n' "Median microseconds a call" JobSubmitLua job_submit/lua ratio load
fill_queue 0
measure "empty queue, back to back from one client" one_client 500
measure "empty queue, back to back" sbatch_each 200 0 main
measure "empty queue, one a second" sbatch_each 8 1 main
[[ ! ${BENCH_QUICK-} ]] || exit 0
fill_queue 1000
measure "1,000 jobs, one a second, walking slurm.jobs" sbatch_each 5 1 debug
fill_queue 5000
measure "5,000 jobs, one a second" sbatch_each 5 1 main
measure "5,000 jobs, one a second, walking slurm.jobs" sbatch_each 5 1 debug
measure "5,000 jobs, back to back, walking slurm.jobs" sbatch_each 50 0 debug
