# SPDX-License-Identifier: GPL-2.0-or-later
# How long each fault of a site's job_submit.lua holds the submit hook, with JobSubmitLuaTimeout=100ms.
# Then, under the defaults, what a script that hangs for everyone costs other requests.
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
        sleep 1.5 # or the next call would get a short deadline
        submit -H --wrap true &>/dev/null
    done
    printf '%-14s %8s %8s %6s\n' "$fault" "$(percentile 50 1000000 "$CLUSTER/$fault.times")" \
        "$(percentile 100 1000000 "$CLUSTER/$fault.times")" "$(cut -d ' ' -f 1 /proc/loadavg)"
done

OUTAGE_S=100 USERS=16

keep_submitting() {
    while ((SECONDS < until)); do
        setpriv --reuid "$1" --regid "$1" --clear-groups env -C / timeout $((until - SECONDS + 1)) \
            sbatch -H -J child --wrap true &>/dev/null || :
        sleep 1
    done
}

guard_conf_in_force <<<"JobSubmitLua=job_submit.lua"
until=$((SECONDS + OUTAGE_S)) clients=()
for ((uid = 62001; uid <= 62000 + USERS; uid++)); do
    echo "user$uid:*:$uid:$uid::/:/bin/sh" >>/etc/passwd
    echo "user$uid:*:$uid:" >>/etc/group
    keep_submitting $uid &
    clients+=($!)
done
# A cancel needs the lock that the hook holds, so it is held up for as long as the controller is.
while ((SECONDS < until)); do
    began=${EPOCHREALTIME/./}
    scancel 999999 2>/dev/null || :
    echo $((${EPOCHREALTIME/./} - began))
done | awk -v seconds=$OUTAGE_S -v users=$USERS '
    $1 > 40000 { held += $1 } $1 > worst { worst = $1 }
    END { printf "Hanging for %d users for %d s, it held the controller for %.0f%% of the time, and a cancel for %.1f s at most\n",
                 users, seconds, held / seconds / 1e4, worst / 1e6 }'
wait "${clients[@]}"
