# SPDX-License-Identifier: GPL-2.0-or-later
# A private Slurm cluster in a scratch folder, for the tests, the demo and the shell.
#
#   cluster_create 2; guard_on; guard_conf <<<'Profile=p MatchName=pilot-*'; cluster_start
#
# PREFIX says where pilotguard is installed. These are exported:
#   CLUSTER                 the folder: etc/ log/ state/ spool/ run/, and data/ which is the DataDir
#   WORK                    where jobs start and write; anyone may write there
#   SLURM_CONF, GUARD_CONF  slurm.conf and pilotguard.conf
#   CLUSTER_HOST            the address of every daemon
#   JOB_USER, OTHER_USER    who submits; without root, both are the caller

source "$(dirname "${BASH_SOURCE[0]}")/daemons.bash"
source "$(dirname "${BASH_SOURCE[0]}")/jobs.bash"
source "$(dirname "${BASH_SOURCE[0]}")/token.bash"
source "$(dirname "${BASH_SOURCE[0]}")/wait.bash"

PORTS_PER_CLUSTER=32

# slurm_at_least YY.MM
slurm_at_least() {
    local release
    release=$(slurmd -V)
    printf '%s\n' "$1" "${release##* }" | sort -CV
}

# cluster_port N: the controller has 0, node cN has N and dynamic nodes 20; 21 to 31 are spare.
cluster_port() {
    echo $((CLUSTER_PORT + $1))
}

# The first of a run of unused ports, below those that the kernel hands out.
free_ports() {
    local first
    while :; do
        first=$((10000 + SRANDOM % 700 * PORTS_PER_CLUSTER))
        [[ $(ss -Htan "sport >= $first and sport < $((first + PORTS_PER_CLUSTER))") ]] || break
    done
    echo "$first"
}

# cluster_create [NODES]: writes the files of a cluster without pilotguard, whose nodes c1, c2, ...
# are in the partition "main". SLURM_USER may name an account for slurmctld to run as.
cluster_create() {
    local nodes=${1-1} n
    unset "${!SBATCH_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SINFO_@}" SLURM_JOB_ID SLURM_JOBID
    CLUSTER=$(mktemp -d "${TMPDIR:-/var/tmp}/cluster.XXXXXX")
    CLUSTER_PORT=$(free_ports)
    export CLUSTER CLUSTER_PORT CLUSTER_HOST=localhost WORK=$CLUSTER/work
    export SLURM_CONF=$CLUSTER/etc/slurm.conf GUARD_CONF=$CLUSTER/etc/pilotguard.conf

    install -d -m 755 "$CLUSTER"/{,etc,spool,munge}
    install -d -m 755 -o "${SLURM_USER:-$UID}" "$CLUSTER"/{log,state,run,data}
    install -d -m 1777 "$WORK"
    base_slurm_conf >"$SLURM_CONF"
    guard_off
    # Otherwise slurmd rearranges the cgroup that it was started in.
    if slurm_at_least 23.11; then
        echo CgroupPlugin=disabled >"$CLUSTER/etc/cgroup.conf"
    fi
    for ((n = 1; n <= nodes; n++)); do
        cluster_add_node "c$n" "$n"
    done
    ((nodes == 0)) || slurm_conf "PartitionName=main Nodes=ALL Default=YES"
}

base_slurm_conf() {
    cat <<END
ClusterName=private
SlurmctldHost=$CLUSTER_HOST
SlurmctldPort=$(cluster_port 0)
SlurmdPort=$(cluster_port 20)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=${SLURM_USER:-$(id -un)}
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$CLUSTER/munge/socket
StateSaveLocation=$CLUSTER/state
SlurmdSpoolDir=$CLUSTER/spool/%n
SlurmctldPidFile=$CLUSTER/run/slurmctld.pid
SlurmdPidFile=$CLUSTER/run/%n.pid
SlurmctldLogFile=$CLUSTER/log/slurmctld.log
SlurmdLogFile=$CLUSTER/log/%n.log
PluginDir=$(slurm_plugin_folder):$PREFIX/lib/slurm
PlugStackConfig=$CLUSTER/etc/plugstack.conf
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
KillWait=2
MinJobAge=3600
END
}

slurm_plugin_folder() {
    local plugin
    for plugin in "$(dirname "$(command -v slurmd)")"/../lib{/*,,64}/slurm{-wlm,}/auth_munge.so; do
        [[ ! -e $plugin ]] || realpath "${plugin%/*}"
    done | head -n 1
}

# cluster_add_node NAME PORT_NUMBER [SETTING...]: cluster_start starts the slurmd of each such node.
cluster_add_node() {
    slurm_conf "NodeName=$1 NodeAddr=$CLUSTER_HOST Port=$(cluster_port "$2") CPUs=64 ${*:3}"
    echo "$1" >>"$CLUSTER/nodes"
}

# slurm_conf LINE...: each replaces the line with its key, or with its node's or partition's name.
slurm_conf() {
    local line start
    for line; do
        case $line in
        NodeName=* | PartitionName=* | NodeSet=* | Include*) start="${line%% *} " ;;
        *) start="${line%%=*}=" ;;
        esac
        awk -v start="$start" 'index($0, start) != 1' "$SLURM_CONF" |
            cat - <(echo "$line") | put_file "$SLURM_CONF"
    done
}

# put_file PATH: replaces it with standard input, in one step.
put_file() {
    install -m 644 /dev/stdin "$1.new" && mv "$1.new" "$1"
}

# guard_on [JOB_SUBMIT_PLUGINS] and guard_off take effect when the daemons next start.
guard_on() {
    slurm_conf "JobSubmitPlugins=${1-pilotguard}"
    echo "required $PREFIX/lib/slurm/spank_pilotguard.so" >"$CLUSTER/etc/plugstack.conf"
    [[ -e $GUARD_CONF ]] || guard_conf </dev/null
}

guard_off() {
    sed -i /^JobSubmitPlugins=/d "$SLURM_CONF"
    : >"$CLUSTER/etc/plugstack.conf"
}

# Writes pilotguard.conf: one line that sets DataDir, then standard input.
guard_conf() {
    cat <(echo "DataDir=$CLUSTER/data") - | put_file "$GUARD_CONF"
}

# The same, and waits until a running controller obeys it. No earlier edit may still be on its way.
guard_conf_in_force() {
    cat - <(echo "# $SRANDOM") | logs_anew slurmctld "pilotguard: loaded $GUARD_CONF" guard_conf
}

# Writes etc/pilotguard.lua from standard input, and makes it the Policy if there is none. Under bats,
# which shares a busy machine, it then gets a long PolicyTimeout that later lines may override.
guard_policy() {
    put_file "$CLUSTER/etc/pilotguard.lua"
    grep -qiE '(^|\s)Policy=' "$GUARD_CONF" ||
        sed -i "1s|\$| Policy=$CLUSTER/etc/pilotguard.lua${BATS_TEST_FILENAME:+ PolicyTimeout=10s}|" \
            "$GUARD_CONF"
}

cluster_start() {
    local node nodes=()
    [[ ! -e $CLUSTER/nodes ]] || mapfile -t nodes <"$CLUSTER/nodes"
    munge_start && controller_start || return
    for node in "${nodes[@]}"; do
        node_start "$node"
    done
    for node in "${nodes[@]}"; do
        daemon_await "$node" node_is_up "$node" || return
    done
}

# Kills every process of the cluster, and removes its folder.
cluster_stop() {
    local subreapers target
    [[ -d ${CLUSTER-} ]] || return 0
    for subreapers in "$CLUSTER"/run/*.subreapers; do
        daemon_crash "$(basename "$subreapers" .subreapers)"
    done
    # A job container outlives a slurmd that was killed before it could clear up.
    cut -d ' ' -f 2 /proc/self/mounts | while read -r target; do
        [[ $target != "$CLUSTER"/* ]] || umount -lc "$target" 2>/dev/null || :
    done
    chmod -R u+rwX "$CLUSTER"
    rm -rf --one-file-system "$CLUSTER"
}

# Prints what helps to understand a failure.
cluster_report() {
    [[ -d ${CLUSTER-} ]] || return 0
    if controller_is_up; then
        sinfo -N -o '%N %T %E'
        squeue -t all -O JobID:8,Name:24,State:12,exit_code:10,Reason:20,admin_comment:200 |
            sed 's/ *$//' | tail -n 15
    fi
    tail -v -n "${LOG_LINES:-20}" "$CLUSTER"/log/*.log
}
