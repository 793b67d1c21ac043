# SPDX-License-Identifier: GPL-2.0-or-later
# `pilotguard discover` over a million rows of accounting.
set -eu
source "$TOP/tests/bench/accounting.bash"

measure "usual names" "MatchName=glidein-RAL-[0-9]*" discover
grep -qF "saw 1000000 jobs" "$WORK/output"
NAMES=random measure "a million shapes of name" "saw 1000000 jobs" discover
measure_idleness
measure "usual names, with processor times" "saw 1000000 jobs" discover
grep -q ' [1-9][0-9.]* idle' "$WORK/output"
