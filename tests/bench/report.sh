# SPDX-License-Identifier: GPL-2.0-or-later
# `pilotguard report` and `why` over a journal of a million lines: a week of pilots on 5,000 nodes,
# one in ten refused. The second journal has a source for each pilot, which is the worst for memory.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
echo "DataDir=$folder" >"$folder/pilotguard.conf"
export SLURM_CONF=$folder/no-slurm.conf

# write_journal SOURCES
write_journal() {
    awk -v sources="$1" -v start=$((EPOCHSECONDS - 600000)) 'BEGIN {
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

# measure LABEL EXPECTED_TEXT ARGUMENT...
measure() {
    command time -q -f "$1: %e s (%U user, %S system), %M KB" pilotguard "${@:3}" >"$folder/output"
    grep -qF "$2" "$folder/output"
}

write_journal 200
du -h "$folder/journal.jsonl" | sed 's/\s.*/ of journal/'
measure "report, 200 sources" "1000000 decisions" report
measure "why" "Started" why 499999
write_journal 500000
measure "report, 500,000 sources" "1000000 decisions" report
