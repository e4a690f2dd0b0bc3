# For promtool test rules. The live test covers the other alerts on a running watch.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: a watch that stops checking, and then is gone
    interval: 1m
    input_series:
      - {series: 'mcpctl_tier_last_check_timestamp_seconds{tier="fast"}', values: 0+60x10 600+0x30 stale}
      - {series: mcpctl_watch_max_check_age_seconds, values: 785+0x41 stale}
    alert_rule_test:
      - {eval_time: 22m, alertname: McpctlWatchStalled, exp_alerts: []}
      - eval_time: 35m
        alertname: McpctlWatchStalled
        exp_alerts:
          - exp_labels: {severity: critical, tier: fast}
            exp_annotations: &stalled
              summary: Nothing is checking the tiers
              description: mcpctl-tiers watch has stopped checking, or Prometheus cannot scrape it.
      - eval_time: 55m
        alertname: McpctlWatchStalled
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: *stalled}
