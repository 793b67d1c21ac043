# SPDX-License-Identifier: GPL-2.0-or-later
# Submitting jobs as an ordinary user, and seeing what became of them.

if [[ ${SANDBOX_IS_PRIVATE-} ]]; then
    JOB_USER=alice OTHER_USER=bob
elif ((UID == 0)); then
    JOB_USER=daemon OTHER_USER=bin
else
    JOB_USER=$(id -un) OTHER_USER=$JOB_USER
fi
export JOB_USER OTHER_USER

# as ACCOUNT COMMAND...: runs a program in WORK.
as() {
    local home become=()
    home=$(getent passwd "$1" | cut -d: -f6)
    ((UID)) || become=(setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups)
    "${become[@]}" env -C "${WORK:-/}" -u TMPDIR HOME="$home" USER="$1" LOGNAME="$1" "${@:2}"
}

as_user() {
    as "$JOB_USER" "$@"
}

# submit SBATCH_ARGUMENT...: prints the job's id.
submit() {
    as_user sbatch --parsable "$@"
}

# first_field NAME: prints the value of the first word NAME=VALUE on standard input.
first_field() {
    local text
    read -r -d '' text || :
    [[ ! " $text" =~ [[:space:]]"$1"=([^[:space:]]*) ]] || echo "${BASH_REMATCH[1]}"
}

# job_field JOB FIELD: as "scontrol show job" has it, up to the first space.
job_field() {
    scontrol -o show job "$1" | first_field "$2"
}

whole_comment() {
    scontrol show job "$1" | sed -n 's/^ *AdminComment=\(.*[^ ]\) *$/\1/p'
}

without_submit_id() {
    sed -E 's/,credential-until=[0-9]+|,submit-id=[0-9a-f]{16}//g'
}

# AdminComment, without the fields of the tag that no test can foresee.
job_comment() {
    whole_comment "$1" | without_submit_id
}

# job_is JOB STATE
job_is() {
    [[ $(job_field "$1" JobState) == "$2" ]]
}

job_has_ended() {
    [[ $(job_field "$1" JobState) =~ ^(COMPLETED|FAILED|CANCELLED|TIMEOUT|NODE_FAIL|PREEMPTED)$ ]]
}

# run_job SBATCH_ARGUMENT...: prints the job's id once it has ended, well or badly.
run_job() {
    local job
    job=$(submit "$@") && wait_until job_has_ended "$job" && echo "$job"
}

# Its stdout and stderr, if they went to the usual place.
job_output() {
    cat "$WORK/slurm-$1.out"
}

queue_is_empty() {
    local jobs
    jobs=$(squeue -h) && [[ -z $jobs ]]
}

cancel_all_jobs() {
    squeue -h -o %A | xargs -r scancel
    wait_until queue_is_empty
}
