# SPDX-License-Identifier: GPL-2.0-or-later
# The guest as a small site: one node, with Slurm in Debian's places and under Debian's units.
# Each file gets a fresh guest, so nothing here is ever undone.

if [[ $TOP != /opt/parcel ]]; then
    echo "This file rewrites /etc. Run it with ./run machine." >&2
    exit 2
fi
export PREFIX=/usr SANDBOX_IS_PRIVATE=yes WORK=/srv/work
export SLURM_ETC=${SLURM_ETC-/etc/slurm}
load ../harness/bats

# Emulation on a busy host is slow, and the wait ends as soon as its condition holds.
PATIENCE=120
# Emulated, each Slurm command takes a second, so long waits look at this file instead.
ENDED_JOBS=/var/log/slurm/ended-jobs

teardown_file() {
    :
}

cluster_report() {
    timeout 20 sinfo -N -o '%N %T %E'
    timeout 20 squeue -t all -O JobID:8,Name:24,State:12,exit_code:10,admin_comment:200 |
        sed 's/ *$//' | tail -n 10
    ps -ww -eo pid,user,stat,wchan:20,cgroup:90,args | sed -n '/[p]ilotguard\|[s]lurmstepd/p'
    tail -v -n "${LOG_LINES:-20}" /var/log/slurm/*.log
}

eventually() {
    wait_until -t "$PATIENCE" "$@"
}

# Installs our packages, and configures Slurm without them. Starts nothing.
site_create() {
    dpkg -i "$TOP"/packages/*.deb
    useradd -m "$JOB_USER"
    install -d -m 1777 "$WORK"
    # The daemons' getaddrinfo finds nothing while 127.0.0.1 is the only address.
    ip address add 127.0.0.2/8 dev lo
    mkdir -p "$SLURM_ETC"
    printf '%s=yes\n' Constrain{Cores,Devices,RAMSpace,SwapSpace} >"$SLURM_ETC/cgroup.conf"
    # By default slurmd exits if systemd takes over a second to make its scope.
    echo "SystemdTimeout=${PATIENCE}000" >>"$SLURM_ETC/cgroup.conf"
    cat >"$SLURM_ETC/slurm.conf" <<END
ClusterName=guest
SlurmctldHost=guest(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd-%n
SlurmctldPidFile=/run/slurmctld/slurmctld.pid
SlurmdPidFile=/run/slurmd-%n.pid
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd-%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=$ENDED_JOBS
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
DefMemPerNode=100
MessageTimeout=100
BatchStartTimeout=$PATIENCE
MinJobAge=7200
NodeName=guest NodeAddr=127.0.0.1 CPUs=2 CoresPerSocket=2 RealMemory=1500
PartitionName=main Nodes=guest Default=YES OverSubscribe=FORCE:2
END
}

# site_guard [GLOBAL_SETTING...]: turns both plugins on, with the profiles on standard input.
site_guard() {
    echo JobSubmitPlugins=pilotguard >>"$SLURM_ETC/slurm.conf"
    echo "required spank_pilotguard.so" >>"$SLURM_ETC/plugstack.conf"
    cat <(echo "$*") <(echo Profile=DEFAULT BackoffAfter=0) - >"$SLURM_ETC/pilotguard.conf"
}

site_start() {
    local unit
    for unit in slurmctld slurmd; do
        systemctl restart "$unit" || fail "$(journalctl -o cat -u "$unit")"
    done
    eventually node_is_up guest
}

# start_pilot NAME [SBATCH_OPTION...]: prints the job's id. Its script is SCRIPT, or says "ran".
start_pilot() {
    submit -J "$1" -o "$WORK/slurm-%j.out" "${@:2}" --wrap "${SCRIPT-echo ran}"
}

# run_pilot NAME [SBATCH_OPTION...]: the same, once it has ended.
run_pilot() {
    local job
    job=$(start_pilot "$@") && await_job "$job" && echo "$job"
}

await_job() {
    eventually grep -q "^JobId=$1 " "$ENDED_JOBS" && eventually has_completed "$1"
}

has_completed() {
    [[ $(job_field "$1" JobState) =~ ^(COMPLETED|FAILED|OUT_OF_MEMORY)$ ]]
}

# assert_ran JOB: as a pilot that was checked, and without a warning.
assert_ran() {
    assert_equal "$(job_output "$1")" ran
    assert_contains "$(job_comment "$1")" launch=started
}

# assert_refused JOB REASON [PART_OF_THE_MESSAGE]
assert_refused() {
    local said
    said=$(job_output "$1")
    assert_contains "$said" "pilotguard: $2: "
    assert_contains "$said" "${3-}"
    assert_lacks $'\n'"$said"$'\n' $'\nran\n'
    grep "^JobId=$1 .* JobState=FAILED " "$ENDED_JOBS"
}
