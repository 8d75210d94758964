# Status should name the budget: a scale-down's Machine has been draining for four hours
# (kubernetes-sigs/cluster-api#10588). The server answers the eviction with 429.
# source: capi
# run: status
# expect: warning: .*node workers-3 has been held up for 4h: budget shop/ledger allows no eviction
apiVersion: v1
kind: List
items:
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata: {name: shop, namespace: default}
  spec:
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: shop}
  status:
    phase: Provisioned
    conditions:
    - {type: Available, status: 'True', reason: Available, lastTransitionTime: AGO(90)}
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata: {name: shop, namespace: default}
  spec: {version: v1.34.1}
  status: {version: v1.34.1}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: workers
    namespace: default
    labels: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/deployment-name: workers}
    annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '2', cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '7'}
  spec:
    clusterName: shop
    replicas: 2
    selector:
      matchLabels: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/deployment-name: workers}
    template:
      metadata:
        labels: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/deployment-name: workers}
      spec:
        clusterName: shop
        version: v1.33.4
        infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerMachineTemplate, name: standard}
  status:
    phase: ScalingDown
    observedGeneration: 1
    replicas: 3
    readyReplicas: 2
    availableReplicas: 2
    upToDateReplicas: 3
    conditions:
    - {type: Available, status: 'True', reason: Available, lastTransitionTime: AGO(90)}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: workers-a
    namespace: default
    labels: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/deployment-name: workers}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: workers, controller: true}
  spec: {clusterName: shop, replicas: 2}
  status: {replicas: 2}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: workers-1
    namespace: default
    labels: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/deployment-name: workers}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: workers-a, controller: true}
  spec: {clusterName: shop, version: v1.33.4, providerID: 'vsphere://workers-1'}
  status:
    phase: Running
    nodeRef: {name: workers-1}
    conditions:
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
    - {type: NodeReady, status: 'True', reason: NodeReady, lastTransitionTime: AGO(90)}
- apiVersion: v1
  kind: Node
  metadata:
    name: workers-1
    annotations: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/machine: workers-1, cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: workers-a}
  spec: {providerID: 'vsphere://workers-1'}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: workers-2
    namespace: default
    labels: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/deployment-name: workers}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: workers-a, controller: true}
  spec: {clusterName: shop, version: v1.33.4, providerID: 'vsphere://workers-2'}
  status:
    phase: Running
    nodeRef: {name: workers-2}
    conditions:
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
    - {type: NodeReady, status: 'True', reason: NodeReady, lastTransitionTime: AGO(90)}
- apiVersion: v1
  kind: Node
  metadata:
    name: workers-2
    annotations: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/machine: workers-2, cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: workers-a}
  spec: {providerID: 'vsphere://workers-2'}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: workers-3
    namespace: default
    labels: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/deployment-name: workers}
    finalizers: [machine.cluster.x-k8s.io]
    deletionTimestamp: AGO(240)
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: workers-a, controller: true}
  spec: {clusterName: shop, version: v1.33.4, providerID: 'vsphere://workers-3'}
  status:
    phase: Deleting
    nodeRef: {name: workers-3}
    conditions:
    - {type: Ready, status: 'False', reason: NotReady, lastTransitionTime: AGO(90)}
    - {type: Deleting, status: 'True', reason: DrainingNode, lastTransitionTime: AGO(240)}
- apiVersion: v1
  kind: Node
  metadata:
    name: workers-3
    annotations: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/machine: workers-3, cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: workers-a}
  spec: {providerID: 'vsphere://workers-3', unschedulable: true}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: ledger, namespace: shop}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: ledger}
    template:
      metadata:
        labels: {app: ledger}
      spec:
        containers:
        - {name: main, image: 'images.example/app:1'}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: ledger-7d9
    namespace: shop
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: ledger, controller: true}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: ledger}
    template:
      metadata:
        labels: {app: ledger}
      spec:
        containers:
        - {name: main, image: 'images.example/app:1'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: ledger-7d9-0
    namespace: shop
    labels: {app: ledger}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: ledger-7d9, controller: true}
  spec:
    containers:
    - {name: main, image: 'images.example/app:1'}
    nodeName: workers-3
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: ledger, namespace: shop}
  spec:
    minAvailable: 1
    selector:
      matchLabels: {app: ledger}
  status: {observedGeneration: 1, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
