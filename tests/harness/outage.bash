# SPDX-License-Identifier: GPL-2.0-or-later
# Stopping a controller in the middle of launches, a backup controller, and what was recorded.

# Before cluster_start. Between close_gate and open_gate, launches wait just before their checks.
add_gate() {
    cc -shared -fPIC -DGATE="\"$CLUSTER/gate\"" -o "$CLUSTER/etc/gate.so" "$TOP/tests/harness/gate.c"
    cat <(echo "required $CLUSTER/etc/gate.so") "$CLUSTER/etc/plugstack.conf" |
        put_file "$CLUSTER/etc/plugstack.conf"
}

close_gate() {
    : >"$CLUSTER/gate"
}

open_gate() {
    rm "$CLUSTER/gate"
}

launches_wait() {
    (($(wc -c <"$CLUSTER/gate") >= $1))
}

# stop_controller_at_gate COUNT: once so many launches wait, they go on with slurmctld stopped.
stop_controller_at_gate() {
    wait_until -t 120 launches_wait "$1" && daemon_signal slurmctld STOP && open_gate
}

# The folder in which this host's nodes keep their outbox and their notes of starts.
node_folder() {
    echo "$CLUSTER/spool/pilotguard.$(hostname)"
}

outbox_is_empty() {
    ! compgen -G "$(node_folder)/outbox/*"
}

# lines_are FILE COUNT
lines_are() {
    [[ $(wc -l <"$1") == "$2" ]]
}

# journalled FILTER: how many records jq's filter selects.
journalled() {
    jq -cR "fromjson? | select($1)" "$CLUSTER/data/journal.jsonl" | wc -l
}

# journal_has COUNT FILTER
journal_has() {
    [[ $(journalled "$2") == "$1" ]]
}

# launches_counted OUTCOME: the sum of the metrics' counters.
launches_counted() {
    pilotguard metrics "${@:2}" | awk -v outcome="event=\"launch\",outcome=\"$1\"" \
        '/^pilotguard_decisions_total/ && index($1, outcome) { sum += $2 } END { print sum + 0 }'
}

# counted_are ALLOWED REFUSED [METRICS_OPTION...]
counted_are() {
    local counted
    counted="$(launches_counted allowed "${@:3}") $(launches_counted refused "${@:3}")"
    [[ $counted == "$1 $2" ]] && return
    echo "counted: $counted" >&2
    return 1
}

# Before cluster_start. The name is 127.0.0.2 as one number, which needs no name service.
BACKUP_HOST=2130706434
add_backup() {
    echo "SlurmctldHost=$BACKUP_HOST(127.0.0.2)" >>"$SLURM_CONF"
    slurm_conf SlurmctldTimeout=5
}

# backup_start [FOLDER]: with slurm.conf as it is now, and with that folder as its own DataDir.
backup_start() {
    # Slurm takes "localhost" for its own host, so there the primary needs another name.
    sed -E 's,/slurmctld\.(pid|log)$,/backup.\1,; s,^(SlurmctldHost)=localhost,\1=2130706433(127.0.0.1),' \
        "$SLURM_CONF" | put_file "$CLUSTER/etc/backup.conf"
    # shellcheck disable=SC2016 # the inner shell expands them
    slurm_daemon_start backup unshare --uts --mount sh -c \
        'echo "$1" >/proc/sys/kernel/hostname && mount --bind "$2" "$3" && exec slurmctld -D -f "$4"' \
        sh "$BACKUP_HOST" "${1-$CLUSTER/data}" "$CLUSTER/data" "$CLUSTER/etc/backup.conf"
    daemon_await backup backup_is_up
}

backup_is_up() {
    [[ $(ss -Htln "src 127.0.0.2:$(cluster_port 0)") ]]
}

IN_CONTROL='Running as primary controller'

# Kills the primary, and returns once the backup answers in its place.
fail_over() {
    logs_anew backup "$IN_CONTROL" daemon_stop slurmctld KILL && wait_until squeue
}

# Starts the primary again, and returns once it has taken control back.
fail_back() {
    logs_anew slurmctld "$IN_CONTROL" slurm_daemon_start slurmctld slurmctld -D && wait_until squeue &&
        wait_until backup_is_up
}

LAUNCH_WORKER=libexec/pilotguard/pilotguard-launch

# wrap_launch_worker SHELL_LINE: until restore_launch_worker, that runs before each such worker.
wrap_launch_worker() {
    cp "$PREFIX/$LAUNCH_WORKER" "$CLUSTER/worker"
    printf '#!/bin/sh\n%s\nexec %s\n' "$1" "$CLUSTER/worker" | install /dev/stdin "$CLUSTER/wrapper"
    mount --bind "$CLUSTER/wrapper" "$PREFIX/$LAUNCH_WORKER"
}

# A worker may outlast its job.
restore_launch_worker() {
    umount --lazy "$PREFIX/$LAUNCH_WORKER"
}
