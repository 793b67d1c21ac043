# SPDX-License-Identifier: GPL-2.0-or-later
# The soak's cluster. What happens on it is written down in the folder NOTES, for judge.bash.

NODES=(c1 c2 c3 c4)
CONTROLLER=slurmctld # the daemon that is in control
DEFAULT_LAUNCH_TIMEOUT_S=10
FACTORY=factory # a second name of JOB_USER's, which the name service can lose by itself

site_create() {
    cluster_create ${#NODES[@]}
    NOTES=$CLUSTER/notes
    mkdir "$NOTES"
    touch "$NOTES"/{faults,pilots,accepted,evidence} "$CLUSTER/log/backup.log"
    mount -t tmpfs -o size=256m,mode=755 data "$CLUSTER/data"
    # A backup that has taken over starts jobs by backfill alone, on Slurm 22.05.
    slurm_conf "PluginDir=$(slurm_plugin_folder):$PREFIX/lib/slurm:$PREFIX/libexec/pilotguard-tests" \
        SchedulerParameters=batch_sched_delay=1,sched_interval=1,bf_interval=1 MessageTimeout=60 \
        MinJobAge=2 MaxJobCount=100000 RequeueExit="$RERUN_CODE"
    getent passwd "$JOB_USER" | sed "s/^[^:]*/$FACTORY/" >>/etc/passwd
    add_backup
    guard_on gauge,pilotguard
    configure_guard
    guard_policy <"$TOP/tests/soak/policy.lua"
    put_file "$CLUSTER/etc/job_submit.lua" <"$TOP/tests/soak/job_submit.lua"
    prepare_launches
}

configure_guard() {
    install -d "$CLUSTER/claims"
    put_file "$CLUSTER/claims/.pilotguard-claims" <<<"version=1 id=0123456789abcdef"
    guard_conf <<END
PolicyTimeout=10s JournalSize=32M JobSubmitLua=job_submit.lua JobSubmitLuaTimeout=30s
LaunchTimeout=120s
OnPolicyError=allow
Profile=deep MatchName=deep Token=$WORK/deep/idtoken
Profile=DEFAULT MatchUser=$FACTORY BackoffMax=1s
Profile=named MatchName=pilot-named-*,pilot-array-*,pilot-banned-*
Profile=script MatchScript=start-the-pilot
Profile=variable MatchEnv=IS_PILOT
Profile=marked MatchName=good-then-requeued.{id}.{serial} FailedExit=record
Profile=unlocked MatchName=good.{id}.{serial} Token=$WORK/kinds/good/idtoken
Profile=launch MatchName={kind}.{id}.{serial} Token=$WORK/kinds/{kind}/idtoken \\
    TokenIssuer=pool.example.org Bind=$WORK/kinds/{kind}/scratch:rw \\
    State=file StateSource=$WORK/kinds/{kind}/state StateKey={id}
END
}

# The timeouts suit a loaded machine, on which a slow check must not refuse a good pilot, but a pause
# has to outlast LaunchTimeout. ClaimDir would hide a fault in the controller's record, so only one
# round in five has it.
configure_round() {
    local settings=LaunchTimeout=120s
    [[ $ROUND != *-pause ]] || settings=LaunchTimeout=${DEFAULT_LAUNCH_TIMEOUT_S}s
    ((ROUNDS % 5)) || settings+=" ClaimDir=$CLUSTER/claims"
    grep -qxF "$settings" "$GUARD_CONF" ||
        sed "s|^LaunchTimeout=.*|$settings|" "$GUARD_CONF" | put_file "$GUARD_CONF"
}

site_stop() {
    umount --lazy "$CLUSTER/data"
    cluster_stop
}

# fault JUDGEMENT WORD...: notes something that is sure to fail that judgement.
fault() {
    echo "$*" >>"$NOTES/faults"
}

# Prints a fault for each daemon that is gone, or else for each node that is out of service.
find_damage() {
    local name
    for name in "$CONTROLLER" "${NODES[@]}"; do
        ! process_is_gone "$(daemon_pid "$name")" || echo "crash $name is gone in round $ROUND"
    done | grep . || sinfo -h -N -t drain,down -o "drain %N is %T in round $ROUND: %E" |
        sed '/: Duplicate jobid$/d'
}

cluster_is_whole() {
    [[ -z $(find_damage) ]]
}

# children_of NAME
children_of() {
    ps -o pid=,stat=,comm= --ppid "$(daemon_pid "$1")"
}

policy_workers() {
    children_of "$CONTROLLER" | awk '$2 !~ /Z/ && $3 ~ /^pilotguard-pol/ { print $1 }'
}

# The one that serves. Its spare is younger, and is often made anew.
site_worker() {
    pgrep --oldest -P "$(daemon_pid "$CONTROLLER")" --runstates R,S ^pilotguard-job
}
