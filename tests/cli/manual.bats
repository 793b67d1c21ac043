# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016 # the backticks are Markdown's
# The manual against the code: its reference is whole, its links lead somewhere, and a test runs each
# of its examples. Those that need a cluster are in tests/cluster/manual_*.bats.

load ../harness/bats
load ../harness/manual

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mapfile -t pages < <(manual_pages)
}

keys() {
    grep -oP '\{(GLOBAL|PROFILE)\("\K\w+' "$TOP/plugins/core/config_keys.c" | sort
}

@test "the reference has a row for every key, and for no other" {
    assert_equal "$(grep -oP '^\| `\K[A-Z]\w+' "$TOP/docs/reference/configuration.md" | sort)" "$(keys)"
}

@test "it has each reason's exit code, meaning and remedy" {
    assert_equal "$(section reference/reasons.md "Of a pilot" | grep '^| `')" "$(reason-rows)"
}

@test "it has a section for every command, and for no other" {
    assert_equal "$(sed -n 's/^## //p' "$TOP/docs/reference/commands.md")" \
        "$(pilotguard --help | sed -En 's/^  ([a-z]+( [a-z]+)?)  .*/\1/p')"
}

@test "it has each preset's settings" {
    assert_equal "$(section reference/configuration.md Presets | grep '^| `' | tr -d '`|' | tr -s ' ')" \
        "$(sed -n 's/^PRESET("\([^"]*\)".*/ \1/p; s/^ *"\(.*\)")$/\1 /p' "$TOP/plugins/core/presets.def" |
            tr -d '\134' | paste -d ' ' - -)"
}

@test "the README names every page, and only pages that exist" {
    assert_equal "$(grep -oP 'docs/[a-z/-]+\.md' "$TOP/README" | sort -u)" "$(manual_pages | sed "s|^$TOP/||")"
}

anchors_of() {
    sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-'
}

@test "every link leads to a page, and to a heading of it" {
    while IFS=: read -r page link; do
        target=${page%/*}/${link%#*}
        [[ $link != \#* ]] || target=$page
        [[ -f $target ]] || fail "$page: there is no $link"
        [[ $link != *#* ]] || anchors_of "$target" | grep -qx -- "${link#*#}" || fail "$page: there is no $link"
    done < <(grep -oP '\]\(\K[^)]+' "${pages[@]}")
}

@test "every block but plain output has a name of its own, by which a test runs it" {
    while read -r page kind name; do
        [[ $kind != text ]] || continue
        [[ $name ]] || fail "$page has a block with no name"
        example "$name" >/dev/null
        grep -rqE "example $name([^a-z-]|$)" "$TOP/tests" || fail "no test runs $name"
    done < <(awk '/^```/ && (inside = !inside) { print FILENAME, substr($0, 4) }' "${pages[@]}")
}

@test "every setting that a sentence quotes is valid" {
    mapfile -t settings < <(inline_code | grep -E "^($(keys | paste -sd '|'))=[^ ]+$" | grep -v '^State=')
    ((${#settings[@]} > 5))
    for setting in "${settings[@]}"; do
        grep -qF "GLOBAL(\"${setting%%=*}\"" "$TOP/plugins/core/config_keys.c" || setting="Profile=p $setting"
        echo "$setting" >pilotguard.conf
        run -0 pilotguard explain --config pilotguard.conf -J ordinary --wrap true
    done
}

@test "every command of ./run that the manual names exists, and so does each benchmark" {
    while read -ra words; do
        assert_contains "$("$TOP/run" help)" $'\n'"  ${words[1]} "
        [[ ${words[1]} != bench || ${words[2]} == \[* || -e $TOP/tests/bench/${words[2]}.sh ]]
    done < <(inline_code | grep '^\./run ')
}

@test "the first policy lints clean, and passes its cases" {
    example policy-first >pilotguard.lua
    example policy-cases >pilotguard_test.lua
    example policy-profile | sed "s|/etc/slurm|$PWD|; 1i PolicyTimeout=10s" >pilotguard.conf
    : >slurm.conf
    SLURM_CONF=$PWD/slurm.conf run -0 run_example policy-test
    assert_lacks "$output" warning
    assert_matches "$output" $'1..2\nok 1 .*\nok 2 '
}

@test "the case for a job_submit.lua passes with the installed example" {
    cp "$PREFIX/share/pilotguard/examples/job_submit.lua" .
    example script-cases >job_submit_test.lua
    : >slurm.conf
    SLURM_CONF=$PWD/slurm.conf run -0 run_example script-test
    assert_matches "$output" $'1..1\nok 1 '
}

@test "the security page's lines of code are right to a tenth, and its fuzzers exist" {
    cd "$BUILD"
    rows=0
    while IFS='|' read -r _ name _ stated _; do
        file=$(find job_submit spank lua -type f -name "${name//[\` ]/}")
        # A build may lack libcurl or OpenSSL.
        [[ $file ]] || continue
        counted=$(run_example security-lines "s|spank/spank_pilotguard.so|$file|")
        ((10 * (counted - ${stated//,/}) / counted == 0)) || fail "$file has $counted lines"
        ((++rows))
    done < <(section security.md "What runs" | grep '^| `')
    ((rows >= 7))
    for name in $(section security.md "What reads" | cut -s -d '|' -f 4 | grep -oP '`\K\w+(?=`)'); do
        [[ -e $TOP/tests/fuzz/$name.c ]] || fail "there is no fuzzer $name"
    done
}

@test "the README adds a token to the line that discover wrote, where the guest's tests find it" {
    load ../machine/readme
    SLURM_ETC=$BATS_TEST_TMPDIR readme_add_lines
    edited=$(sed 's/ Token=.*//; s/{site}/*/' "$BATS_TEST_TMPDIR/pilotguard.conf")
    assert_contains "$(readme_steps)" "\`$edited\`"
}
