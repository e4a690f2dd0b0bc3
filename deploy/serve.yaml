# mcpctl-tiers serve, at http://mcpctl-tiers-serve:9864/v1. Set the image, and make the two Secrets:
#   kubectl create secret generic mcpd-login --from-file=credentials=$HOME/.mcpctl/credentials
#   kubectl create secret generic mcpctl-tiers-api-key --from-literal=key=$(openssl rand -hex 32)
# A login lasts 30 days. serve picks up a new one without a restart, because the Secret is mounted as a file.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpctl-tiers-serve
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: mcpctl-tiers-serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mcpctl-tiers-serve}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      containers:
        - name: serve
          image: registry.example/mcpctl-tiers:0.3.0
          args: [serve, --listen, ":9864", --shutdown-timeout, 110s] # a thinking model can take 90 s
          env:
            - name: MCPCTL_TIERS_API_KEY
              valueFrom:
                secretKeyRef: {name: mcpctl-tiers-api-key, key: key}
          ports:
            - {name: http, containerPort: 9864}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi} # a request briefly takes several times its size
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
  name: mcpctl-tiers-serve
  labels: {app.kubernetes.io/name: mcpctl-tiers-serve}
spec:
  selector: {app.kubernetes.io/name: mcpctl-tiers-serve}
  ports:
    - {name: http, port: 9864, targetPort: http}
