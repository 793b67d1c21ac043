# SPDX-License-Identifier: GPL-2.0-or-later
# A round's launches. A pilot is named KIND.ID, and its script adds that name to WORK/starts.

# Half are bad, and their kind is the reason for which they must be refused. Twins share a name, and
# so race for one lock: the loser is the bad one.
KINDS=(twin twin good token-missing good-with-step token-expired good-then-requeued state-running
    good bind-missing good token-issuer good policy-refused)
RERUN_CODE=42

prepare_launches() {
    local kind kinds=$WORK/kinds
    install -m 666 /dev/null "$WORK/starts"
    for kind in "${KINDS[@]}"; do
        mint_token "$kinds/$kind/idtoken"
        install -d -o "$JOB_USER" "$kinds/$kind/scratch"
        echo '{"state": "Locked", "lock_count": 1}' >"$kinds/$kind/state"
    done
    rm "$kinds/token-missing/idtoken"
    mint_token "$kinds/token-expired/idtoken" pool.example.org -60
    mint_token "$kinds/token-issuer/idtoken" other.example.org
    rmdir "$kinds/bind-missing/scratch"
    echo Running >"$kinds/state-running/state"
}

# launch NAME NODE
launch() {
    local script="echo $1 >>starts"
    case $1 in
    good-with-step.*) script="srun sh -c '$script'" ;;
    good-then-requeued.*) script+="; [ \$SLURM_RESTART_COUNT ] || exit $RERUN_CODE" ;;
    esac
    echo "$1" >>"$NOTES/launches"
    # A reconfigure drops the connections that it has not yet accepted.
    wait_until submit -J "$1" -w "$2" -c 16 -o "$1.out" --open-mode append --requeue --wrap "$script"
}

# launch_wave COUNT: an even number. Goes on through KINDS from where the last wave stopped.
launch_wave() {
    local n first kind node
    first=$(wc -l <"$NOTES/launches")
    for ((n = first; n < first + $1; n++)); do
        kind=${KINDS[n % ${#KINDS[@]}]} node=${NODES[(n + n / ${#KINDS[@]}) % ${#NODES[@]}]}
        launch "$kind.$((n / 2))" "$node" || return
    done
    wait_until -t 600 launches_have_ended
}

# A requeued job would wait two minutes, for its old credential to expire.
launches_have_ended() {
    local jobs job start
    cluster_is_whole || return 0
    jobs=$(SLURM_TIME_FORMAT=%s squeue -h -o '%A %S %j' | sed -n '/\./p') || return
    while read -r job start _; do
        [[ $start != [0-9]* ]] || ((start < EPOCHSECONDS + 30)) ||
            scontrol update JobId="$job" StartTime=now+2
    done <<<"$jobs"
    [[ -z $jobs ]] || ! sleep 0.5
}
