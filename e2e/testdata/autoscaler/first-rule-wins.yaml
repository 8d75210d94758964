# A pod that breaks several rules gets the first: no controller, then its annotation, then local storage, then a budget.
# node: web-1 kept pod-not-replicated shop/notebook
# node: web-2 kept pod-annotation shop/queue-0
# node: web-3 kept local-storage shop/cache-0
# node: web-4 kept scale-down-disabled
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
- {<<: *node, metadata: {name: web-4, labels: *web, annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: notebook, namespace: shop, labels: {app: notebook}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}}
  spec:
    nodeName: web-1
    containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 200m}}}]
    volumes: [{name: scratch, emptyDir: {}}]
  status: &running {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: queue, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: &queue {app: queue}}
    template:
      metadata: {labels: *queue, annotations: &queue-notes {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}}
      spec: &queue-spec
        containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 200m}}}]
        volumes: [{name: scratch, emptyDir: {}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: queue-0, namespace: shop, labels: *queue, annotations: *queue-notes, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: queue, controller: true}]}
  spec: {<<: *queue-spec, nodeName: web-2}
  status: *running
- apiVersion: apps/v1
  kind: ReplicaSet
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
  metadata: {name: cache-0, namespace: shop, labels: *cache, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache, controller: true}]}
  spec: {<<: *cache-spec, nodeName: web-3}
  status: *running
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: cache, namespace: shop}
  spec: {minAvailable: 1, selector: {matchLabels: *cache}}
  status: {observedGeneration: 1, expectedPods: 1, currentHealthy: 1, desiredHealthy: 1, disruptionsAllowed: 0}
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
              ready: 4
              suspended: 0
              total: 4
              unready:
                resourceUnready: 0
                total: 0
            unregistered: 0
          status: Healthy
        scaleDown:
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: NoCandidates
        scaleUp:
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: NoActivity
      nodeGroups:
      - health:
          cloudProviderTarget: 4
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          maxSize: 6
          minSize: 1
          nodeCounts:
            longUnregistered: 0
            registered:
              notStarted: 0
              ready: 4
              suspended: 0
              total: 4
              unready:
                resourceUnready: 0
                total: 0
            unregistered: 0
          status: Healthy
        name: eks-web-6ac4f0d2-91b7-3e58-c2a0-7d15e8b94f36
        scaleDown:
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: NoCandidates
        scaleUp:
          backoffInfo: {}
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          status: NoActivity
      time: AGO(0)
