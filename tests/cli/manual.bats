# SPDX-License-Identifier: GPL-2.0-or-later
# The manual against the code: its tables are whole, and its examples work.

load ../harness/bats

@test "the configuration's page has a row for every key, and for no other" {
    keys=$(grep -oP '\{(GLOBAL|PROFILE)\("\K\w+' "$TOP/plugins/core/config_keys.c" | sort)
    assert_equal "$(grep -oP '^\| `\K[A-Z]\w+' "$TOP/docs/configuration.md" | sort)" "$keys"
}

@test "the page of reasons has each one's exit code, meaning and remedy" {
    assert_equal "$(grep '^| `' "$TOP/docs/reasons.md")" "$(reason-rows)"
}

@test "the README's table names every page" {
    for page in "$TOP"/docs/*.md; do
        assert_contains "$(<"$TOP/README")" "${page##*/}"
    done
    grep -oP 'docs/[a-z-]+\.md' "$TOP/README" | (cd "$TOP" && xargs ls)
}

# Each fenced block that starts a profile, less the lines that are shown for Slurm's own files.
@test "every example configuration in the manual is valid" {
    cd "$BATS_TEST_TMPDIR"
    awk '/^```/ { fenced = !fenced; n++; next }
        fenced && !/^(JobSubmitPlugins|required|Policy=)/ { print > ("example-" n ".conf") }' "$TOP"/docs/*.md
    grep -oP '^    \KProfile=.*' "$TOP/README" >example-readme.conf
    mapfile -t examples < <(grep -l '^Profile=' example-*.conf)
    ((${#examples[@]} > 5))
    for example in "${examples[@]}"; do
        run -0 pilotguard explain --config "$example" -J ordinary --wrap true
    done
}

@test "the README adds a token to the line that discover wrote, where the guest's tests find it" {
    load ../machine/readme
    SLURM_ETC=$BATS_TEST_TMPDIR readme_add_lines
    edited=$(sed 's/ Token=.*//; s/{site}/*/' "$BATS_TEST_TMPDIR/pilotguard.conf")
    assert_contains "$(readme_first_screen)" "\`$edited\`"
}
