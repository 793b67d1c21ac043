# SPDX-License-Identifier: GPL-2.0-or-later
# A round's launches. A pilot is named KIND.KEY.SERIAL, and may run on any node. Its script adds
# "NAME NODE" to WORK/starts, and all its launches write to WORK/out/NAME@JOB_ID.

# Half are bad, and their kind is the reason for which they must be refused. Twins share a key, and
# so race for one lock: the loser is the bad one. A lock would stop a second start by itself, so
# "good" and "good-then-requeued" have none.
KINDS=(twin twin good token-missing good-with-step token-expired good-then-requeued state-running
    good bind-missing good token-issuer good policy-refused)
RERUN_CODE=42

prepare_launches() {
    local kind kinds=$WORK/kinds
    install -m 666 /dev/null "$WORK/starts"
    install -m 666 /dev/null "$WORK/steps"
    install -d -m 1777 "$WORK/out"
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

# launch KIND.KEY: a submission that got no answer may have made a job, so each has its own serial.
launch() {
    local name script job
    name=$1.$(wc -l <"$NOTES/pilots")
    script="echo $name \$SLURMD_NODENAME >>starts"
    case $1 in
    good-with-step.*) script+="; srun sh -c 'echo $name >>steps'" ;;
    good-then-requeued.*) script+="; [ \$SLURM_RESTART_COUNT ] || exit $RERUN_CODE" ;;
    esac
    echo "$name" >>"$NOTES/pilots"
    job=$(submit -J "$name" -c 8 -o out/%x@%j --open-mode append --requeue --wrap "$script") &&
        echo "$name $job" >>"$NOTES/accepted"
}

# launch_wave COUNT: goes on through KINDS from where the last wave stopped.
launch_wave() {
    local n first
    first=$(wc -l <"$NOTES/accepted")
    for ((n = first; n < first + $1; n++)); do
        # A reconfigure drops the connections that it has not yet accepted.
        wait_until -t 120 launch "${KINDS[n % ${#KINDS[@]}]}.$((n / 2))" || return
    done
}

# A launch that the controller has forgotten is in no queue, but its slurmstepd may still be at work.
await_launches() {
    wait_until -t 600 launches_have_ended && wait_until -t 120 nodes_are_at_rest
}

# A requeued job would wait two minutes, for its old credential to expire.
launches_have_ended() {
    local jobs job start
    resume_after_duplicates
    cancel_forgotten_ends
    cluster_is_whole || return 0
    jobs=$(SLURM_TIME_FORMAT=%s squeue -h -o '%A %S %j' | sed -n '/\./p') || return
    while read -r job start _; do
        [[ $start != [0-9]* ]] || ((start < EPOCHSECONDS + 30)) ||
            scontrol update JobId="$job" StartTime=now+2
    done <<<"$jobs"
    [[ -z $jobs ]] || ! sleep 0.5
}

nodes_are_at_rest() {
    ! pgrep -a --ns $$ --nslist net slurmstepd && outbox_is_empty
}
