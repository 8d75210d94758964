# A node with GPUs is judged by its GPUs alone, whatever its CPU.
# node: web-1 removable
# node: web-2 kept busy
# node: web-3 kept scale-down-disabled
apiVersion: v1
kind: List
items:
- &node
  apiVersion: v1
  kind: Node
  metadata: {name: web-1, labels: &web {eks.amazonaws.com/nodegroup: web}}
  status: {capacity: &size {cpu: '4', memory: 16Gi, pods: '110', nvidia.com/gpu: '4'}, allocatable: *size}
- {<<: *node, metadata: {name: web-2, labels: *web}}
- {<<: *node, metadata: {name: web-3, labels: *web, annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: encode, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: &encode {app: encode}}
    template:
      metadata: {labels: *encode}
      spec: &encode-spec
        containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 3000m, nvidia.com/gpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: encode-0, namespace: shop, labels: *encode, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: encode, controller: true}]}
  spec: {<<: *encode-spec, nodeName: web-1}
  status: &running {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: train, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: &train {app: train}}
    template:
      metadata: {labels: *train}
      spec: &train-spec
        containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 200m, nvidia.com/gpu: '3'}, limits: {nvidia.com/gpu: '3'}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: train-0, namespace: shop, labels: *train, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: train, controller: true}]}
  spec: {<<: *train-spec, nodeName: web-2}
  status: *running
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cluster-autoscaler, namespace: kube-system, labels: &autoscaler {app: cluster-autoscaler}}
  spec:
    selector: {matchLabels: *autoscaler}
    template:
      metadata: {labels: *autoscaler}
      spec:
        containers:
        - name: cluster-autoscaler
          image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.1
          command: [./cluster-autoscaler]
          args: [--cloud-provider=aws]
  status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: cluster-autoscaler-status
    namespace: kube-system
    annotations:
      cluster-autoscaler.kubernetes.io/last-updated: AGO(0)
  data:
    status: |
      autoscalerStatus: Running
      clusterWide:
        health:
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          nodeCounts:
            longUnregistered: 0
            registered:
              notStarted: 0
              ready: 3
              suspended: 0
              total: 3
              unready:
                resourceUnready: 0
                total: 0
            unregistered: 0
          status: Healthy
        scaleDown:
          candidates: 1
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: CandidatesPresent
        scaleUp:
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: NoActivity
      nodeGroups:
      - health:
          cloudProviderTarget: 3
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          maxSize: 6
          minSize: 1
          nodeCounts:
            longUnregistered: 0
            registered:
              notStarted: 0
              ready: 3
              suspended: 0
              total: 3
              unready:
                resourceUnready: 0
                total: 0
            unregistered: 0
          status: Healthy
        name: eks-web-6ac4f0d2-91b7-3e58-c2a0-7d15e8b94f36
        scaleDown:
          candidates: 1
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: CandidatesPresent
        scaleUp:
          backoffInfo: {}
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: NoActivity
      time: AGO(0)
