# SPDX-License-Identifier: GPL-2.0-or-later
# A round's submissions: eight clients fill the queue with held jobs, which are then inspected.

CLIENTS=8

# submit_wave COUNT: notes "NAME ANSWER" for each.
submit_wave() {
    seq $CLIENTS | as_user timeout 1800 xargs -P $CLIENTS -I {} \
        wave "$ROUND-{}" $(($1 / CLIENTS)) >"$NOTES/answers.$ROUND" 2>>"$CLUSTER/log/clients.log"
}

# The owner tries to make some of the pilots requeueable.
tamper() {
    squeue -h -t pending -O JobID:20,Name:60 |
        awk '$2 ~ /^pilot-named/ && n++ < 100 { print $1 }' | paste -sd , |
        as_user xargs -I {} scontrol update JobId={} Requeue=1 Comment=mine 2>/dev/null || :
}

# Notes "NAME REQUEUE COMMENT ADMIN_COMMENT" for each job of the wave, and cancels them.
inspect_wave() {
    tamper
    squeue -h -t pending -O Name:60,Requeue:4,Comment:12,admin_comment:200 |
        tr -s ' ' >"$NOTES/queue.$ROUND"
    squeue -h -t pending -o '%j %y' >"$NOTES/nice.$ROUND"
    scancel --user "$JOB_USER"
    wait_until -t 300 queue_is_empty
}
