# What poolguard needs in a management cluster of Cluster API, to freeze, scale and upgrade MachineDeployments.
# Apply it with `kubectl apply -f`, after putting your own group or user into the two bindings.
# Each workload cluster takes kubernetes-read-only.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolguard-capi-read-write
rules:
  - apiGroups: [ cluster.x-k8s.io ]
    resources: [ clusters, machinedeployments, machinepools, machines ]
    verbs: [ get, list ]
  # A Cluster is patched only where a ClusterClass owns the MachineDeployment.
  - {apiGroups: [ cluster.x-k8s.io ], resources: [ clusters, machinedeployments ], verbs: [ patch ]}
  # The control plane's version, and whether a machine template names its image. Each provider has its own kinds.
  - {apiGroups: [ controlplane.cluster.x-k8s.io ], resources: ["*"], verbs: [ get, list ]}
  - {apiGroups: [ infrastructure.cluster.x-k8s.io ], resources: ["*"], verbs: [ get ]}
  # Only with `readAdminSecret: true`. It makes the login an admin of each cluster that it names.
  # - {apiGroups: [""], resources: [secrets], resourceNames: [CLUSTER-kubeconfig], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: poolguard-capi-read-write
  namespace: kube-system
rules:
  # The records and Leases of runs.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: poolguard-capi-read-write
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poolguard-capi-read-write}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-write}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: poolguard-capi-read-write
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: poolguard-capi-read-write}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-write}
