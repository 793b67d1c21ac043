# SPDX-License-Identifier: GPL-2.0-or-later
# How long each fault of a site's job_submit.lua holds the submit hook, with JobSubmitLuaTimeout=100ms.
set -eu
source "$TOP/tests/bench/stopwatch.bash"

cluster_create 1
trap cluster_stop EXIT
export STOPWATCH_FILE=$CLUSTER/times
build_stopwatch stopwatch_submit.c "$CLUSTER/job_submit_"
slurm_conf "$(grep ^PluginDir= "$SLURM_CONF"):$CLUSTER" JobSubmitPlugins=start,pilotguard,stop
guard_conf <<<"JobSubmitLua=job_submit.lua JobSubmitLuaTimeout=100ms OnJobSubmitLuaError=allow"
put_file "$CLUSTER/etc/job_submit.lua" <<'END'
function slurm_job_submit(job)
    while job.name == "loop" do end
    if job.name == "pattern" then ("a "):rep(3000):match("(.*) (.*) (.*) (.*)%.sif") end
    if job.name == "child" then os.execute("sleep 600") end
    if job.name == "exit" then os.exit() end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
END
munge_start
controller_start

printf '%-14s %8s %8s %6s\n' Milliseconds median slowest load
for fault in loop pattern child exit; do
    for _ in {1..5}; do
        submit -H -J "$fault" --wrap true &>/dev/null
        tail -n 1 "$STOPWATCH_FILE" >>"$CLUSTER/$fault.times"
        submit -H --wrap true &>/dev/null # waits for the new worker
    done
    printf '%-14s %8s %8s %6s\n' "$fault" "$(percentile 50 1000000 "$CLUSTER/$fault.times")" \
        "$(percentile 100 1000000 "$CLUSTER/$fault.times")" "$(cut -d ' ' -f 1 /proc/loadavg)"
done
