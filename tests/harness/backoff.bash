# SPDX-License-Identifier: GPL-2.0-or-later
# Making a source fail, and seeing what back-off does about it.

# The seconds by which a job was put off, to the nearest ten: Slurm stamps it a little later.
delay_of() {
    local submitted eligible
    submitted=$(SLURM_TIME_FORMAT=%s job_field "$1" SubmitTime)
    eligible=$(SLURM_TIME_FORMAT=%s job_field "$1" EligibleTime)
    # The queue worker ends its own hold within a moment.
    [[ $(job_comment "$1") != *"avoid-hold=$eligible"* ]] || eligible=$submitted
    echo $(((eligible - submitted + 5) / 10 * 10))
}

# Skips the wait, which is how these tests let time pass.
let_go() {
    job_has_ended "$1" || scontrol update "JobId=$1" StartTime=now || true
    wait_until job_has_ended "$1"
}

# fail_pilots COUNT SBATCH_ARGUMENT...
fail_pilots() {
    local n
    for ((n = 0; n < $1; n++)); do
        job_is "$(run_job "${@:2}" --wrap true)" FAILED
    done
}

# source_is PROFILE CAPTURES CONDITION: a condition on what `pilotguard backoff` has of it.
source_is() {
    pilotguard backoff --json |
        jq -e "first(.sources[] | select(.profile == \"$1\" and .captures == \"$2\")) // null | $3"
}
