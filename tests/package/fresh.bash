# SPDX-License-Identifier: GPL-2.0-or-later
# A fresh Debian system of this machine's release, which cannot see the checkout.

load ../harness/bats

# tools FUNCTION ARGUMENT...: those of ./run, in a shell of their own.
tools() {
    # shellcheck disable=SC2016
    bash -c 'source "$TOP/tools/common.bash"; source "$TOP/tools/roots.bash"; "$@"' - "$@"
}

fresh_create() {
    ((UID == 0)) || lacking root
    FRESH=$(mktemp -d "$(tools cache_folder)/fresh.XXXXXX")/root
    export FRESH
    tools copy_root "$(tools debian_release)" "$FRESH"
    cp "$TOP"/{tools/apt-install.sh,tests/{package/guard-a-pilot.sh,harness/token.bash}} "$FRESH/root"
}

teardown_file() {
    [[ -z ${FRESH-} ]] || rm -rf --one-file-system "${FRESH%/root}"
}

in_fresh() {
    tools in_root "$FRESH" "$@"
}

fresh_install() {
    in_fresh bash /root/apt-install.sh "$@"
}

# guard_a_pilot PREFIX [SLURM_CONF_LINE]
guard_a_pilot() {
    local output
    export -f tools
    output=$("$SANDBOX" bash -c 'tools "$@"' - in_root "$FRESH" bash /root/guard-a-pilot.sh "$@") ||
        fail "$output"
    assert_matches "$output" 'observed: COMPLETED 0:0 pilotguard:\S*reason=token-missing'
    assert_matches "$output" 'bad: FAILED 78:0 pilotguard:\S*launch=refused,reason=token-missing'
    assert_matches "$output" 'good: COMPLETED 0:0 pilotguard:\S*launch=started\S* Requeue=0'
    assert_contains "$output" "node: idle"
}
