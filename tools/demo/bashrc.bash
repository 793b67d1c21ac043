# SPDX-License-Identifier: GPL-2.0-or-later
# What ./run shell reads in place of ~/.bashrc.
source "$TOP/tools/demo/cluster.bash"

start_demo_cluster || exit
cd "$WORK" || exit
HISTFILE=
PS1='(pilotguard) \W \$ '

cat <<END

This shell has a private $(slurmd -V) cluster, with pilotguard and two nodes, c1 and c2.

  \$GUARD_CONF                   the configuration; an edit takes effect in two seconds
  \$CLUSTER/etc/pilotguard.lua   the policy
  \$CLUSTER/log                  the daemons' logs

  as_user sbatch -J pilot-STFC-1 job.sh   a good pilot, submitted by $JOB_USER
  as_user sbatch -J pilot-CERN-1 job.sh   one with no token
  mint_token tokens/CERN/idtoken          gives it one
  pilotguard why 2                        tells a job's story

"exit" stops the cluster and removes its files, your edits included. "cd -" goes back.

END
