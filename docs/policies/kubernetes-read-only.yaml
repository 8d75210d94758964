# What poolguard needs in a cluster to show pools and run preflight checks.
# Apply it with `kubectl apply -f`, after putting your own group or user into the two bindings.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolguard-read-only
rules:
  # Live and ready counts.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  # Pending pods, the events of nodes and of the autoscaler, and what a drain would evict.
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
  # The dashboard's percentages and pending pods. Without it, the pods are listed again and again.
  - {apiGroups: [""], resources: [pods], verbs: [watch]}
  # What blocks a drain.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  # The forecast. Without one of these, the part that needs it is not checked.
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes, services, namespaces], verbs: [list]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  # A rollout checks that workloads are available before it goes on, and explain reads the autoscaler's flags.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list]}
  # Karpenter's pools. Leave these out where it is not installed.
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, list]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list]}
  # Preflight asks whether a run could be handed over.
  - {apiGroups: [authorization.k8s.io], resources: [selfsubjectaccessreviews], verbs: [create]}
  # The metrics tell which deprecated APIs are in use.
  - {nonResourceURLs: [/version, /metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: poolguard-read-only
  namespace: kube-system
rules:
  # The autoscaler's status, IBM's bounds, and the records and Leases of runs.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: poolguard-read-only
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poolguard-read-only}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-only}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: poolguard-read-only
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: poolguard-read-only}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-only}
