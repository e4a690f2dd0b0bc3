# Written by make generate from alerts.yaml. Edit that file, not this one.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mcpctl-tiers
  labels: {app.kubernetes.io/name: mcpctl-tiers}
spec:
  # Prometheus rules for mcpctl-tiers watch.
  groups:
    - name: mcpctl-tiers
      rules:
        # With the default interval, that is three checks in a row, which leaves a swap on one GPU time to load.
        # The cause is looked up and is no label, since a label that changes would start the wait again.
        - alert: McpctlTierDown
          expr: mcpctl_tier_up == 0
          for: 12m
          labels:
            severity: critical
          annotations:
            summary: The {{ $labels.tier }} tier does not answer
            description: >-
              {{ range printf "mcpctl_tier_info{tier=%q,instance=%q}" $labels.tier $labels.instance | query -}}
              Cause {{ .Labels.cause }}, row "{{ .Labels.row }}", model "{{ .Labels.model }}".
              {{ end }}mcpctl-tiers check says how to fix it.

        # A row that fills a tier which is down has the alert above, so it does not get this one too.
        - alert: McpctlRowDown
          expr: mcpctl_row_up == 0 unless on (instance, row) mcpctl_tier_info{cause!="ok"}
          for: 12m
          labels:
            severity: warning
          annotations:
            summary: The check of row "{{ $labels.row }}" for {{ $labels.used_by }} fails
            description: mcpctl-tiers check --all says why, and how to fix it.

        - alert: McpctlWatchStalled
          expr: >-
            time() - mcpctl_tier_last_check_timestamp_seconds > ignoring (tier) group_left mcpctl_watch_max_check_age_seconds
            or absent(mcpctl_tier_last_check_timestamp_seconds)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: Nothing is checking the tiers
            description: mcpctl-tiers watch has stopped checking, or Prometheus cannot scrape it.
