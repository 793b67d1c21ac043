# SPDX-License-Identifier: GPL-2.0-or-later
# Waiting on a condition.

# wait_until [-t SECONDS] COMMAND...: tries until it succeeds, by default for a minute. The last try
# begins after that time, so that one that hangs does not use it all.
wait_until() {
    local limit=60 said
    if [[ $1 == -t ]]; then
        limit=$2
        shift 2
    fi
    local started=$SECONDS waited=0 tried_at=${EPOCHREALTIME/[.,]/}
    until said=$("$@" 2>&1); do
        if ((waited > limit)); then
            echo "still not true after $limit s: $*${said:+$'\n'$said}" >&2
            return 1
        fi
        pause_after $((${EPOCHREALTIME/[.,]/} - tried_at)) $((SECONDS - started))
        waited=$((SECONDS - started)) tried_at=${EPOCHREALTIME/[.,]/}
    done
}

# pause_after MICROSECONDS_TAKEN SECONDS_WAITED: up to a second, and longer for a slow try or a long
# wait, so that a busy machine is not kept busy by those who wait for it.
pause_after() {
    local millis=$((20 + $1 / 250 + $2 * 50))
    sleep "$((millis < 1000 ? millis : 1000))e-3"
}

# holds_for SECONDS COMMAND...: fails as soon as the command does.
holds_for() {
    local end=$((SECONDS + $1))
    while "${@:2}"; do
        ((SECONDS <= end)) || return 0
        sleep 0.3
    done
    echo "no longer true: ${*:2}" >&2
    return 1
}
