apiVersion: v1
kind: Service
metadata:
  name: borescope
spec:
  selector: {app.kubernetes.io/name: borescope-server}
  ports:
    - {name: https, port: 7070, targetPort: https}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: borescope-server
spec:
  # The store is one file. More replicas need --nats.
  replicas: 1
  serviceName: borescope
  selector:
    matchLabels: {app.kubernetes.io/name: borescope-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: borescope-server}
    spec:
      automountServiceAccountToken: false
      # They would set variables that start with BORESCOPE_.
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: server
          image: borescope
          args:
            - server
            - --listen=:7070
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --retain-bytes=4GiB
          env:
            # Go does not see the container's limit. Raise the two together.
            - {name: GOMEMLIMIT, value: 1536MiB}
            - name: BORESCOPE_TOKEN
              valueFrom:
                secretKeyRef: {name: borescope-tokens, key: admin}
            - name: BORESCOPE_AGENT_TOKEN
              valueFrom:
                secretKeyRef: {name: borescope-tokens, key: agent}
          ports:
            - {name: https, containerPort: 7070}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: borescope-tls}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 16Gi}
