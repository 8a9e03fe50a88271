apiVersion: v1
kind: Namespace
metadata:
  name: borescope
  labels:
    # The agent needs the host's PID namespace, and capabilities.
    pod-security.kubernetes.io/enforce: privileged
