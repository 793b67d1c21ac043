# SPDX-License-Identifier: GPL-2.0-or-later
# Waiting on a condition.

# wait_until [-t SECONDS] COMMAND...: tries until it succeeds, by default for a minute.
wait_until() {
    local limit=60 pause=0.02 said
    if [[ $1 == -t ]]; then
        limit=$2
        shift 2
    fi
    local started=$SECONDS
    until said=$("$@" 2>&1); do
        if ((SECONDS - started > limit)); then
            echo "still not true after $limit s: $*${said:+$'\n'$said}" >&2
            return 1
        fi
        sleep "$pause"
        pause=0.1
        ((SECONDS - started < 3)) || pause=0.3
    done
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
