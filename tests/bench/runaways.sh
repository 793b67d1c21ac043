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
guard_conf <<<'Profile=p MatchName=pilot'
runaway_policy | guard_policy
munge_start
controller_start

# The sound pilot keeps the policy from being skipped.
for name in $(runaway_names); do
    submit -H -J pilot --comment "$name" --wrap true &>/dev/null
    submit -H -J pilot --wrap true &>/dev/null
done
daemon_stop slurmctld

echo "Milliseconds, with PolicyTimeout=100ms"
sed -n '1~2p' "$STOPWATCH_FILE" | paste <(runaway_names) - | awk '{ printf "%-20s %6.1f\n", $1, $2 / 1e6 }'

# Slurm's own queue is outside the stopwatch, so this is timed from the clients.
echo PolicyTimeout=1s >>"$GUARD_CONF"
controller_start
started=${EPOCHREALTIME/./}
for _ in {1..8}; do
    submit -H -J pilot --comment pattern --wrap true &>/dev/null &
done
wait
echo "Eight at once, with PolicyTimeout=1s and sbatch included: $(((${EPOCHREALTIME/./} - started) / 1000))"
