# What poolguard needs in a management cluster of Cluster API, to freeze, scale and upgrade MachineDeployments.
# Apply it with `kubectl apply -f`, after putting your own group or user into the two bindings.
# Each workload cluster takes kubernetes-read-only.yaml, or kubernetes-read-write.yaml for drains.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolguard-capi-read-write
rules:
  # This grants nothing. It marks the role's subjects for the admission policy at the end of this file.
  - {apiGroups: [poolguard], resources: [policies], resourceNames: [poolguard-capi-read-write], verbs: [obey]}
  - apiGroups: [ cluster.x-k8s.io ]
    resources: [ clusters, machinedeployments, machinepools, machinesets, machines ]
    verbs: [ get, list ]
  # A Cluster is patched only where a ClusterClass owns the MachineDeployment.
  - {apiGroups: [ cluster.x-k8s.io ], resources: [ clusters, machinedeployments ], verbs: [ patch ]}
  # `poolguard replace` marks the Machine that a scale-down is to take.
  - {apiGroups: [ cluster.x-k8s.io ], resources: [ machines ], verbs: [ patch ]}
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
---
# RBAC cannot hold a role to names with a prefix, or to single fields. Without this policy, the role above could rewrite
# aws-auth, CoreDNS's configuration and the control plane's Leases. It needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: poolguard-capi-read-write
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: ["", coordination.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [configmaps, leases]}
      - {apiGroups: [ cluster.x-k8s.io ], apiVersions: ["*"], operations: [UPDATE], resources: [clusters, machinedeployments, machines]}
  matchConditions:
    - name: is-in-reach-of-the-role
      expression: "!(request.resource.resource in ['configmaps', 'leases']) || request.namespace == 'kube-system'"
    # It holds whoever is bound to the ClusterRole, under any name. An admin's wildcard also grants `bypass`.
    - name: is-bound-to-the-role
      expression: >-
        authorizer.group('poolguard').resource('policies').name('poolguard-capi-read-write').check('obey').allowed() &&
        !authorizer.group('poolguard').resource('policies').name('poolguard-capi-read-write').check('bypass').allowed()
  variables:
    - {name: resource, expression: request.resource.resource}
    - {name: after, expression: dyn(object)}
    - {name: before, expression: "dyn(oldObject == null ? object : oldObject)"}
    - name: entries
      expression: "[variables.after, variables.before].map(c, c.?spec.?topology.?workers.?machineDeployments.orValue([]))"
    # Each of these lists the keys of one map that the request adds, changes or removes.
    - name: metadata
      expression: >-
        [[variables.after.?metadata.orValue({}), variables.before.?metadata.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
    - name: annotations
      expression: >-
        [[variables.after.?metadata.?annotations.orValue({}), variables.before.?metadata.?annotations.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
    - name: spec
      expression: >-
        [[variables.after.?spec.orValue({}), variables.before.?spec.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
    - name: template
      expression: >-
        [[variables.after.?spec.?template.orValue({}), variables.before.?spec.?template.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
    - name: machine
      expression: >-
        [[variables.after.?spec.?template.?spec.orValue({}), variables.before.?spec.?template.?spec.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
    - name: topology
      expression: >-
        [[variables.after.?spec.?topology.orValue({}), variables.before.?spec.?topology.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
    - name: workers
      expression: >-
        [[variables.after.?spec.?topology.?workers.orValue({}), variables.before.?spec.?topology.?workers.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
  validations:
    - message: poolguard's role may write only its own ConfigMaps and Leases
      expression: "!(variables.resource in ['configmaps', 'leases']) || object.metadata.name.startsWith('poolguard-')"
    - message: poolguard's role may change no label, finalizer or owner of this object
      expression: >-
        variables.resource in ['configmaps', 'leases'] ||
        variables.metadata.all(k, k in ['annotations', 'managedFields', 'generation', 'resourceVersion'])
    - message: poolguard's role may change only a MachineDeployment's bounds, replicas, pause, version and machine template
      expression: >-
        variables.resource != 'machinedeployments' ||
        (variables.spec.all(k, k in ['replicas', 'paused', 'template']) && variables.template.all(k, k == 'spec') &&
        variables.machine.all(k, k in ['version', 'infrastructureRef']) &&
        variables.annotations.all(k, k.startsWith('cluster.x-k8s.io/cluster-api-autoscaler-node-group-') || k.startsWith('poolguard/')))
    - message: poolguard's role may only mark a Machine for deletion
      expression: >-
        variables.resource != 'machines' ||
        (variables.spec.size() == 0 && variables.annotations.all(k, k == 'cluster.x-k8s.io/delete-machine'))
    - message: poolguard's role may change only the annotations and replicas of a topology's MachineDeployments
      expression: >-
        variables.resource != 'clusters' ||
        (variables.annotations.size() == 0 && variables.spec.all(k, k == 'topology') && variables.topology.all(k, k == 'workers') &&
        variables.workers.all(k, k == 'machineDeployments') &&
        variables.entries[0].size() == variables.entries[1].size() &&
        variables.entries[0].all(entry, variables.entries[1].exists(old,
        (entry.map(k, k) + old.map(k, k)).all(k, k in ['metadata', 'replicas'] || entry[?k] == old[?k]))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: poolguard-capi-read-write
spec:
  policyName: poolguard-capi-read-write
  validationActions: [Deny]
