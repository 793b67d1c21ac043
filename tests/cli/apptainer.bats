#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The scan and the image check, held against real Apptainer.

load ../harness/bats
load ../harness/apptainer

setup_file() {
    export WORK=$BATS_FILE_TMPDIR IMAGE=$BATS_FILE_TMPDIR/image
    chmod a+x "$WORK" "${WORK%/*}"
    mkdir -m 755 "$WORK"/{a,b,'s p','c,d','c:d','c^d','e=f'}
    mkdir -m 700 "$WORK/closed"
    ln -s a "$WORK/link"
    ln -s gone "$WORK/dangling"
    ! command -v busybox >/dev/null || make_image "$IMAGE"
}

setup() {
    need_apptainer
}

teardown_file() {
    :
}

teardown() {
    :
}

# explain SETTINGS: prints the JSON for pilot.sh under a profile with these settings.
explain() {
    echo "Profile=p MatchName=pilot.sh $1" | put_file "$WORK/guard.conf"
    as_user pilotguard explain --json --config "$WORK/guard.conf" "$WORK/pilot.sh"
}

write_script() {
    printf '#!/bin/bash\n%s\n' "$1" | put_file "$WORK/pilot.sh"
}

# agree VARIABLES OPTIONS, both as shell text. If Apptainer starts, nothing was refused and every
# bind is where the scan says. If it does not, the scan has found something.
agree() {
    local explained mounts destination
    write_script "$1 apptainer -s exec $2 $IMAGE cat /proc/self/mountinfo"
    explained=$(explain ScanBinds=enforce) || :
    if ! mounts=$(as_user bash pilot.sh 2>&1); then
        jq -e '.findings != []' <<<"$explained" >/dev/null || fail "unforeseen: $1 $2" "$mounts" "$explained"
        return
    fi
    jq -e '.ok' <<<"$explained" >/dev/null || fail "refused, but works: $1 $2" "$explained" || return
    jq -e '.findings == []' <<<"$explained" >/dev/null || return 0
    for destination in $(jq -r '.binds[].destination | gsub(" "; "\\040")' <<<"$explained"); do
        [[ $mounts == *" $destination "* ]] || fail "not mounted: $1 $2" "$explained" || return
    done
}

# Adds one of its arguments to $text.
add_one_of() {
    shift $((RANDOM % $#))
    text+=$1
}

random_bind_list() {
    local items=$((1 + RANDOM % 3))
    text=
    while ((items--)); do
        add_one_of "$WORK/a" "$WORK/b" "$WORK/a" a link 'gone/../b/' 's p' 'c\,d' 'c\:d' e=f " a" \
            gone dangling
        add_one_of :/m :/n :/o/ :/p/../m :/m:ro :/n:ro,rw :/o:rw :/p,ro ::/q '' :/m:z
        add_one_of , , , , ,, ^ ', '
    done
}

@test "seeded lists of binds end as they do in Apptainer" {
    RANDOM=${SEED-1}
    for ((round = 0; round < ${ROUNDS-25}; round++)); do
        random_bind_list
        agree "" "-B '$text'"
    done
}

@test "options and variables combine as they do in Apptainer" {
    agree "" "-eB=a:/m --bind=b:/n -Bgone:/m/"
    agree "" "--mount 'type=bind,\"src=c,d\",dst=/m,ro' --mount src=c^d,target=/n"
    agree "" "--mount src=gone,dst=/m -B a:/m"
    agree "" "--mount src=a,dst=/m,rw"
    agree "" "--no-mount /m -B gone:/m"
    agree "" "--contain -B /dev/gone"
    agree "" "-B /dev/gone"
    agree "" "-B closed/file:/m"
    agree "APPTAINER_BIND=gone:/m" "-B a:/m"
    agree "APPTAINER_BIND=a:/m SINGULARITY_BINDPATH=gone:/m" ""
    agree "APPTAINER_BIND= SINGULARITY_BIND=gone:/m" ""
    agree "SINGULARITY_MOUNT=src=gone,dst=/m" "--cleanenv"
}

@test "a required command is looked for in the image, not on the node" {
    write_script true
    run -0 explain "Image=$IMAGE RequireCommand=cat,/bin/busybox"
    run -1 explain "Image=$IMAGE RequireCommand=cat,jq"
    assert_equal "$(jq -r '.findings[].reason' <<<"$output")" command-missing
    assert_contains "$output" "jq is not in the image $IMAGE"
    run -0 explain RequireCommand=jq
}

@test "a command's name stays text" {
    write_script true
    run -1 explain "Image=$IMAGE RequireCommand=\"x; echo >/tmp/$$\""
    assert_equal "$(jq -r '.findings[].reason' <<<"$output")" command-missing
    [[ ! -e /tmp/$$ ]]
}

@test "the job's own broken bind is not blamed on the image" {
    write_script true
    APPTAINER_BIND=/gone run -0 explain "Image=$IMAGE RequireCommand=cat"
}

@test "a file that is no image is image-missing" {
    write_script true
    run -1 explain "Image=$WORK/pilot.sh RequireCommand=cat"
    assert_equal "$(jq -r '.findings[].reason' <<<"$output")" image-missing
}
