apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: borescope-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: borescope-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: borescope-agent}
    spec:
      hostPID: true
      serviceAccountName: borescope-agent
      # They would set variables that start with BORESCOPE_.
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          image: borescope
          args:
            - agent
            - --server=https://borescope.borescope.svc:7070
            - --tls-ca=/tls/ca.crt
            - --kubernetes
            # Your services, by their paths in their own containers, or as --select=namespace=GLOB.
            # Whoever may probe can read their memory.
            - --select=exe=/app/*
          env:
            - name: BORESCOPE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: BORESCOPE_AGENT_TOKEN
              valueFrom:
                secretKeyRef: {name: borescope-tokens, key: agent}
          # No limit on CPU: an agent that is throttled disarms hot probes late.
          # The kernel's maps count as the pod's memory, and grow with the node's cores: see docs/evidence.md.
          resources:
            requests: {cpu: 50m, memory: 320Mi}
            limits: {memory: 1280Mi}
          securityContext:
            # Kubernetes gives added capabilities to no other user.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Before Linux 6.10 and its backports, add SYS_ADMIN.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH]
            # An older runtime's default refuses bpf(2) without SYS_ADMIN: see docs/kubernetes.md.
            seccompProfile: {type: RuntimeDefault}
            # The default profiles keep a container from reading any process outside it.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        # The spool and the agent's identity outlive the pod.
        - name: data
          hostPath: {path: /var/lib/borescope-agent, type: DirectoryOrCreate}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret:
            secretName: borescope-tls
            items:
              - {key: ca.crt, path: ca.crt}
