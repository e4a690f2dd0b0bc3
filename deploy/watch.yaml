# mcpctl-tiers watch, and a Service for Prometheus and for /tiers/fast. Set the image, and make the Secret from a login:
#   kubectl create secret generic mcpd-login --from-file=credentials=$HOME/.mcpctl/credentials
# A login lasts 30 days. The watch picks up a new one without a restart, because the Secret is mounted as a file.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpctl-tiers
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: mcpctl-tiers}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mcpctl-tiers}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9863"}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: watch
          image: registry.example/mcpctl-tiers:0.3.0
          args: [watch, --listen, ":9863", --interval, 5m]
          ports:
            - {name: http, containerPort: 9863}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: login, mountPath: /home/tiers/.mcpctl, readOnly: true}
      volumes:
        - name: login
          secret: {secretName: mcpd-login}
---
apiVersion: v1
kind: Service
metadata:
  name: mcpctl-tiers
  labels: {app.kubernetes.io/name: mcpctl-tiers}
spec:
  selector: {app.kubernetes.io/name: mcpctl-tiers}
  ports:
    - {name: http, port: 9863, targetPort: http}
