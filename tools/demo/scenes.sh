# SPDX-License-Identifier: GPL-2.0-or-later
# What ./run demo tells. Every command is really run, and the story stops if a claim is not so.
set -euo pipefail
source "$TOP/tools/demo/cluster.bash"

BOLD='' PLAIN=''
[[ ! -t 1 || ${NO_COLOR-} ]] || BOLD=$'\e[1m' PLAIN=$'\e[0m'

say() {
    printf '\n%s%s%s\n' "$BOLD" "$(fmt -w 80 -g 79 <<<"$*")" "$PLAIN"
}

# Indents, fits 80 columns, and leaves out the scratch folder's long name.
quote() {
    sed "s|$WORK/|.../|g; s|$CLUSTER/|.../|g; s/,launch=/,\\n  launch=/" |
        fold -s -w 76 | sed 's/ *$//; s/^./    &/'
}

# show COMMAND...: runs it as the job's user, and keeps what it printed in SHOWN.
show() {
    SHOWN=$(as_user "$@" 2>&1) || :
    printf '$ %s\n%s\n' "$*" "$SHOWN" | quote
}

# expect TEXT...: in what was shown last.
expect() {
    local text
    for text; do
        [[ $SHOWN != *"$text"* ]] || continue
        echo "The demo went wrong: \"$text\" should be in that output." >&2
        cluster_report >&2
        exit 1
    done
}

# show_job SBATCH_ARGUMENT...: submits job.sh, and shows its output once it has ended.
show_job() {
    show sbatch "$@" job.sh
    expect "Submitted batch job"
    JOB=${SHOWN##* }
    wait_until job_has_ended "$JOB"
    show cat "slurm-$JOB.out"
}

# show_fields FIELD...: of the last job.
show_fields() {
    SHOWN=$(scontrol -o show job "$JOB" | tr ' ' '\n' | grep -E "^($(IFS='|' && echo "$*"))=")
    printf '$ scontrol show job %s   # in part\n%s\n' "$JOB" "$SHOWN" | quote
}

say "A private $(slurmd -V) cluster is starting, with this pilotguard.conf:"
start_demo_cluster
quote <"$GUARD_CONF"

say "1. A good pilot runs. It asked for --requeue, but gets Requeue=0 and a tag."
show_job -J pilot-STFC-1 --requeue
expect "The script ran"
show_fields JobState Requeue AdminComment
expect COMPLETED Requeue=0 profile=gateway launch=started

say "2. A pilot whose token is missing is refused, with the reason. The node stays idle."
show_job -J pilot-CERN-1
expect token-missing
show_fields JobState ExitCode AdminComment
expect FAILED ExitCode=78 launch=refused
wait_until node_is c1 IDLE
show sinfo -N -h -o %N:%T
expect c1:idle

say "3. A pilot whose dispatcher has it as Running already is refused, so it cannot run twice."
show cat records/container-7
show_job -J container-7
expect state-running
show_fields JobState ExitCode
expect FAILED ExitCode=77

say "4. The site's Lua policy edits one pilot and refuses another."
tail -n +2 "$CLUSTER/etc/pilotguard.lua" | quote
echo
show_job -J pilot-STFC-2 --time=48:00:00
show_fields TimeLimit
expect TimeLimit=02:00:00
show sbatch -J pilot-OLD-1 job.sh
expect "site OLD has closed" "submission failed"

say "5. An ordinary job is untouched: no tag, and it keeps its requeue and its time."
show_job -J analysis --requeue --time=48:00:00
expect "The script ran"
show_fields JobState Requeue TimeLimit AdminComment
expect COMPLETED Requeue=1 TimeLimit=2-00:00:00
[[ -z $(job_comment "$JOB") ]]

# show_queue NAME: 24 jobs that do no work on a broken node. They all wait before the first starts.
show_queue() {
    close_partition
    submit_many 24 -J "$1" --wrap "$CLUSTER/etc/probe && sleep 1"
    open_partition
    wait_until -t 180 queue_is_empty
    SHOWN=$(squeue -h -t all -n "$1" -o '%T on %N' | sort | uniq -c)
    printf '%s\n' "$SHOWN" | quote
}

say "6. Node c1, with four slots, breaks. Unguarded, it fails pilots as fast as Slurm sends them."
break_node c1
show_queue unguarded
expect "FAILED on c1"

say "   Guarded, it refuses one wave. The waiting pilots are steered off it, and run on c2."
show_queue glidein
expect "FAILED on c1" "COMPLETED on c2"
(($(count_jobs FAILED -n glidein) <= 8))

say "7. A pilot dies after three seconds on four cores, while another works on."
put_file "$WORK/works.sh" <<<$'#!/bin/sh\nsleep 600'
put_file "$WORK/dies.sh" <<<$'#!/bin/sh\nsleep 3; exit 1'
show sbatch -J pilot-STFC-3 -c 4 works.sh
show sbatch -J pilot-STFC-4 -c 4 dies.sh
wait_until job_has_ended "${SHOWN##* }"

say "./run shell starts this cluster again, for your own configuration."
say "8. This is what the pilots have cost. Past an hour, it is in core-hours."
# Not as the job's user, who cannot read the journal.
SHOWN=$(pilotguard report | sed -n '/^Launches spared/,$p')
printf '$ pilotguard report   # its end\n%s\n' "$SHOWN" | quote
expect "refused on a node" Core-seconds "factory $JOB_USER" "gateway $JOB_USER site=STFC"
cluster_stop
