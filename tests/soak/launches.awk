# SPDX-License-Identifier: GPL-2.0-or-later
# Judges each pilot by the evidence. It prints:
#   JUDGEMENT FAULT   for what is wrong
#   seen WHAT         for what an outage caused, and is no fault
#   moved NAME        for a pilot without a lock that had started when Slurm sent it to another node
# A loss is excused only by evidence of its cause.

function serial(name) { sub(/.*\./, "", name); return name }
function kind(name) { sub(/\..*/, "", name); return name }
function lock(name) { sub(/\.[0-9]+$/, "", name); return name }
function has_lock(name) { return kind(name) ~ /^(twin|good-with-step)$/ }
function is_good(name) { return kind(name) ~ /^(good|twin)/ }

# pilot NAME: sbatch was run. accepted NAME JOB_ID: it succeeded. job NAME JOB_ID: a node opened its
# output.
$1 == "pilot" { named[serial($2)] = $2 }
$1 == "accepted" { accepted[$2]; job[$2] = $3 }
$1 == "job" { reached_node[$2]; job[$2] = $3 }

# started NAME NODE: its script ran. stepped NAME: its step ran. output NAME LINE.
$1 == "started" { starts[$2]++; started_on[$2] = started_on[$2] " " $3; give($2, "allowed") }
$1 == "stepped" { stepped[$2] }
$1 == "output" && $3 == "srun:" && /Unable to (confirm allocation|create step)|job [0-9]+ has expired/ {
    step_denied[$2]
}
$1 == "output" && /pilotguard: the job was ended during its checks/ { called_off[$2] }
$1 == "output" && $3 == "pilotguard:" && $4 ~ /:$/ && $4 != "warning:" {
    reason = substr($4, 1, length($4) - 1)
    give($2, reason)
    said[$2, reason] = substr($0, index($0, "pilotguard:"))
}

# journalled SERIAL VERDICT: one line of the journal. counted TOTAL: the metrics' launches.
# recorded JOB_ID NODE: one line of the controller's record.
$1 == "journalled" { journalled[named[$2], $3]++; given[named[$2], $3] += 0 }
$1 == "recorded" { recorded[$2, $3] }
$1 == "counted" { counted = $2 }

# From Slurm's logs. sent JOB_ID NODE: slurmd began a launch. duplicate JOB_ID NODE: it would not, as
# it had that id already. aborted JOB_ID: slurmctld killed a launch that it did not know.
# drained NODE. stranded JOB_ID: slurmctld took it to be running, and no node had it.
$1 == "sent" { sent[$2]++; sent_to[$2, $3]++ }
$1 == "duplicate" { duplicates[$2, $3]++; is_duplicate[$2] }
$1 == "aborted" { aborted[$2] }
$1 == "stranded" { stranded[$2] }
$1 == "drained" { drains[$2]++ }

# paused NAME, handed_over NAME, disk_full NAME: it had reached a node by the end of that upset.
$1 == "paused" { paused[$2] }
$1 == "handed_over" { handed_over[$2] }
$1 == "disk_full" { disk_full[$2] }

# At a kill. before_kill NAME: sbatch had been run. unsaved NAME: the job was not in Slurm's state.
# unwritten JOB_ID: its verdict came after the journal's last. uncounted NUMBER: the counters were so
# far behind the journal.
$1 == "before_kill" { before_kill[$2] }
$1 == "unsaved" { unsaved[$2] }
$1 == "unwritten" { unwritten[$2] }
$1 == "uncounted" { uncounted += $2 }

function give(name, verdict) { given[name, verdict]++; verdicts[name]++ }

function fault(name, text) { print is_good(name) ? "good" : "bad", name, text }

# So it may have had one more verdict than its output shows.
function was_cut_short(name) {
    return name in before_kill && (job[name] in aborted || name in called_off) &&
           sent[job[name]] > verdicts[name] + 0
}

# LaunchTimeout passed before the node could learn of a lock, or of an earlier start.
function gave_up(name, reason) {
    return name in paused && said[name, reason] ~ /cannot (learn whether|reach the start mark)/
}

function may_have_been_granted(name) {
    return name in starts || was_cut_short(name) || gave_up(name, "state-unknown")
}

function is_due(name, reason) {
    if (!is_good(name))
        return reason == kind(name)
    if (reason == "already-started")
        return name in starts || was_cut_short(name)
    # With ClaimDir, a job's second launch meets the claim of its first.
    if (reason == "already-claimed")
        return has_lock(name) && (grants[lock(name)] > may_have_been_granted(name) ||
                                  (grants[lock(name)] && sent[job[name]] > 1))
    return gave_up(name, reason)
}

# The hooks wait for no disk, so a kill can take the last starts with it: docs/security.md has that
# limit. Such a start is never "moved", so a ledger that writes nothing fails the soak.
function judge_start(name,    first_node, is_lost) {
    first_node = substr(started_on[name], 2, 2)
    is_lost = name in before_kill && !((job[name], first_node) in recorded)
    if (is_lost)
        print "seen starts that had not reached the record's file at a kill, which only ClaimDir covers"
    if (starts[name] > 1 + is_lost)
        print "twice", name, "started on" started_on[name]
    if (has_lock(name) && !is_lost && lock_users[lock(name)]++)
        print "twice", name, "started under a lock that another had used"
    if (!is_good(name))
        fault(name, "started")
    if (kind(name) == "good" && !is_lost && !(name in unsaved) &&
        sent[job[name]] > sent_to[job[name], first_node])
        print "moved", name
    if (kind(name) == "good-with-step" && !(name in stepped) &&
        !(name in before_kill && (name in step_denied || job[name] in aborted)) &&
        !(name in handed_over && name in step_denied))
        fault(name, "did not run its step")
}

function judge_silence(name) {
    if (was_cut_short(name))
        print "seen pilots that Slurm killed during their launch, and did not launch again"
    else if (name in unsaved && !(name in reached_node))
        print "seen pilots that Slurm forgot before their launch"
    else if (job[name] in stranded && !sent[job[name]])
        print "seen pilots that Slurm allocated as it gave up control, and never sent to a node"
    else if (job[name] in is_duplicate && !(name in reached_node))
        print "seen pilots that Slurm failed for a duplicate job id"
    else
        fault(name, "neither started nor was refused")
}

function judge_refusal(name, reason) {
    if (!is_due(name, reason))
        fault(name, "was told " said[name, reason])
    else if (gave_up(name, reason))
        print "seen refusals for want of an answer from a paused controller"
    else if (reason == "already-started" && !(name in starts))
        print "seen pilots that Slurm killed between their admission and their script"
}

# A node that gives up takes back a grant of which it never heard, and both are journalled.
function judge_count(name, verdict,    shown, lines, unseen) {
    shown = given[name, verdict]
    lines = journalled[name, verdict] + 0
    unseen = verdict == "allowed" ? !shown && may_have_been_granted(name) : was_cut_short(name)
    due += lines
    if (lines >= shown && lines <= shown + unseen)
        return
    if (lines < shown && name in disk_full) {
        print "seen verdicts that a full disk kept from the journal, but not from the counters"
        due += shown - lines
    } else if (lines == shown - 1 && name in before_kill && job[name] in unwritten)
        print "seen verdicts that a kill kept from the journal"
    else
        print "count", name, "was given", verdict, shown, "times, and journalled", lines, "times"
}

# Each drain needs a duplicate on that node, of a launch from before a kill.
function judge_drains(    name, pair, part, node, excuses, forgotten) {
    for (name in before_kill)
        forgotten[job[name]]
    for (pair in duplicates)
        if (split(pair, part, SUBSEP) && part[1] in forgotten && pair in sent_to)
            excuses[part[2]] += duplicates[pair]
    for (node in drains)
        if (drains[node] > excuses[node] + 0)
            print "drain", node, "was drained", drains[node], "times, with", excuses[node] + 0, "duplicates"
        else
            print "seen nodes that Slurm drained for a duplicate job id"
}

END {
    for (number in named)
        grants[lock(named[number])] += may_have_been_granted(named[number])
    for (name in starts)
        judge_start(name)
    for (name in accepted)
        if (!verdicts[name])
            judge_silence(name)
    for (pair in given) {
        split(pair, part, SUBSEP)
        if (given[pair] && part[2] != "allowed")
            judge_refusal(part[1], part[2])
        judge_count(part[1], part[2])
    }
    if (counted < due - uncounted || counted > due)
        print "count the metrics have", counted, "launches, and should have", due - uncounted, "to", due
    judge_drains()
}
