# SPDX-License-Identifier: GPL-2.0-or-later
# How many of a queue's pilots one broken node costs, with the plugins and without.
set -euo pipefail
source "$TOP/tests/harness/cluster.bash"
source "$TOP/tests/harness/queue.bash"

: "${PILOTS:=1000}" "${WINDOW_S:=60}"
trap cluster_stop EXIT

# measure TITLE [PROFILE]: on c1 each pilot's script fails at once, and on c2 it keeps its slot.
measure() {
    create_with_slots 2 4
    install_probe
    break_node c1
    if [[ ${2-} ]]; then guard_conf <<<"${2/PROBE/$CLUSTER/etc/probe}"; else guard_off; fi
    cluster_start
    close_partition
    submit_many "$PILOTS" -J pilot --wrap "$CLUSTER/etc/probe && sleep 600"
    open_partition
    sleep "$WINDOW_S"
    printf '%-32s %5d of %d pilots lost in %d s\n' "$1" "$(count_jobs FAILED)" "$PILOTS" "$WINDOW_S"
    cluster_stop
}

measure "Without the plugins"
measure "A profile with no check" "Profile=p MatchName=pilot"
measure "A check that finds the fault" "Profile=p MatchName=pilot Check=PROBE"
