# A recorder on each node. docs/kubernetes.md says what each privilege is for.
apiVersion: v1
kind: Namespace
metadata:
  name: rec-trace
  labels:
    pod-security.kubernetes.io/enforce: privileged # The other levels forbid hostPID.
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rec-trace
  namespace: rec-trace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rec-trace
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rec-trace
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60 # For --on-file to ship the last file.
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: rec-trace
          image: localhost/rec-trace:0.1.0
          args:
            - --pod=*/* # Narrow this, as in shop/api-*, or remove it for the whole node.
            - --frequency=99
            - --rotate=1m
            - --keep=2GB
            - --output=/var/lib/rec-trace
          env:
            - name: REC_TRACE_MACHINE_NAME
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              cpu: "1"
              memory: 512Mi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              # Where kernel.perf_event_paranoid is 3 or more, as on Debian and Ubuntu, add SYS_ADMIN.
              add: [PERFMON, BPF, SYS_PTRACE, DAC_OVERRIDE, SYSLOG]
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - { name: traces, mountPath: /var/lib/rec-trace }
            - { name: pods, mountPath: /var/log/pods, readOnly: true }
            - { name: containers, mountPath: /var/log/containers, readOnly: true }
      volumes:
        - { name: traces, hostPath: { path: /var/lib/rec-trace, type: DirectoryOrCreate } }
        - { name: pods, hostPath: { path: /var/log/pods, type: Directory } }
        - { name: containers, hostPath: { path: /var/log/containers, type: Directory } }
