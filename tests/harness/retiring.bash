# SPDX-License-Identifier: GPL-2.0-or-later
# Pilots that exit when they are told to, and what is then held against them.

# retiring CODE: an idle script that says "retiring" on SIGTERM, and exits with that code. Slurm
# signals its child first, so it must outlast "wait".
retiring() {
    echo "trap 'echo retiring; exit $1' TERM; touch ready.\$SLURM_JOB_ID; sleep 600 & wait;" \
        "while :; do sleep 0.1; done"
}

# start_retiring CODE SBATCH_ARGUMENT...: prints its id, once it is ready for the signal.
start_retiring() {
    local job
    job=$(submit "${@:2}" --wrap "$(retiring "$1")") &&
        wait_until test -e "$WORK/ready.$job" && echo "$job"
}

# await_departures COUNT FILTER: the journal is in order, so it then has their nodes' reports too. On
# a busy machine the queue worker looks seldom.
await_departures() {
    wait_until -t 240 journal_has "$1" ".event == \"left\" and $2"
}

# await_ends COUNT STATE FILTER: the same, for departures in that state.
await_ends() {
    await_departures "$1" "$3"
    assert_equal "$(journalled ".state == \"$2\" and $3")" "$1"
}

# assert_blameless FILTER: no such record of the journal is a bad end, a refusal or counted.
assert_blameless() {
    assert_equal "$(journalled "$1 and (.event == \"end\" or .outcome == \"refused\" or .failures)")" 0
}
