# SPDX-License-Identifier: GPL-2.0-or-later
# The controller is paused, killed or replaced while launches are under way. outage_NAME strikes once
# in its round, and fails if the cluster does not recover.
# shellcheck disable=SC2034 # the soak's other files read CONTROLLER and UNJOURNALLED

# Queues pilots for outage_NAME to strike, and lets them go just after Slurm has saved them as
# pending: it saves next in five seconds. A controller that forgets their launches prefers c1 and c2,
# where no note of a start can help.
queue_and_release() {
    scontrol update PartitionName=main State=DOWN && launch_wave "$1" &&
        wait_until grep -qaF "$(tail -n 1 "$NOTES/pilots")" "$CLUSTER/state/job_state" || return
    UNJOURNALLED=$(counted_less_journalled) STARTS=$(wc -l <"$WORK/starts")
    scontrol update PartitionName=main State=UP Nodes=c3,c4
}

# wait_until would look too seldom: the other launches are over in a fraction of a second.
await_first_start() {
    local starts give_up_at=$((SECONDS + 120))
    while mapfile starts <"$WORK/starts" && ((${#starts[@]} == STARTS)); do
        ((SECONDS < give_up_at)) && sleep 0.005 || return
    done
}

open_all_nodes() {
    wait_until scontrol update PartitionName=main State=UP Nodes=ALL
}

# Lasts until a launch has given up on the answer, and then for as long as the others may need.
outage_pause() {
    daemon_signal slurmctld STOP && UNANSWERED=$(unanswered_launches) || return
    wait_until -t $((DEFAULT_LAUNCH_TIMEOUT_S + 4)) unanswered_launches_exceed "$UNANSWERED" 2>/dev/null &&
        note struck "$ROUND" && sleep 2
    note_launched paused
    daemon_signal slurmctld CONT
}

unanswered_launches() {
    cat "$CLUSTER"/log/c?.log | grep -c 'could not record the launch' || :
}

unanswered_launches_exceed() {
    (($(unanswered_launches) > $1))
}

kill_controller() {
    local worker
    daemon_stop slurmctld KILL && note_kill || return
    for worker in $CONTROLLER_WORKERS; do
        wait_until process_is_gone "$worker" || return
    done
}

outage_kill() {
    kill_controller && controller_start && wait_until policy_is_in_force
}

# The backup runs for these two rounds alone, or it would take over during every other outage.
outage_fail_over() {
    logs_anew backup "$IN_CONTROL" kill_controller && CONTROLLER=backup && wait_until policy_is_in_force
}

outage_fail_back() {
    fail_back && CONTROLLER=slurmctld && note_launched handed_over && wait_until policy_is_in_force
}

# A kill has missed unless Slurm then sent a pilot that had started to another node.
outage_has_struck() {
    grep -qx "struck $ROUND" "$NOTES/evidence" ||
        { [[ $ROUND == *-kill || $ROUND == *-fail_over ]] &&
            weigh_evidence | grep -qxFf <(pilots_of_round | sed 's/^/moved /'); }
}

# Slurm drains a node to which it sends a job id that is still there, with or without pilotguard.
# launches.awk looks for the two launches.
resume_after_duplicates() {
    sinfo -h -N -t drain -o '%N %E' | sed -n 's/ Duplicate jobid$//p' |
        xargs -r -I {} scontrol update NodeName={} State=RESUME
}

# A killed controller may have saved a job as running and forgotten its end, and would notice only
# when its node next registers.
cancel_forgotten_ends() {
    local job
    pgrep --ns $$ --nslist net slurmstepd >/dev/null ||
        SLURM_TIME_FORMAT=%s squeue -h -t running -o '%A %S' |
        awk -v now="$EPOCHSECONDS" '$2 < now - 30 { print $1 }' |
        while read -r job; do
            note stranded "$job" && scancel "$job"
        done
}
