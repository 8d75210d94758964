# What poolguard needs in a management cluster of Cluster API, to show its pools and run preflight checks.
# Apply it with `kubectl apply -f`, after putting your own group or user into the two bindings.
# Each workload cluster takes kubernetes-read-only.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolguard-capi-read-only
rules:
  - apiGroups: [ cluster.x-k8s.io ]
    resources: [ clusters, machinedeployments, machinepools, machinesets, machines ]
    verbs: [ get, list ]
  # The timeline shows what the controllers did.
  - {apiGroups: [""], resources: [ events ], verbs: [ list ]}
  # The control plane's version, and whether a machine template names its image. Each provider has its own kinds.
  - {apiGroups: [ controlplane.cluster.x-k8s.io ], resources: ["*"], verbs: [ get, list ]}
  - {apiGroups: [ infrastructure.cluster.x-k8s.io ], resources: ["*"], verbs: [ get ]}
  # Only with `readAdminSecret: true`. It makes the login an admin of each cluster that it names.
  # - {apiGroups: [""], resources: [secrets], resourceNames: [CLUSTER-kubeconfig], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: poolguard-capi-read-only
  namespace: kube-system
rules:
  # The records and Leases of runs.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: poolguard-capi-read-only
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poolguard-capi-read-only}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-only}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: poolguard-capi-read-only
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: poolguard-capi-read-only}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-only}
