# SPDX-License-Identifier: GPL-2.0-or-later
# The cluster of the demo and the shell: two nodes, three profiles and a policy.
source "$TOP/tests/harness/cluster.bash"
source "$TOP/tests/harness/queue.bash"

start_demo_cluster() {
    create_with_slots 2 4
    install_probe
    guard_conf <<END
Profile=gateway MatchName=pilot-{site}-* \\
    Token=$WORK/tokens/{site}/idtoken TokenIssuer=pool.example.org
Profile=dispatcher MatchName=container-* MatchUser=$JOB_USER \\
    State=file StateSource=$WORK/records/{name}
Profile=factory MatchName=glidein Check=$CLUSTER/etc/probe
END
    guard_policy <"$TOP/tools/demo/policy.lua"

    mint_token "$WORK/tokens/STFC/idtoken"
    install -D -m 644 /dev/stdin "$WORK/records/container-7" <<<Running
    # shellcheck disable=SC2016 # the job expands it
    printf '%s\n' '#!/bin/sh' 'echo "The script ran on $SLURMD_NODENAME."' >"$WORK/job.sh"
    cluster_start
}
