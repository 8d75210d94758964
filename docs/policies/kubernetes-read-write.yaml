# What poolguard needs in a cluster to freeze and upgrade pools, and to share its runs with colleagues.
# Apply it with `kubectl apply -f`, after putting your own group or user into the two bindings.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolguard-read-write
rules:
  # This grants nothing. It marks the role's subjects for the admission policy at the end of this file.
  - {apiGroups: [poolguard], resources: [policies], resourceNames: [poolguard-read-write], verbs: [obey]}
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
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, list, patch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list]}
  # Only `poolguard replace` needs this.
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [delete]}
  # Preflight asks whether a run could be handed over.
  - {apiGroups: [authorization.k8s.io], resources: [selfsubjectaccessreviews], verbs: [create]}
  # The metrics tell which deprecated APIs are in use.
  - {nonResourceURLs: [/version, /metrics], verbs: [get]}
  # For cordon, drain, replace and migrate, and for every upgrade on IBM Cloud.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: poolguard-read-write
  namespace: kube-system
rules:
  # The autoscaler's status, IBM's bounds, and the records and Leases of runs.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: poolguard-read-write
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poolguard-read-write}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-write}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: poolguard-read-write
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: poolguard-read-write}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: poolguard-read-write}
---
# RBAC cannot hold a role to names with a prefix, or to single fields. Without this policy, the role above could rewrite
# aws-auth, CoreDNS's configuration and the control plane's Leases. It needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: poolguard-read-write
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: ["", coordination.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [configmaps, leases]}
      - {apiGroups: ["", karpenter.sh], apiVersions: ["*"], operations: [UPDATE], resources: [nodes, nodepools]}
  matchConditions:
    - name: is-in-reach-of-the-role
      expression: "!(request.resource.resource in ['configmaps', 'leases']) || request.namespace == 'kube-system'"
    # It holds whoever is bound to the ClusterRole, under any name. An admin's wildcard also grants `bypass`.
    - name: is-bound-to-the-role
      expression: >-
        authorizer.group('poolguard').resource('policies').name('poolguard-read-write').check('obey').allowed() &&
        !authorizer.group('poolguard').resource('policies').name('poolguard-read-write').check('bypass').allowed()
  variables:
    - {name: resource, expression: request.resource.resource}
    - {name: after, expression: dyn(object)}
    - {name: before, expression: "dyn(oldObject == null ? object : oldObject)"}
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
    - name: disruption
      expression: >-
        [[variables.after.?spec.?disruption.orValue({}), variables.before.?spec.?disruption.orValue({})]].map(m,
        (m[0].map(k, k) + m[1].map(k, k)).filter(k, m[0][?k] != m[1][?k]))[0]
  validations:
    - message: poolguard's role may write only its own ConfigMaps and Leases, and IBM's iks-ca-configmap
      expression: >-
        !(variables.resource in ['configmaps', 'leases']) || object.metadata.name.startsWith('poolguard-') ||
        (variables.resource == 'configmaps' && object.metadata.name == 'iks-ca-configmap')
    - message: poolguard's role may change no label, finalizer or owner of this object
      expression: >-
        variables.resource in ['configmaps', 'leases'] ||
        variables.metadata.all(k, k in ['annotations', 'managedFields', 'generation', 'resourceVersion'])
    - message: poolguard's role may only cordon and uncordon a Node
      expression: >-
        variables.resource != 'nodes' ||
        (variables.spec.all(k, k == 'unschedulable') && variables.annotations.all(k, k.startsWith('poolguard/')))
    - message: poolguard's role may change only a NodePool's disruption budgets, limits and replicas
      expression: >-
        variables.resource != 'nodepools' ||
        (variables.spec.all(k, k in ['disruption', 'limits', 'replicas']) && variables.disruption.all(k, k == 'budgets') &&
        variables.annotations.all(k, k.startsWith('poolguard/')))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: poolguard-read-write
spec:
  policyName: poolguard-read-write
  validationActions: [Deny]
