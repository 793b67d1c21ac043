# SPDX-License-Identifier: GPL-2.0-or-later
# Prometheus alerts on the output of `pilotguard metrics`. List this file under rule_files.
groups:
  - name: pilotguard
    rules:
      # A standby controller saves nothing, so the freshest of a cluster's controllers counts.
      - alert: PilotguardSilent
        expr: time() - max without (instance) (pilotguard_controller_timestamp_seconds) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: pilotguard's figures are stale
          description: slurmctld is down or lacks the plugin, DataDir is full or hung, or `pilotguard metrics` no longer runs.

      - alert: PilotguardRefusesMostPilots
        expr: >
          sum without (outcome, reason) (increase(pilotguard_decisions_total{event="launch", outcome="refused"}[30m])) >= 3
          and
          sum without (outcome, reason) (increase(pilotguard_decisions_total{event="launch", outcome="refused"}[30m]))
          > sum without (outcome, reason) (increase(pilotguard_decisions_total{event="launch"}[30m])) / 2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Most pilots of profile {{ $labels.profile }} are refused
          description: Run `pilotguard report --since 1h --profile {{ $labels.profile }}`.

      - alert: PilotguardBackoff
        expr: pilotguard_backoff_sources{mode="enforce"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A source's pilots keep failing, and are delayed
          description: Run `pilotguard backoff`, then `pilotguard why` on the job that it names.

      - alert: PilotguardSourceProbing
        expr: pilotguard_source_state{state="probing"} > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The pilots of {{ $labels.source }} fail wherever they run
          description: Run `pilotguard status`, then `pilotguard why` on the job that it names.

      - alert: PilotguardPilotsStuck
        expr: pilotguard_source_pilots{health=~"idle|blocked"} > 0
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: Pilots of {{ $labels.source }} are {{ $labels.health }}
          description: Run `pilotguard list --health {{ $labels.health }}`.

      # Nothing ends such a pause but an operator.
      - alert: PilotguardPausedByProlog
        expr: pilotguard_paused_sources{mode="enforce", cause="prolog-failed"} > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A source is paused, because the Prolog fails for its pilots and drains their nodes
          description: Run `pilotguard backoff` and `sinfo -R`. Mend the Prolog, resume the nodes, then run `pilotguard resume`.

      - alert: PilotguardConfigBroken
        expr: pilotguard_config_broken == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The controller cannot use pilotguard.conf as it stands
          description: Run `pilotguard check`.

      # The counter first appears with a value above zero, which increase() does not see.
      - alert: PilotguardConfigDiffers
        expr: >
          increase(pilotguard_warnings_total{reason="config-differs"}[30m]) > 0
          or (pilotguard_warnings_total{reason="config-differs"}
              unless pilotguard_warnings_total{reason="config-differs"} offset 30m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A node judges pilots of profile {{ $labels.profile }} by other settings than the controller
          description: Run `pilotguard report --since 1h`, then `pilotguard why` on the job that it names.

      - alert: PilotguardPolicyBroken
        expr: pilotguard_policy_broken == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The controller cannot use the policy as it stands
          description: Run `pilotguard policy lint`.

      - alert: PilotguardJobSubmitLuaBroken
        expr: pilotguard_job_submit_lua_broken == 1 or pilotguard_job_submit_lua_uncontained == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The site's job_submit.lua does not load, or runs inside slurmctld
          description: Run `pilotguard check`.

      - alert: PilotguardJobSubmitLuaFailing
        expr: sum without (cause) (increase(pilotguard_job_submit_lua_failures_total{cause!="absent"}[10m])) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The site's job_submit.lua raises errors or times out
          description: slurmctld's log has the file, the line and the cause.

      - alert: PilotguardPolicyFailing
        expr: increase(pilotguard_policy_failures_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Calls of the policy keep failing
          description: slurmctld's log has the file, the line and the cause.

      - alert: PilotguardSlowHook
        expr: histogram_quantile(0.99, rate(pilotguard_submit_hook_seconds_bucket[10m])) > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The submit hook holds slurmctld's locks for over 10 ms
          description: Look for a slow hook in the policy.

      - alert: PilotguardJournalDropping
        expr: increase(pilotguard_journal_dropped_lines_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The journal has lost lines
          description: The disk under DataDir was full, slow or hung.

      - alert: PilotguardDoctorFinding
        expr: pilotguard_doctor_findings > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The doctor finds {{ $labels.reason }}
          description: Run `pilotguard doctor`.
