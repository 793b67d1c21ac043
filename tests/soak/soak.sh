# SPDX-License-Identifier: GPL-2.0-or-later
# soak.sh VARIANT long|short SUBMISSIONS LAUNCHES: runs rounds of that many jobs, and judges them.
# VARIANT is plain, sanitized, or control, which has no pilotguard and only prints the heap's growth.
set -uo pipefail
export LC_ALL=C
source "$(dirname "$0")/../harness/cluster.bash"
source "$(dirname "$0")/../harness/outage.bash"
source "$(dirname "$0")/site.bash"
source "$(dirname "$0")/submissions.bash"
source "$(dirname "$0")/launches.bash"
source "$(dirname "$0")/upsets.bash"
source "$(dirname "$0")/outages.bash"
source "$(dirname "$0")/evidence.bash"
source "$(dirname "$0")/growth.bash"
source "$(dirname "$0")/sanitizers.bash"
source "$(dirname "$0")/judge.bash"

VARIANT=$1 PLAN=$2 SUBMISSIONS=$3 LAUNCHES=$4
ROUNDS=0 OWN_GROWTH=0

# A restart forgets every leak, and from Slurm 23.11 on a reconfigure is one. So those come first.
declare -A EARLY=([short]="kill fail_over pause reconfigure_while_away edit" [long]="
    nothing reconfigure edit kill_workers kill fill_disk pause kill fail_over
    kill fail_over pause pause reconfigure_while_away kill deep_queue edit")
declare -A MEASURED=([short]="kill_workers edit fill_disk" [long]="
    edit kill_workers fill_disk nothing edit kill_workers fill_disk edit kill_workers fill_disk")

upset() {
    [[ $VARIANT != control ]] || return 0
    "upset_$1" && return
    fault recovery "round $ROUND did not get over its upset"
    return 1
}

# upset_while NAME PID: at least once.
upset_while() {
    for _ in {1..100}; do
        upset "$1" && sleep 0.5 && ! process_is_gone "$2" || return 0
    done
}

launch_during_upset() {
    local launches
    launch_wave "$LAUNCHES" &
    launches=$!
    upset_while "$1" "$CLIENTS_PID"
    wait "$launches"
}

# Each kind of pilot is waiting when the launches begin, and more come in until the outage is over.
launch_during_outage() {
    local launches
    [[ $1 != fail_over ]] || backup_start || return
    CONTROLLER_WORKERS=$(policy_workers)
    queue_and_release ${#KINDS[@]} || return
    start_clients
    launch_wave "$LAUNCHES" &
    launches=$!
    { await_first_start && "outage_$1" && open_all_nodes; } ||
        fault recovery "round $ROUND did not get over its outage"
    wait "$launches" && { [[ $1 != fail_back ]] || daemon_stop backup; }
}

start_clients() {
    submit_wave "$SUBMISSIONS" &
    CLIENTS_PID=$!
}

is_outage() {
    [[ $VARIANT != control && $(type -t "outage_$1") ]]
}

round() {
    local started=$SECONDS
    ROUND=$((++ROUNDS))-$1
    mark_round
    configure_round
    if is_outage "$1"; then
        launch_during_outage "$1"
    else
        start_clients
        wait_until test -s "$NOTES/answers.$ROUND"
        launch_during_upset "$1"
    fi || fault recovery "round $ROUND could not submit its pilots"
    await_launches || fault recovery "the launches of round $ROUND did not end"
    wait "${CLIENTS_PID-}" || fault recovery "a client of round $ROUND gave up"
    find_damage >>"$NOTES/faults"
    copy_journal
    [[ ! -s $NOTES/faults ]] && inspect_wave && echo "round $ROUND, $((SECONDS - started)) s"
}

# An outage that missed the launches has shown nothing, and is repeated.
outage_rounds() {
    local struck
    for _ in {1..5}; do
        round "$1" || return
        outage_has_struck && struck=yes
        [[ $1 != fail_over ]] || round fail_back || return
        [[ ! ${struck-} ]] || return 0
    done
    fault recovery "five times over, $1 missed the launches"
    return 1
}

rounds() {
    local name
    for name in $1; do
        if is_outage "$name"; then outage_rounds "$name"; else round "$name"; fi || return
    done
}

measured_rounds() {
    rounds "${EARLY[$PLAN]}" && measure before && rounds "${MEASURED[$PLAN]}" &&
        measure_workers before && round nothing && measure_workers after && measure after
}

# Some releases of Slurm leak by themselves.
run_plain() {
    cluster_start && measured_rounds && await_counters || return
    join "$NOTES"/held.{before,after} | awk '/^slurmctld/ { print $1 ": " $2 ", then " $3 }'
    (($(heap_growth) > HEAP_SLACK)) || return 0
    echo "the heap grew, so the same jobs now go to a cluster without pilotguard"
    OWN_GROWTH=$(bash "$0" control "$PLAN" "$SUBMISSIONS" "$LAUNCHES") &&
        echo "there it grew by $OWN_GROWTH bytes"
}

run_control() {
    guard_off
    slurm_conf JobSubmitPlugins=gauge
    cluster_start && measured_rounds >/dev/null && heap_growth
}

# Ends with a clean stop, so that the plugin's threads are seen to finish.
run_sanitized() {
    sanitize && cluster_start && rounds "${EARLY[$PLAN]} ${MEASURED[$PLAN]} nothing" &&
        await_counters && check_sanitizers && daemon_stop slurmctld
}

[[ ${SANDBOX_IS_PRIVATE-} ]] || { echo "the soak needs the right to make namespaces" && exit 2; }
trap site_stop EXIT
site_create
if [[ $VARIANT == control ]]; then
    run_control
else
    "run_$VARIANT" || fault recovery "the soak stopped in round $ROUNDS"
    echo "$(cat "$NOTES"/answers.* | wc -l) submissions," \
        "$(wc -l <"$NOTES/accepted") pilots to launch, $SECONDS s"
    judge_all
fi
