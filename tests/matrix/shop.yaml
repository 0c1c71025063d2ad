# A .NET service as a careful team runs it: not root, with a read-only root, a /tmp of its own and a sidecar.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: api, namespace: shop }
spec:
  replicas: 1
  selector: { matchLabels: { app: api } }
  template:
    metadata: { labels: { app: api } }
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: { runAsUser: 1654, runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: app
          image: localhost/shop:1
          command: [sh, -c, 'while sleep 1; do echo split 60; echo throw 3; done | /dotnet/dotnet /app/workload.dll']
          resources: { requests: { cpu: 100m }, limits: { cpu: "1", memory: 512Mi } }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: tmp, mountPath: /tmp }]
        - name: side-car
          image: localhost/shop:1
          command: [sh, -c, 'while sleep 1; do echo chain 30; done | /app/native']
      volumes: [{ name: tmp, emptyDir: {} }]
