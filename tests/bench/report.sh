# SPDX-License-Identifier: GPL-2.0-or-later
# `pilotguard report` and `why` over a journal of a million lines: a week of pilots on 5,000 nodes,
# one in ten refused. A source for each pilot is the worst for memory. Then `report` over a million
# rows of accounting too.
set -eu
source "$TOP/tests/bench/accounting.bash"
folder=$CLUSTER/data
guard_conf </dev/null

# write_journal SOURCES
write_journal() {
    awk -v sources="$1" -v start="$START" 'BEGIN {
        for (job = 1; job <= 500000; job++) {
            head = sprintf("{\"v\":1,\"time\":%d,\"submission\":\"%016x\",\"profile\":\"gateway\"," \
                "\"uid\":1000,\"captures\":{\"site\":\"site%d\"},\"mode\":\"enforce\"",
                start + job * 1.2, job, job % sources)
            printf "%s,\"event\":\"submit\",\"outcome\":\"allowed\",\"edits\":[\"requeue\"]," \
                "\"job\":{\"account\":\"grid\",\"alloc_node\":\"gateway1\"," \
                "\"name\":\"pilot-dynamic-slurm-site%d-%08x\",\"partition\":\"main\"," \
                "\"work_dir\":\"/srv/storage/slurm-pilot\",\"group_id\":\"1000\"," \
                "\"min_cpus\":\"8\",\"pn_min_memory\":\"16000\",\"time_limit\":\"2880\"," \
                "\"user_id\":\"1000\"}}\n", head, job % sources, job
            verdict = job % 10 ? "\"allowed\"" : "\"refused\",\"reason\":\"token-missing\"," \
                "\"findings\":[{\"reason\":\"token-missing\",\"severity\":\"error\"," \
                "\"message\":\"/srv/storage/slurm-pilot/idtoken does not exist on this node\"," \
                "\"remedy\":\"Write it where the nodes look, or add its real path to Token=.\"}]"
            printf "%s,\"event\":\"launch\",\"job_id\":%d,\"node\":\"c%d\",\"outcome\":%s}\n",
                head, job, job % 5000, verdict
        }
    }' >"$folder/journal.jsonl"
}

# Without a slurm.conf, it reads the journal alone.
export SOURCES=500000
write_journal $SOURCES
SLURM_CONF=$CLUSTER/etc/none measure "journal, 500,000 sources" "1000000 decisions" report
measure "with accounting" '"cost":{"runs":1000000,' report --since 7d --json
SOURCES=200
write_journal $SOURCES
du -h "$folder/journal.jsonl" | sed 's/\s.*/ of journal/'
SLURM_CONF=$CLUSTER/etc/none measure "why" "Started" why 499999
SLURM_CONF=$CLUSTER/etc/none measure "journal, 200 sources" "1000000 decisions" report
measure "with accounting" '"cost":{"runs":1000000,' report --since 7d --json
rm "$folder/journal.jsonl"
measure "accounting alone" '"started":1000000,' report --json
measure_idleness
measure "with processor times" '"cost":{"runs":1000000,' report --json
jq -e '.cost.core_hours.idle > 0' "$WORK/output" >/dev/null
