#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The metrics of each source, and the dashboard's queries in a Prometheus that scrapes the cluster.

load ../harness/bats
load ../harness/backoff

setup_file() {
    need_tool prometheus promtool curl socat
    cluster_create 1
    slurm_conf 'PartitionName=main Nodes=ALL Default=YES MaxTime=60'
    guard_on
    guard_conf <<END
Profile=plain MatchName=plain-{site}
Profile=watched MatchName=watched IdleAfter=3s
Profile=dead MatchName=dead Token=$WORK/idtoken BackoffAfter=1
END
    mint_token "$WORK/idtoken" pool.example.org -60
    cluster_start
    wait_until sh -c 'pilotguard metrics | grep -qx "pilotguard_queue_readable 1"'
    export DASHBOARD=$PREFIX/share/pilotguard/pilotguard.dashboard.json
}

teardown() {
    report_on_failure
    daemon_crash prometheus
    daemon_crash exporter
    cancel_all_jobs
}

prometheus_start() {
    install /dev/stdin "$CLUSTER/etc/exporter" <<'END'
#!/bin/bash
while read -r line && [[ $line != $'\r' ]]; do :; done
printf 'HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n'
exec pilotguard metrics
END
    daemon_start exporter socat "TCP-LISTEN:$(cluster_port 22),bind=127.0.0.1,fork,reuseaddr" "EXEC:$CLUSTER/etc/exporter"
    cat >"$CLUSTER/etc/prometheus.yml" <<END
global: {scrape_interval: 3s}
rule_files: [$PREFIX/share/pilotguard/pilotguard.rules.yml]
scrape_configs: [{job_name: slurm, static_configs: [{targets: ["127.0.0.1:$(cluster_port 22)"]}]}]
END
    daemon_start prometheus prometheus --config.file="$CLUSTER/etc/prometheus.yml" \
        --storage.tsdb.path="$CLUSTER/tsdb" --web.listen-address="127.0.0.1:$(cluster_port 23)"
    wait_until -t 120 answers pilotguard_queue_readable
}

api() {
    curl -sSfG --noproxy '*' "http://127.0.0.1:$(cluster_port 23)/api/v1/$1" --data-urlencode "$2"
}

# answers QUERY [CONDITION]: some series has a number, for which that holds. Variables are as for "All".
answers() {
    local query=${1//\$profile/.*} answer
    answer=$(api query "query=${query//\$__range/1h}") &&
        jq -e <<<"$answer" "any(.data.result[]; .value[1] != \"NaN\" and (.n = (.value[1] | tonumber) | ${2-true}))"
}

# panel_shows TITLE CONDITION
panel_shows() {
    wait_until -t 120 answers "$(jq -r --arg title "$1" '.panels[] | select(.title == $title) | .targets[0].expr' "$DASHBOARD")" "$2"
}

@test "each query of the dashboard answers, and tells what happens in the cluster" {
    pilotguard doctor
    prometheus_start
    submit -J watched -c 4 --wrap 'sleep 600'
    submit -J plain-a --wrap 'sleep 600'
    submit -J plain-a -t 120 --wrap true
    submit -J plain-a --begin now+1hour --wrap true
    fail_pilots 1 -J dead

    panel_shows Running '.n == 2'
    panel_shows Waiting '.n == 1'
    panel_shows Idle '.n == 1'
    panel_shows Blocked '.n == 1'
    panel_shows "Broken files" '.n == 0'
    panel_shows "Sources that are not flowing" ".metric == {source: \"dead $JOB_USER\", state: \"probing\"}"
    panel_shows "Cores held" ".metric.source == \"plain $JOB_USER site=a\""
    panel_shows "Cores held by idle pilots" ".metric.source == \"watched $JOB_USER\""
    panel_shows "Trouble an hour" '.metric.reason == "token-expired"'
    panel_shows "Ends an hour" '.metric.state == "FAILED"'
    mapfile -t queries < <(jq -r '.panels[].targets[].expr' "$DASHBOARD")
    ((${#queries[@]} > 10))
    for query in "${queries[@]}"; do
        wait_until answers "$query"
    done
    [[ $(jq -r '.templating.list[1].query' "$DASHBOARD") =~ ^label_values\((.*),\ (.*)\)$ ]]
    assert_contains "$(api "label/${BASH_REMATCH[2]}/values" "match[]=${BASH_REMATCH[1]}")" '"dead","plain","watched"'
}

# total_of FAMILY LABELS [OPTION...]: of the samples whose labels have these.
total_of() {
    pilotguard metrics --json "${@:3}" |
        jq "[.metrics[] | select(.name == \"pilotguard_$1\" and (.labels | contains({$2}))).value] | add | floor"
}

@test "core-seconds are those that Slurm gave, however the runs of metrics fall" {
    pilotguard metrics >/dev/null
    job=$(submit -J plain-timed -c 3 --wrap 'sleep 4')
    wait_until sh -c "scontrol show job $job | grep -q launch=started"
    pilotguard metrics >/dev/null
    wait_until job_has_ended "$job"
    seconds=$(($(SLURM_TIME_FORMAT=%s job_field "$job" EndTime) - $(SLURM_TIME_FORMAT=%s job_field "$job" StartTime)))
    for _ in 1 2; do
        assert_equal "$(total_of source_core_seconds_total 'source: "site=timed"')" $((3 * seconds))
    done
}

@test "only so many sources are named, and the rest are added up" {
    for site in 'a"b\c' $'d\te' f g h; do
        submit -J "plain-$site" --begin now+1hour --wrap true
    done
    pilotguard metrics | promtool check metrics
    assert_equal "$(pilotguard metrics --sources 2 | grep -c '^pilotguard_source_core_seconds_total')" 3
    assert_equal "$(total_of source_pilots 'health: "waiting"' --sources 2)" 5
    assert_lacks "$(pilotguard metrics --sources 0)" pilotguard_source_
    run -2 pilotguard metrics --sources all
}
