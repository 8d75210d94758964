# The forecast of a healthy MachineDeployment should be printed.
# source: capi
# run: forecast shop/workers
# expect: ^exit 0: .*none stranded, blocked or lost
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
    replicas: 3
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
    phase: Running
    observedGeneration: 1
    replicas: 3
    readyReplicas: 3
    availableReplicas: 3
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
  spec: {clusterName: shop, replicas: 3}
  status: {replicas: 3}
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
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: workers-a, controller: true}
  spec: {clusterName: shop, version: v1.33.4, providerID: 'vsphere://workers-3'}
  status:
    phase: Running
    nodeRef: {name: workers-3}
    conditions:
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
    - {type: NodeReady, status: 'True', reason: NodeReady, lastTransitionTime: AGO(90)}
- apiVersion: v1
  kind: Node
  metadata:
    name: workers-3
    annotations: {cluster.x-k8s.io/cluster-name: shop, cluster.x-k8s.io/machine: workers-3, cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: workers-a}
  spec: {providerID: 'vsphere://workers-3'}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: api, namespace: shop}
  spec:
    replicas: 2
    selector:
      matchLabels: {app: api}
    template:
      metadata:
        labels: {app: api}
      spec:
        containers:
        - {name: main, image: 'images.example/app:1'}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: api-7d9
    namespace: shop
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: api, controller: true}
  spec:
    replicas: 2
    selector:
      matchLabels: {app: api}
    template:
      metadata:
        labels: {app: api}
      spec:
        containers:
        - {name: main, image: 'images.example/app:1'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-7d9-0
    namespace: shop
    labels: {app: api}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9, controller: true}
  spec:
    containers:
    - {name: main, image: 'images.example/app:1'}
    nodeName: workers-1
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-7d9-1
    namespace: shop
    labels: {app: api}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9, controller: true}
  spec:
    containers:
    - {name: main, image: 'images.example/app:1'}
    nodeName: workers-2
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
