# The agent asks only for its own node's pods, but RBAC cannot limit a list to one node.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: borescope-agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: borescope-agent
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: borescope-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: borescope-agent}
subjects:
  - {kind: ServiceAccount, name: borescope-agent}
