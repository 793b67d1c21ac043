# SPDX-License-Identifier: GPL-2.0-or-later
# guard-a-pilot.sh PREFIX [SLURM_CONF_LINE]: in a fresh root, does what docs/start.md tells an
# administrator to do, with Slurm in its usual places, and prints what became of three pilots.
set -euo pipefail
prefix=$1
PATH=$prefix/bin:$PATH
# It overwrites /etc/slurm, so it runs only where fresh.bash has put it.
[[ -e /root/guard-a-pilot.sh && $HOSTNAME == localhost ]] || exit 2
# shellcheck source=tests/harness/token.bash
source /root/token.bash
trap 'tail -n 20 /var/log/slurm/*.log' ERR

configure_slurm() {
    cat >/etc/slurm/slurm.conf <<END
ClusterName=fresh
SlurmctldHost=localhost
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
NodeName=localhost
PartitionName=main Nodes=ALL Default=YES
END
    [[ $(slurmd -V) == *" 22."* ]] || echo CgroupPlugin=disabled >/etc/slurm/cgroup.conf
}

configure_pilotguard() {
    local examples=$prefix/share/doc/slurm-pilotguard/examples
    printf '%s\n' JobSubmitPlugins=pilotguard "$@" >>/etc/slurm/slurm.conf
    cat "$examples/plugstack.conf" >>/etc/slurm/plugstack.conf
    cp "$examples/pilotguard.conf" /etc/slurm
    # The packages have made DataDir.
    if [[ $prefix == /usr ]]; then pilotguard check; else pilotguard check --init; fi
}

# pilot LABEL
pilot() {
    local job
    job=$(runuser -u factory -- sbatch --parsable -D /home/factory \
        -J pilot-dynamic-slurm-STFC-1 --wrap true)
    until [[ -z $(squeue -h -j "$job" -t PD,R,CG) ]]; do tick; done
    echo "$1: $(squeue -h -j "$job" -t all -O State:20 | xargs)" \
        "$(scontrol show job "$job" | sed -n 's/.* ExitCode=//p')" \
        "$(squeue -h -j "$job" -t all -O admin_comment:300 | sed -E 's/,(credential-until|submit-id)=.*//' | xargs)" \
        "$(scontrol show job "$job" | grep -o 'Requeue=.')"
}

tick() {
    ((SECONDS < 180)) && sleep 0.3
}

useradd -m factory
configure_slurm
configure_pilotguard "${@:2}"
install -d -o munge /run/munge
runuser -u munge -- munged
slurmctld
slurmd
until [[ $(sinfo -h -o %T) == idle ]]; do tick; done

pilot observed
sed -i s/^Mode=observe/Mode=enforce/ /etc/slurm/pilotguard.conf
until [[ $(pilot bad) != *mode=observe* ]]; do tick; done
pilot bad
JOB_USER=factory mint_token /srv/storage/slurm-pilot/STFC/idtoken
pilot good
until [[ $(pilotguard report) == *token-missing* ]]; do tick; done
echo "node: $(sinfo -h -o %T)"
