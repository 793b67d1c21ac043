# SPDX-License-Identifier: GPL-2.0-or-later
# What is known of each pilot, from files and logs. launches.awk lists the kinds of line.

note() {
    echo "$*" >>"$NOTES/evidence"
}

pilots_of_round() {
    tail -n +$((EARLIER_PILOTS + 1)) "$NOTES/pilots"
}

# note_launched WORD: of each pilot of this round that has reached a node.
note_launched() {
    find "$WORK/out" -type f -printf '%f\n' | cut -d @ -f 1 | grep -xFf <(pilots_of_round) |
        sed "s/^/$1 /" >>"$NOTES/evidence"
}

# The journal drops its oldest files, so their launches are copied after each round.
copy_journal() {
    local file
    for file in "$CLUSTER"/data/journal-*.jsonl; do
        [[ ! -e $file || -e $NOTES/${file##*/} ]] || grep -aF '"event":"launch"' "$file" >"$NOTES/${file##*/}"
    done
    return 0
}

# Prints "SERIAL VERDICT JOB_ID" for each launch in the journal, oldest first.
journalled_launches() {
    copy_journal
    cat "$NOTES"/journal-*.jsonl "$CLUSTER/data/journal.jsonl" 2>/dev/null | grep -aF '"event":"launch"' |
        grep -avF '"profile":"deep"' |
        jq -rR 'fromjson? | "\(.captures.serial) \(.reason // .outcome) \(.job_id)"'
}

# upset_deep_queue judges its own.
counted_launches() {
    pilotguard metrics | awk '/^pilotguard_decisions_total.*event="launch",outcome="(allowed|refused)"/ &&
                              !/profile="deep"/ { sum += $2 } END { print sum + 0 }'
}

# The last verdict is in the journal and the counters once the status has been saved after it.
await_counters() {
    wait_until status_is_newer_than "$EPOCHSECONDS"
}

status_is_newer_than() {
    (($(pilotguard metrics | sed -n 's/^pilotguard_controller_timestamp_seconds //p') > $1))
}

counted_less_journalled() {
    echo $(($(counted_launches) - $(journalled_launches | wc -l)))
}

# Prints "JOB_ID NODE" for each launch in the controller's record, oldest first.
recorded_launches() {
    local job node
    [[ -e $CLUSTER/state/pilotguard/launches.1 ]] || return 0
    while read -r _ _ _ _ job _ node; do
        [[ ! $node ]] || echo "$((16#$job)) $node"
    done <"$CLUSTER/state/pilotguard/launches.1"
}

# Where this round begins, in the files that go on from round to round.
mark_round() {
    EARLIER_PILOTS=$(wc -l <"$NOTES/pilots") EARLIER_RECORDS=$(recorded_launches | wc -l)
    EARLIER_LOG_LINES=$(wc -l <"$CLUSTER/log/slurmctld.log")
}

# Reads the job ids of this round's verdicts, and notes those that came after the journal's last.
# A job can have several, so each line of the journal stands for one of them.
note_unwritten() {
    awk -v first="$EARLIER_PILOTS" '
        FILENAME != "-" { if ($1 >= first) journalled[$3]++; next }
        journalled[$1]-- > 0 { count = 0; next }
        { later[++count] = $1 }
        END { while (count) print "unwritten", later[count--] }' "$NOTES/journalled_at_kill" - >>"$NOTES/evidence"
}

# What the controller, which has just been killed, had yet to write.
note_kill() {
    local saved=$NOTES/saved.$ROUND
    # First of all, since the backup writes to the journal once it has taken over.
    journalled_launches >"$NOTES/journalled_at_kill"
    grep -aoE '[a-z][a-z0-9_.-]+[.-][0-9]+' "$CLUSTER/state/job_state" | sort -u >"$saved"
    cp "$NOTES/answers.$ROUND" "$NOTES/answered.$ROUND"
    pilots_of_round | sed 's/^/before_kill /' >>"$NOTES/evidence"
    pilots_of_round | grep -vxFf "$saved" | sed 's/^/unsaved /' >>"$NOTES/evidence"
    # A verdict may have reached the record and not Slurm's log, or the other way round.
    recorded_launches | tail -n +$((EARLIER_RECORDS + 1)) | note_unwritten
    tail -n +$((EARLIER_LOG_LINES + 1)) "$CLUSTER/log/slurmctld.log" |
        sed -nE 's/.*setting admin_comment to .*launch=.* for JobId=//p' | note_unwritten
    note uncounted $((UNJOURNALLED - $(counted_less_journalled)))
}

gather_evidence() {
    local node
    sed 's/^/pilot /' "$NOTES/pilots"
    sed 's/^/accepted /' "$NOTES/accepted"
    find "$WORK/out" -type f -printf 'job %f\n' | tr @ ' '
    sed 's/^/started /' "$WORK/starts"
    sed 's/^/stepped /' "$WORK/steps"
    env -C "$WORK/out" grep -rE '^(pilotguard|srun): ' | sed -E 's/^([^@]*)@[0-9]+:/output \1 /'
    journalled_launches | sed 's/^/journalled /'
    recorded_launches | sed 's/^/recorded /'
    echo "counted $(counted_launches)"
    for node in "${NODES[@]}"; do
        sed -nE -e "s/.*Launching batch job ([0-9]+) .*/sent \\1 $node/p" \
            -e "s/.*Job(Id=| )([0-9]+) already running, do not launch.*/duplicate \\2 $node/p" \
            "$CLUSTER/log/$node.log"
    done
    sed -nE -e 's/.*(Registered PENDING|Orphan) (JobId|StepId)=([0-9]+).*/aborted \3/p' \
        -e 's/.*Registered JobId=([0-9]+) .* on wrong node.*/aborted \1/p' \
        -e 's/.*drain_nodes: node (c[0-9]+) state set to DRAIN.*/drained \1/p' \
        "$CLUSTER"/log/{slurmctld,backup}.log
    cat "$NOTES/evidence"
}

weigh_evidence() {
    gather_evidence | awk -f "$TOP/tests/soak/launches.awk" | sort
}
