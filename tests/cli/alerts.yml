# SPDX-License-Identifier: GPL-2.0-or-later
# For `promtool test rules`: every alert fires on its trouble, and none on a healthy site.
rule_files:
  - ../../packaging/prometheus/pilotguard.rules.yml
tests:
  - name: a healthy site
    interval: 1m
    input_series:
      - {series: 'pilotguard_controller_timestamp_seconds{instance="primary"}', values: 0+60x40}
      - {series: 'pilotguard_controller_timestamp_seconds{instance="standby"}', values: 0x40}
      - {series: 'pilotguard_decisions_total{profile="p",event="launch",outcome="allowed",reason="none"}', values: 0+10x40}
      - {series: 'pilotguard_decisions_total{profile="p",event="launch",outcome="refused",reason="token-missing"}', values: 0+1x40}
      - {series: 'pilotguard_decisions_total{profile="q",event="launch",outcome="would-refuse",reason="token-missing"}', values: 0+9x40}
      - {series: 'pilotguard_backoff_sources{mode="observe"}', values: 1x40}
      - {series: 'pilotguard_backoff_sources{mode="enforce"}', values: 0x40}
      - {series: 'pilotguard_paused_sources{mode="enforce",cause="operator"}', values: 1x40}
      - {series: 'pilotguard_paused_sources{mode="observe",cause="prolog-failed"}', values: 1x40}
      - {series: 'pilotguard_paused_sources{mode="enforce",cause="prolog-failed"}', values: 0x40}
      - {series: pilotguard_config_broken, values: 0x40}
      - {series: 'pilotguard_warnings_total{reason="config-differs"}', values: 7x40}
      - {series: 'pilotguard_warnings_total{reason="token-scope"}', values: 0+1x40}
      - {series: pilotguard_policy_broken, values: 0x40}
      - {series: pilotguard_job_submit_lua_broken, values: 0x40}
      - {series: pilotguard_job_submit_lua_uncontained, values: 0x40}
      - {series: pilotguard_policy_failures_total, values: 7x40}
      - {series: 'pilotguard_submit_hook_seconds_bucket{le="0.001"}', values: 0+9x40}
      - {series: 'pilotguard_submit_hook_seconds_bucket{le="+Inf"}', values: 0+9x40}
      - {series: pilotguard_journal_dropped_lines_total, values: 7x40}
      - {series: 'pilotguard_doctor_findings{reason="zombie-node"}', values: 0x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}

  - name: a site with every trouble
    interval: 1m
    input_series:
      - {series: pilotguard_controller_timestamp_seconds, values: 0x40}
      - {series: 'pilotguard_decisions_total{profile="p",event="launch",outcome="refused",reason="token-missing"}', values: 0+1x40}
      - {series: 'pilotguard_backoff_sources{mode="enforce"}', values: 1x40}
      - {series: 'pilotguard_paused_sources{mode="enforce",cause="prolog-failed"}', values: 1x40}
      - {series: pilotguard_config_broken, values: 1x40}
      - {series: 'pilotguard_warnings_total{reason="config-differs"}', values: _x20 1x20}
      - {series: pilotguard_policy_broken, values: 1x40}
      - {series: pilotguard_job_submit_lua_uncontained, values: 1x40}
      - {series: 'pilotguard_job_submit_lua_failures_total{cause="timeout"}', values: 0x34 1x6}
      - {series: pilotguard_policy_failures_total, values: 0+1x40}
      - {series: 'pilotguard_submit_hook_seconds_bucket{le="0.01"}', values: 0x40}
      - {series: 'pilotguard_submit_hook_seconds_bucket{le="0.1"}', values: 0+9x40}
      - {series: 'pilotguard_submit_hook_seconds_bucket{le="+Inf"}', values: 0+9x40}
      - {series: pilotguard_journal_dropped_lines_total, values: 0+1x40}
      - {series: 'pilotguard_doctor_findings{reason="zombie-node"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="PilotguardSilent"}', value: 1}
          - {labels: '{alertname="PilotguardRefusesMostPilots"}', value: 1}
          - {labels: '{alertname="PilotguardBackoff"}', value: 1}
          - {labels: '{alertname="PilotguardPausedByProlog"}', value: 1}
          - {labels: '{alertname="PilotguardConfigBroken"}', value: 1}
          - {labels: '{alertname="PilotguardConfigDiffers"}', value: 1}
          - {labels: '{alertname="PilotguardPolicyBroken"}', value: 1}
          - {labels: '{alertname="PilotguardJobSubmitLuaBroken"}', value: 1}
          - {labels: '{alertname="PilotguardJobSubmitLuaFailing"}', value: 1}
          - {labels: '{alertname="PilotguardPolicyFailing"}', value: 1}
          - {labels: '{alertname="PilotguardSlowHook"}', value: 1}
          - {labels: '{alertname="PilotguardJournalDropping"}', value: 1}
          - {labels: '{alertname="PilotguardDoctorFinding"}', value: 1}

  - name: sources in lasting trouble are named, and no other
    interval: 1m
    input_series:
      - {series: 'pilotguard_source_state{source="a",state="probing"}', values: 1x130}
      - {series: 'pilotguard_source_state{source="b",state="paused"}', values: 1x130}
      - {series: 'pilotguard_source_pilots{source="b",health="waiting"}', values: 9x130}
      - {series: 'pilotguard_source_pilots{source="b",health="idle"}', values: 0x130}
      - {series: 'pilotguard_source_pilots{source="c",health="idle"}', values: 2x130}
      - {series: 'pilotguard_source_pilots{source="d",health="blocked"}', values: 1x130}
    promql_expr_test:
      - expr: count by (alertname, source) (ALERTS{alertstate="firing"})
        eval_time: 130m
        exp_samples:
          - {labels: '{alertname="PilotguardSourceProbing",source="a"}', value: 1}
          - {labels: '{alertname="PilotguardPilotsStuck",source="c"}', value: 1}
          - {labels: '{alertname="PilotguardPilotsStuck",source="d"}', value: 1}
