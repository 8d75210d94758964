# An emptyDir on disk keeps the node; one in memory does not.
# node: web-1 kept local-storage shop/cache-0
# node: web-2 removable
# node: web-3 kept busy
apiVersion: v1
kind: List
items:
- &node
  apiVersion: v1
  kind: Node
  metadata: {name: web-1, labels: &web {eks.amazonaws.com/nodegroup: web}}
  status: {capacity: &size {cpu: '4', memory: 16Gi, pods: '110'}, allocatable: *size}
- {<<: *node, metadata: {name: web-2, labels: *web}}
- {<<: *node, metadata: {name: web-3, labels: *web}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: cache, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: &cache {app: cache}}
    template:
      metadata: {labels: *cache}
      spec: &cache-spec
        containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 200m}}}]
        volumes: [{name: scratch, emptyDir: {}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: cache-0, namespace: shop, labels: *cache, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cache, controller: true}]}
  spec: {<<: *cache-spec, nodeName: web-1}
  status: &running {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: api, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: &api {app: api}}
    template:
      metadata: {labels: *api}
      spec: &api-spec
        containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 200m}}}]
        volumes: [{name: scratch, emptyDir: {medium: Memory}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: api-0, namespace: shop, labels: *api, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]}
  spec: {<<: *api-spec, nodeName: web-2}
  status: *running
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: store, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: &store {app: store}}
    template:
      metadata: {labels: *store}
      spec: &store-spec
        containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 2400m}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: store-0, namespace: shop, labels: *store, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: store, controller: true}]}
  spec: {<<: *store-spec, nodeName: web-3}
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
