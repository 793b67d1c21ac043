#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Core-hours in `report` and `discover`, beside sacct on a real slurmdbd. The tests build on each
# other: real jobs first, whose rows are then made long and old.

load ../harness/bats
load ../harness/accounting
load ../harness/queue
load ../harness/screens

setup_file() {
    need_root
    need_tool mariadbd slurmdbd socat
    cluster_create 0
    cluster_add_node c1 1 Gres=gpu:2
    printf 'Name=gpu File=%s\n' /dev/null /dev/zero >"$CLUSTER/etc/gres.conf"
    accounting_on
    slurm_conf GresTypes=gpu AccountingStorageTRES=gres/gpu JobAcctGatherType=jobacct_gather/linux \
        PreemptType=preempt/partition_prio PreemptMode=REQUEUE \
        "PartitionName=main Nodes=ALL Default=YES PriorityTier=9" "PartitionName=spare Nodes=ALL"
    guard_on
    guard_conf <<END
Profile=gateway Preset=gateway Bind=$WORK/{site} BackoffAfter=100 AvoidNodes=0
Profile=watched MatchName=watched Mode=observe
END
    mkdir "$WORK"/{A,B}
    munge_start
    accounting_start
    cluster_start
}

PILOT="pilot-dynamic-slurm"

sql() {
    mariadb --no-defaults --skip-ssl -N -S "$CLUSTER/database/socket" slurm_acct_db -e "$1"
}

on_controller() {
    "$@"
}

# A host with no profile and no journal. GATHER is the JobAcctGatherType that it reads.
on_login_node() {
    install -d -m 755 "$CLUSTER/login"
    sed "s|gather/linux|gather/${GATHER-linux}|" "$SLURM_CONF" >"$CLUSTER/login/slurm.conf"
    echo "DataDir=$CLUSTER/login/none" >"$CLUSTER/login/pilotguard.conf"
    SLURM_CONF=$CLUSTER/login/slurm.conf "$@"
}

# seconds FILTER: of the JSON on standard input, with all hours as seconds.
seconds() {
    jq -c "walk(if type == \"object\" and has(\"held\") then map_values(. * 3600 | round) else . end) | $1"
}

# by_sacct PATTERN [OPTION...]: the core-seconds of the runs whose "STATE|NAME" matches.
by_sacct() {
    sacct -nPXDa -S now-100days -E now -o CPUTimeRAW,State,JobName "${@:2}" |
        awk -F '|' -v pattern="$1" '$2 "|" $3 ~ pattern { sum += $1 } END { print sum + 0 }'
}

ends_accounted_are() {
    assert_equal "$(sacct -nPXD -u "$JOB_USER" -S now-1hour -o End,AllocTRES | grep -c '^[0-9].*cpu')" "$1"
}

id_of() {
    sacct -nPXa -S now-100days --name "$PILOT-$1" -o JobIDRaw
}

has_run_for_2s() {
    job_is "$1" RUNNING && [[ $(job_field "$1" RunTime) > 00:00:01 ]]
}

@test "a preemption ends a pilot for good, as sbatch, why and check said; an ordinary job returns" {
    run -0 --separate-stderr submit -J "$PILOT-A-preempted" -p spare -c 7 --requeue --wrap 'sleep 600'
    pilot=$output
    assert_matches "$pilot" '^[0-9]+$'
    # shellcheck disable=SC2154 # run sets it
    assert_contains "$stderr" "--requeue is overridden"
    assert_matches "$stderr" '^[a-z: -]+$'
    assert_lacks "$stderr" error
    watched=$(submit -J watched -p spare -c 5 --requeue --wrap 'sleep 600' 2>&1)
    ordinary=$(submit -J ordinary -p spare -c 3 --requeue --wrap 'sleep 600' 2>&1)
    for job in "$pilot" "$watched" "$ordinary"; do
        wait_until has_run_for_2s "$job"
    done
    assert_equal "$(pilotguard report --json | jq -c '[.cost.runs, .cost.core_hours.held > 0]')" '[2,true]'

    run_job -J urgent -c 64 --wrap true
    job_is "$pilot" PREEMPTED
    assert_equal "$(job_field "$ordinary" Restarts)" 1
    scancel "$watched" "$ordinary"
    assert_contains "$(pilotguard why "$pilot")" "pilotguard overrode its --requeue"
    assert_contains "$(on_login_node as_user pilotguard why "$pilot")" "pilotguard overrode its --requeue"
    assert_contains "$(pilotguard why "$watched")" "would have overridden its --requeue"
    run pilotguard check
    assert_contains "$output" "partition spare preempts by requeue"
}

@test "the totals are sacct's, with the jobs in the queue and after they have left it" {
    submit -J "$PILOT-A-quick" -c 2 --gpus 2 --wrap 'sleep 2'
    submit -J "$PILOT-B-broken" -c 3 --wrap 'sleep 2; exit 255'
    submit -J "$PILOT-C-refused" --wrap true
    submit -J "$PILOT-A-sleeper" -c 4 --wrap 'sleep 1'
    submit -J "$PILOT-B-worker" -c 6 --wrap 'srun true; sleep 1'
    wait_until queue_is_empty
    pilotguard pause gateway --capture site=D
    scancel "$(submit -J "$PILOT-D-waiter" --wrap true)"
    wait_until ends_accounted_are 9
    assert_equal "$(pilotguard report --json | jq -c .spared)" '{"refused":1,"rejected":0,"waited":1}'

    for _ in listed forgotten; do
        expected="[$(by_sacct 'pilot-|watched'),$(by_sacct FAILED),$(by_sacct 'COMPLETED.pilot'),$(by_sacct 'PREEMPTED.(pilot|watched)')]"
        for host in on_controller on_login_node; do
            assert_equal "$("$host" pilotguard report --json --since 1h |
                seconds '.cost.core_hours | [.held, .failed, .short, .preempted]')" "$expected"
        done
        assert_equal "$(pilotguard discover --json | seconds '.profiles[0] | .core_hours, .gpu_hours')" \
            "$(pilotguard report --json --since 1h --profile gateway | seconds '.cost | .core_hours, .gpu_hours')"
        daemon_stop slurmctld
        controller_start -c
    done
    assert_equal "$(pilotguard report --json | seconds .cost.gpu_hours.held)" "$(by_sacct quick)"
    (($(by_sacct quick) && $(by_sacct PREEMPTED.watched)))
}

@test "on a login node the counts come from the tags, for root and for a user" {
    counts='[.totals | .started, .refused, .failed]'
    assert_equal "$(pilotguard report --json | jq -c "$counts")" '[6,1,1]'
    assert_equal "$(on_login_node pilotguard report --json | jq -c "$counts")" '[6,1,1]'
    assert_equal "$(as_user pilotguard report --json | jq -c "$counts")" '[6,1,1]'
    assert_equal "$(as_user pilotguard report --json --user "$OTHER_USER" | jq .cost.runs)" 0
    assert_equal "$(as_user pilotguard report --json --reason bind-missing | jq .cost.runs)" 1
}

@test "from accounting, exit code 255 is told as that, or as one of two" {
    job=$(id_of B-broken)
    assert_contains "$(pilotguard why "$job")" "FAILED, with exit code 255."
    code="127 or 255"
    ! slurm_at_least 25.11 || code=255
    assert_matches "$(on_login_node pilotguard why "$job")" "with exit code $code.*FAILED, with exit code $code\."
    assert_equal "$(on_login_node pilotguard why "$job" --json | jq '.events[-1] | .or_exit_code // .exit_code')" 255
    assert_matches "$(on_login_node pilotguard report)" "gateway +$code +1 "
    assert_contains "$(on_login_node pilotguard why "$(id_of C-refused)")" "with exit code 78."
}

@test "a pilot whose tag was overwritten keeps its hours, through the journal" {
    before=$(pilotguard report --json --since 1h | jq -c .costs)
    sql "update private_job_table set admin_comment = replace(admin_comment, 'pilotguard', 'lost') where job_name like '%broken'"
    assert_equal "$(pilotguard report --json --since 1h | jq -c .costs)" "$before"
    sql "update private_job_table set admin_comment = replace(admin_comment, 'lost', 'pilotguard')"
}

# The worker does all its work in a step of its first hours.
@test "pilots of two days, older than the journal, are cut to the period as sacct cuts them" {
    start=$(date -d '20 days ago 06:00' +%s)
    sql "update private_job_table set time_submit = $start, time_eligible = $start,
            time_start = $start + 100, time_end = $start + 172900 where tres_alloc != '';
        update private_step_table set time_start = $start + 100, time_end = $start + 172900;
        update private_step_table set time_end = $start + 9000, user_sec = 40000 where id_step = 0"
    for days in '30 0' '19 0' '30 19' '19 18' '17 0'; do
        read -r since until <<<"$days"
        period=("$(date -d "$since days ago" +%F)" "$(date -d "$until days ago" +%F)")
        assert_equal "$(pilotguard report --json --since "${period[0]}" --until "${period[1]}" | seconds .cost.core_hours.held)" \
            "$(by_sacct 'pilot-|watched' -T -S "${period[0]}" -E "${period[1]}")"
    done
    jq -c 'select(.job_id | not)' "$CLUSTER/data/journal.jsonl" | put_file "$CLUSTER/data/journal.jsonl"
    assert_equal "$(pilotguard report --json --since 30d --until 1d | jq -c '[.totals | .started, .refused]')" '[6,1]'
    assert_contains "$(pilotguard report --since 30d)" "Older counts are from the jobs' tags."
}

@test "a pilot is idle only where Slurm counts every process, or where MaxIdle ended it" {
    idle='[.costs[] | select(.core_hours.idle > 0) | [.captures, .core_hours.idle]]'
    assert_equal "$(on_login_node pilotguard report --json --since 30d | jq -c "$idle")" '[]'
    assert_contains "$(on_login_node pilotguard report --since 30d)" "only with JobAcctGatherType="

    # The quick pilot and the sleeper, with six cores between them; not the worker, in any period.
    GATHER=cgroup
    assert_equal "$(on_login_node pilotguard report --json --since 30d --profile gateway | jq -c "$idle | map(.[1] |= round)")" '[["site=A",288]]'
    assert_equal "$(on_login_node pilotguard report --json --since "$(date -d '19 days ago' +%F)" --profile gateway |
        jq -c "$idle | map(.[0])")" '["site=A"]'
    assert_contains "$(on_login_node pilotguard discover --since 30d)" "288.0 idle"

    GATHER=linux
    sql "update private_job_table set admin_comment = replace(admin_comment, ',node=', ',reason=idle,node='),
        state = 4 where job_name like '%sleeper'"
    assert_equal "$(on_login_node pilotguard report --json --since 30d | jq -c "$idle | map(.[1] |= round)")" '[["site=A",192]]'
    assert_equal "$(on_login_node pilotguard report --json --since 30d | jq .totals.would_refuse)" 0
}

@test "the screens fit 80 columns" {
    for command in "report --since 30d" "discover --since 30d"; do
        for host in on_controller on_login_node; do
            screen=$("$host" in_terminal "pilotguard $command")
            assert_matches "$screen" "[Cc]ore-hours.*GPU-hours"
            assert_fits_80_columns "$screen"
        done
    done
}

# ROWS is for trying it at scale.
@test "of many pilots, one of which ends in each second, none is lost or counted twice" {
    rows=${ROWS-12000}
    sql "create temporary table many as select job.*, seq from private_job_table job, seq_1_to_$rows
            where job_name like '%quick';
        update many set job_db_inx = 1000 + seq, id_job = 1000 + seq, time_end = $EPOCHSECONDS - seq,
            time_start = time_end - seq % 5000, time_submit = time_start, time_eligible = time_start,
            admin_comment = 'pilotguard:profile=many,launch=started';
        alter table many drop seq;
        insert into private_job_table select * from many"
    held=$(sql "select 2 * sum(time_end - time_start) from private_job_table where id_job > 1000")
    for GATHER in linux cgroup; do
        assert_equal "$(on_login_node pilotguard report --json --since 30d --profile many |
            seconds '[.cost.runs, .totals.started, .cost.core_hours.held, .cost.core_hours.idle]')" "[$rows,$rows,$held,0]"
    done
}

@test "with slurmdbd down the controller still reports, and a login node fails" {
    daemon_stop slurmdbd
    run -0 pilotguard report --json
    assert_equal "$(jq -c '[.read.accounting, .findings[0].reason, .totals.submitted]' <<<"$output")" \
        '[false,"accounting-unread",8]'
    run -2 on_login_node pilotguard report
    assert_contains "$output" "sacct failed: "
}
