# A JSON patch for the DaemonSet: moves each finished file to $DESTINATION. The Secret has that, and rclone's settings.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --on-file=rclone move "$1" "$DESTINATION"
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: { name: RCLONE_CONFIG, value: /dev/null }
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value: [{ secretRef: { name: rec-trace-upload } }]
