# For Prometheus Operator, which ignores the scrape annotations in watch.yaml. Apply it with prometheusrule.yaml.
# If your Prometheus selects these by a label, as kube-prometheus-stack does with "release", add that label to both.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mcpctl-tiers
  labels: {app.kubernetes.io/name: mcpctl-tiers}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: mcpctl-tiers}
  podMetricsEndpoints:
    - {port: http, path: /metrics}
