# SPDX-License-Identifier: GPL-2.0-or-later
# soak.sh plain|sanitized long|short SUBMISSIONS LAUNCHES: rounds of that many jobs, and a verdict.
set -uo pipefail
export LC_ALL=C
source "$(dirname "$0")/../harness/cluster.bash"
source "$(dirname "$0")/site.bash"
source "$(dirname "$0")/submissions.bash"
source "$(dirname "$0")/launches.bash"
source "$(dirname "$0")/upsets.bash"
source "$(dirname "$0")/growth.bash"
source "$(dirname "$0")/sanitizers.bash"
source "$(dirname "$0")/judge.bash"

BUILD_KIND=$1 SUBMISSIONS=$3 LAUNCHES=$4

# A restart forgets every leak, and from Slurm 23.11 on a reconfigure is one. So those come first.
declare -A EARLY=([short]="kill_controller reconfigure edit" [long]="
    nothing reconfigure edit kill_workers fill_disk kill_controller reconfigure kill_controller edit")
declare -A MEASURED=([short]="kill_workers edit fill_disk" [long]="
    edit kill_workers fill_disk nothing edit kill_workers fill_disk edit kill_workers fill_disk")

upset() {
    "upset_$1" || fault recovery "round $ROUND did not get over its upset"
}

# Slurm forgets the launches of its last seconds when it is killed, so those wait for the restart.
round() {
    local started=$SECONDS clients launches upsets=1
    ROUND=$((++ROUNDS))-$1
    submit_wave "$SUBMISSIONS" &
    clients=$!
    wait_until test -s "$NOTES/answers.$ROUND"
    [[ $1 != kill_controller ]] || upset "$1"
    launch_wave "$LAUNCHES" &
    launches=$!
    if [[ $1 != kill_controller ]]; then
        upset "$1"
        while sleep 0.5 && ! process_is_gone "$clients" && ((upsets++ < 100)); do upset "$1"; done
    fi
    wait "$clients" || fault recovery "a client of round $ROUND gave up"
    wait "$launches" || fault recovery "the launches of round $ROUND did not end"
    find_damage >>"$NOTES/faults"
    cluster_is_whole && inspect_wave || return
    echo "round $ROUND, $((SECONDS - started)) s"
}

rounds() {
    local name
    for name in $1; do
        round "$name" || return
    done
}

plain_rounds() {
    rounds "${EARLY[$1]}" && measure before && rounds "${MEASURED[$1]}" &&
        measure_workers before && round nothing && measure_workers after && measure after &&
        join "$NOTES"/held.{before,after} | awk '/^slurmctld/ { print $1 ": " $2 " before, " $3 " after" }'
}

# Ends with a clean stop, so that the plugin's threads are seen to finish.
sanitized_rounds() {
    rounds "${EARLY[$1]} ${MEASURED[$1]} nothing" && check_sanitizers && daemon_stop slurmctld
}

[[ ${SANDBOX_IS_PRIVATE-} ]] || { echo "the soak needs the right to make namespaces" && exit 2; }
ROUNDS=0
trap site_stop EXIT
site_create
[[ $BUILD_KIND == plain ]] || sanitize
cluster_start || exit
"${BUILD_KIND}_rounds" "$2" || fault recovery "the soak stopped in round $ROUND"
echo "$(cat "$NOTES"/answers.* | wc -l) submissions and $(wc -l <"$NOTES/launches") launches in $SECONDS s"
judge_all
