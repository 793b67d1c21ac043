# SPDX-License-Identifier: GPL-2.0-or-later
# The cluster's daemons. Each has a NAME: munged, slurmctld, a node's name, or one of a test's own.

# daemon_start NAME COMMAND...: the command must stay in the foreground. It writes log/NAME.log.
daemon_start() {
    local name=$1
    rm -f "$CLUSTER/run/$name.pid"
    # Not a child of this shell, whose "wait" would never return.
    (
        close_descriptors
        # shellcheck disable=SC2016 # the inner shell expands them
        subreaper --daemon sh -c 'echo $$ >"$0"; exec "$@"' "$CLUSTER/run/$name.started" "${@:2}" &
        echo $! >>"$CLUSTER/run/$name.subreapers"
    ) </dev/null >>"$CLUSTER/log/$name.log" 2>&1
}

# daemon_await NAME CONDITION...: gives up at once, with its last words, if the daemon ends.
daemon_await() {
    wait_until daemon_has_settled "$@" && "${@:2}" && return
    echo "$1 did not come up:" >&2
    tail -q -n 10 "$CLUSTER/log/$1".* >&2
    return 1
}

daemon_has_settled() {
    "${@:2}" || process_is_gone "$(tail -n 1 "$CLUSTER/run/$1.subreapers")"
}

# bats waits for whoever holds its pipes.
close_descriptors() {
    local descriptor
    for descriptor in "/proc/$BASHPID/fd"/*; do
        descriptor=${descriptor##*/}
        ((descriptor <= 2)) || exec {descriptor}>&-
    done
}

# A daemon's own pid file comes first, since a reconfigure may replace its process. That file is empty
# for a moment.
daemon_pid() {
    grep -s . "$CLUSTER/run/$1.pid" || cat "$CLUSTER/run/$1.started"
}

# daemon_signal NAME SIGNAL
daemon_signal() {
    kill -s "$2" "$(daemon_pid "$1")"
}

# daemon_stop NAME [SIGNAL]: ends the daemon alone. A node's jobs run on.
daemon_stop() {
    local pid saves saving='Saving all slurm state'
    pid=$(daemon_pid "$1")
    saves=$(log_count "$1" "$saving")
    kill -s "${2-TERM}" "$pid" || return
    wait_until -t 20 process_is_gone "$pid" && return
    # Before 24.11.6, slurmctld can miss slurmscriptd's last answer, and then waits for ever. That is
    # after its last hook and save, and before it removes its pid file and runs a plugin's exit code.
    if log_count_exceeds "$1" "$saving" "$saves" && [[ -e $CLUSTER/run/$1.pid ]]; then
        kill -KILL "$pid"
    fi
    wait_until -t 40 process_is_gone "$pid"
}

# daemon_crash NAME: kills the daemon and all that it ever started, as a power cut would.
daemon_crash() {
    local subreaper
    [[ -e $CLUSTER/run/$1.subreapers ]] || return 0
    while read -r subreaper; do
        # One that ended long ago may have passed its pid on.
        grep -qsF "$CLUSTER/run/" "/proc/$subreaper/cmdline" || continue
        kill "$subreaper" 2>/dev/null || continue
        wait_until process_is_gone "$subreaper"
    done <"$CLUSTER/run/$1.subreapers"
    rm "$CLUSTER/run/$1.subreapers"
}

process_is_gone() {
    ! grep -qs '^State:\s*[^Z[:space:]]' "/proc/$1/status"
}

daemon_log() {
    cat "$CLUSTER/log/$1.log"
}

# log_has NAME REGEX
log_has() {
    grep -qE -- "$2" "$CLUSTER/log/$1.log"
}

# log_count NAME REGEX
log_count() {
    grep -acE -- "$2" "$CLUSTER/log/$1.log" || :
}

# log_count_exceeds NAME REGEX COUNT
log_count_exceeds() {
    (($(log_count "$1" "$2") > $3))
}

# logs_anew NAME REGEX COMMAND...: runs the command, and waits for one more such line in the log.
logs_anew() {
    local before
    before=$(log_count "$1" "$2")
    "${@:3}" && wait_until -t 120 log_count_exceeds "$1" "$2" "$before"
}

munge_start() {
    local folder=$CLUSTER/munge
    [[ ! -S $folder/socket ]] || return 0
    head -c 128 /dev/urandom | install -m 600 /dev/stdin "$folder/key"
    daemon_start munged munged --foreground --force --socket="$folder/socket" \
        --key-file="$folder/key" --pid-file="$folder/pid" --seed-file="$folder/seed"
    daemon_await munged test -S "$folder/socket"
}

# slurm_daemon_start NAME COMMAND...: in the foreground Slurm copies its log to stderr.
slurm_daemon_start() {
    local preload=(LD_PRELOAD="$PREFIX/libexec/pilotguard-tests/localhost.so")
    [[ $(hostname) != localhost ]] || preload=()
    # shellcheck disable=SC2016
    daemon_start "$1" env -C "$CLUSTER/log" "${preload[@]}" sh -c 'exec "$@" 2>"$0.stderr"' "$@"
}

# controller_start [OPTION...]: returns once it answers.
controller_start() {
    touch "$CLUSTER/log/slurmctld.log"
    chown "${SLURM_USER:-$UID}" "$CLUSTER/log/slurmctld.log"
    slurm_daemon_start slurmctld slurmctld -D "$@"
    daemon_await slurmctld controller_is_up
}

controller_is_up() {
    [[ $(ss -Htln "sport = $(cluster_port 0)") && $(scontrol ping 2>&1) == *" is UP"* ]]
}

# node_start NAME [OPTION...]: does not wait. With -Z it is a dynamic node.
node_start() {
    mkdir -p "$CLUSTER/spool/$1"
    slurm_daemon_start "$1" slurmd -D -N "$@"
}

# node_field NAME FIELD: as "scontrol show node" has it, up to the first space.
node_field() {
    scontrol -o show node "$1" | first_field "$2"
}

# node_is NAME STATE: the whole state, such as IDLE or IDLE+DRAIN. It may be a glob.
node_is() {
    # shellcheck disable=SC2053
    [[ $(node_field "$1" State) == $2 ]]
}

node_is_up() {
    local node
    node=$(scontrol -o show node "$1") &&
        [[ $node =~ State=(IDLE|MIXED|ALLOCATED) && ! $node =~ NOT_RESPONDING|SlurmdStartTime=None ]]
}
