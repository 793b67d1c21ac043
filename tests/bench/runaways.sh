# SPDX-License-Identifier: GPL-2.0-or-later
# What each runaway policy costs the submission that meets it, in a live slurmctld.
set -eu
source "$TOP/tests/bench/stopwatch.bash"
source "$TOP/tests/harness/runaways.bash"

cluster_create 1
trap cluster_stop EXIT
export STOPWATCH_FILE=$CLUSTER/times
build_stopwatch stopwatch_submit.c "$CLUSTER/job_submit_"
slurm_conf "$(grep ^PluginDir= "$SLURM_CONF"):$CLUSTER" JobSubmitPlugins=start,pilotguard,stop
# A refused job would not reach the second stopwatch.
guard_conf <<<$'OnPolicyError=allow\nProfile=p MatchName=pilot'
runaway_policy | guard_policy
munge_start

# Each meets a fresh controller, since runaways get only a share of its time.
echo "Milliseconds, with PolicyTimeout=100ms"
for name in $(runaway_names); do
    controller_start
    submit -H -J pilot --wrap true >/dev/null
    submit -H -J pilot --comment "$name" --wrap true &>/dev/null
    daemon_stop slurmctld
    awk -v name="$name" '$1 > most { most = $1 } END { printf "%-20s %6.1f\n", name, most / 1e6 }' "$STOPWATCH_FILE"
    rm "$STOPWATCH_FILE"
done

# Slurm's own queue is outside the stopwatch, so this is timed from the clients.
echo PolicyTimeout=1s >>"$GUARD_CONF"
controller_start
started=${EPOCHREALTIME/./}
for _ in {1..8}; do
    submit -H -J pilot --comment pattern --wrap true &>/dev/null &
done
wait
echo "Eight at once, with PolicyTimeout=1s and sbatch included: $(((${EPOCHREALTIME/./} - started) / 1000))"
