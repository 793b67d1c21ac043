# SPDX-License-Identifier: GPL-2.0-or-later
# The verdict, from the notes. Each judge_NAME prints what is wrong, and so nothing if all is well.

# Above the noise, and below a leak of malloc's least block in each of the short soak's submissions.
HEAP_SLACK=49152
# Lua collects its garbage in cycles.
WORKER_SLACK_KIB=512

judge_crash() {
    grep -H 'fatal: ' "$CLUSTER"/log/*.log
}

judge_drain() {
    findings drain
}

# Its faults were noted as they happened.
judge_recovery() {
    :
}

# A killed controller forgets the jobs that it had accepted and not saved. A client may have had one
# more answer by then than it had printed.
judge_answers() {
    local answers
    for answers in "$NOTES"/answers.*; do
        touch "${answers/answers./saved.}" "${answers/answers./answered.}"
        awk -v wanted="$SUBMISSIONS" -v killed="$(wc -l <"${answers/answers./saved.}")" '
            function client(name) { sub(/-[0-9]+$/, "", name); sub(/.*-/, "", name); return name }
            FILENAME ~ /\/queue\./ { queued[$1]; next }
            FILENAME ~ /\/saved\./ { saved[$1]; next }
            FILENAME ~ /\/answered\./ { before_kill[client($1)]++; next }
            { answered++; is_early = killed && seen[client($1)]++ <= before_kill[client($1)] + 0 }
            $2 == "rejected" && $1 !~ /^pilot-banned/ { print $1 " was rejected" }
            $2 == "accepted" && !($1 in queued) && ($1 in saved || !is_early) { print $1 " is lost" }
            END { if (answered != wanted) print FILENAME " has " answered + 0 " of " wanted }
        ' "$NOTES"/{queue,saved,answered}."${answers##*.}" "$answers"
    done
}

# A job that only pilot_classify knows for a pilot is none if that call loses its worker.
judge_pilots() {
    awk '/^pilot-classified-[0-9]+-kill_workers/ && $4 == "(null)" { next }
         /^pilot-/ && !($2 == 0 && $4 ~ /^pilotguard:profile=/)' "$NOTES"/queue.*
}

judge_others() {
    awk '/^other-/ && !($2 == 1 && $3 == "(null)" && $4 == "(null)")' "$NOTES"/queue.*
}

# A call that loses its worker falls to OnPolicyError=allow.
judge_policy() {
    awk '/^pilot-/ && $1 !~ /kill_workers/ && ($1 ~ /^pilot-banned/ || $3 != "judged")' "$NOTES"/queue.*
}

judge_script() {
    awk '$2 != 7 { print $1 " has a nice value of " $2 }' "$NOTES"/nice.*
}

# findings WORD: what launches.awk printed under it.
findings() {
    sed -n "s/^$1 //p" "$NOTES/findings"
}

judge_twice() {
    findings twice
}

judge_good() {
    findings good
}

judge_bad() {
    findings bad
}

judge_count() {
    findings count
}

# With a control, the noise of two runs adds up.
judge_heap() {
    local growth slack=$((OWN_GROWTH ? 2 * HEAP_SLACK : HEAP_SLACK))
    growth=$(heap_growth) || echo "the gauge gave no reading"
    ((growth - OWN_GROWTH <= slack)) ||
        echo "it grew by $growth bytes, and by $OWN_GROWTH with no plugin"
}

judge_descriptors() {
    join "$NOTES"/held.{before,after} | awk '!/heap/ && $3 > $2'
}

judge_workers() {
    join "$NOTES"/workers.{before,after} | awk -v slack=$WORKER_SLACK_KIB '
        $4 > $2 + slack || $5 > $3
        END { if (NR != 3) print NR " of the 3 workers lasted the round" }'
}

# Slurm's own use of libc draws reports too.
judge_threads() {
    cat "$REPORTS"/threads.* 2>/dev/null | awk -v RS='==================\n' '/job_submit_pilotguard/'
}

judge_memory() {
    cat "$REPORTS"/memory.*
}

# judge NAME SENTENCE
judge() {
    local wrong
    wrong=$(sed -n "s/^$1 //p" "$NOTES/faults"; "judge_$1" 2>&1 || :)
    if [[ -z $wrong ]]; then
        echo "ok $((++PASSED + FAILED)) $2"
    else
        echo "not ok $((PASSED + ++FAILED)) $2"
        awk 'NR <= 60 { print "    " $0 }
             END { if (NR > 60) print "    and " NR - 60 " more lines" }' <<<"$wrong"
    fi
}

# The cluster's files are about to be removed, and an outage seldom strikes the same way twice.
report_faulted_pilots() {
    local name job
    awk '$1 ~ /^(twice|good|bad|count)$/ && $2 ~ /\./ { print $2 }' "$NOTES/findings" | sort -u |
        head -n 5 | while read -r name; do
        echo "==> $name <=="
        cat "$WORK/out/$name"@*
        job=$(gather_evidence | awk -v name="$name" '$1 ~ /^(accepted|job)$/ && $2 == name { id = $3 } END { print id }')
        grep -E "[Jj]ob $job\b|\[$job\.|JobId=$job\b" "$CLUSTER"/log/*.log | sed 's|^[^:]*/||' | sort -t : -k 2
    done
}

judge_all() {
    PASSED=0 FAILED=0
    weigh_evidence >"$NOTES/findings" || fault recovery "the evidence could not be read"
    echo "$(findings moved | wc -l) pilots that had started were sent to another node"
    findings seen | uniq -c | sed 's/^ *//'
    judge crash "no daemon crashed"
    judge drain "no node was drained, but by Slurm for a launch that it had forgotten"
    judge recovery "every round ran to its end, and the plugin recovered from each upset"
    judge answers "every submission was answered, and none was wrongly rejected"
    judge pilots "every pilot was no-requeue and tagged"
    judge others "other jobs were left alone"
    judge policy "the policy judged every pilot while its workers lived"
    judge script "the site's job_submit.lua edited every job"
    judge twice "no pilot started twice, and no lock was used twice"
    judge good "every good pilot started, and none was wrongly refused"
    judge bad "every bad pilot was refused, with its reason"
    judge count "every verdict was journalled and counted once"
    if [[ $VARIANT == sanitized ]]; then
        judge threads "ThreadSanitizer found nothing in the controller plugin"
        judge memory "AddressSanitizer and UBSan found nothing in the workers"
    else
        judge heap "the plugin added nothing to the growth of slurmctld's heap"
        judge descriptors "no daemon gained a descriptor or a child, and no worker was left behind"
        judge workers "the Lua workers did not grow"
    fi
    ((FAILED == 0)) || { report_faulted_pilots; LOG_LINES=5 cluster_report; }
    echo "$PASSED passed, $FAILED failed"
}
