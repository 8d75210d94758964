# A running pod marked on-completion keeps its node, although the autoscaler counts that node as a candidate.
# node: web-1 kept pod-annotation shop/report-0
# node: web-2 kept busy
apiVersion: v1
kind: List
items:
- &node
  apiVersion: v1
  kind: Node
  metadata: {name: web-1, labels: &web {eks.amazonaws.com/nodegroup: web}}
  status: {capacity: &size {cpu: '4', memory: 16Gi, pods: '110'}, allocatable: *size}
- {<<: *node, metadata: {name: web-2, labels: *web}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: report, namespace: shop}
  spec:
    template:
      metadata: {labels: &report {app: report}, annotations: &report-notes {cluster-autoscaler.kubernetes.io/safe-to-evict: on-completion}}
      spec: &report-spec
        containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: 200m}}}]
        restartPolicy: Never
- apiVersion: v1
  kind: Pod
  metadata: {name: report-0, namespace: shop, labels: *report, annotations: *report-notes, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report, controller: true}]}
  spec: {<<: *report-spec, nodeName: web-1}
  status: &running {phase: Running, conditions: [{type: Ready, status: 'True'}]}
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
  spec: {<<: *store-spec, nodeName: web-2}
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
              ready: 2
              suspended: 0
              total: 2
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
          cloudProviderTarget: 2
          lastProbeTime: AGO(0)
          lastTransitionTime: AGO(5)
          maxSize: 6
          minSize: 1
          nodeCounts:
            longUnregistered: 0
            registered:
              notStarted: 0
              ready: 2
              suspended: 0
              total: 2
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
