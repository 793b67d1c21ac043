# SPDX-License-Identifier: GPL-2.0-or-later
# How long the scan of a 4 MiB script takes, for a usual shape and for hostile ones.
set -eu

SIZE=$((4 * 1024 * 1024))
LIMIT_MS=100
script=$(mktemp)
trap 'rm -f "$script"' EXIT
slow=0

# measure NAME: the script is standard input, cut to size, and then a call.
measure() {
    local ms mib binds
    { head -c $SIZE && printf '\napptainer exec -B /a:/m image\n'; } >"$script"
    read -r ms mib binds < <(scanner "$script")
    printf '%-28s %4d ms %4d MiB %5d binds\n' "$1" "$ms" "$mib" "$binds"
    ((ms < LIMIT_MS)) || slow=1
}

# shape NAME START REPEATED
shape() {
    measure "$1" < <(printf %s "$2" && yes "${3//$'\n'/$'\1'}" | tr -d '\n' | tr '\1' '\n')
}

IFS= read -rd '' usual <<'END' || :
# Prepare the work folder.
DIR="${BASE:-/scratch}/pilot"; mkdir -p "$DIR"
if [ ! -r "$DIR/token" ]; then
    echo "no token on $(hostname)" >&2
fi
END
d='$'
shape "usual lines" "" "$usual"
shape "comments" "" $'# a comment\n'
shape "an embedded archive" $'base64 -d <<E\n' $'QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVo=\n'
shape "one-letter commands" "" $'a\n'
shape "one long command" "echo" " a"
shape "one long word" "echo " "*'a'"
shape "one long pipeline" "" "a|"
shape "assignments" "" $'a=b\n'
shape "doubling assignments" $'a=/x\n' "a=${d}a${d}a"$'\n'
shape "a growing array" "" $'a+=(b)\n'
shape "a huge variable, split" "a='$(printf '%30000s' '' | sed 's/ /a /g')'"$'\n' ": ${d}a"$'\n'
shape "substitutions" "echo " "$d(a)\`a\`"
shape "functions" "" $'f() { :; }\n'
shape "redirections" "" $'>a\n'
shape "changes of folder" "" $'cd a\n'
shape "nesting at the limit" "" "$(printf '( %.0s' {1..60}):$(printf ' )%.0s' {1..60})"$'\n'
shape "nesting without end" "" "$d(\"$d{a:-"
shape "nested here-documents" "" "$d(cat <<E"$'\n'
shape "commands in comments" $'cat <<E\n' $'#`a`\n'
shape "steps" "" $'srun -l -n1 a\n'
shape "calls" "" $'apptainer exec -B /a:/m,/b --cleanenv image\n'
shape "one long list of binds" "apptainer exec -B " "a,"
measure "distinct variables" < <(seq -f 'v%.0f=1' 999999)
((!slow)) || echo "Some shapes took $LIMIT_MS ms or more." >&2
exit $slow
