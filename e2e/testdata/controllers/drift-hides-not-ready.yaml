# Status should warn that the NodePool is not ready, so that it makes no node
# (aws/karpenter-provider-aws#7736, with drift added by us). From Karpenter's source.
# source: karpenter
# run: status
# expect: error: .*not ready: the node class has no usable subnet
apiVersion: v1
kind: List
items:
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata: {name: apps}
  spec:
    limits: {cpu: '400'}
    disruption:
      consolidateAfter: 1m
      consolidationPolicy: WhenEmptyOrUnderutilized
      budgets:
      - {nodes: 10%}
    template:
      spec:
        expireAfter: Never
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
        requirements: []
  status:
    resources: {cpu: '16', nodes: '2'}
    conditions:
    - {type: Ready, status: 'False', reason: UnhealthyDependents, message: NodeClassReady=False, lastTransitionTime: AGO(90)}
    - {type: NodeClassReady, status: 'False', reason: NodeClassNotReady, message: the node class has no usable subnet, lastTransitionTime: AGO(90)}
- apiVersion: v1
  kind: Node
  metadata:
    name: apps-1
    labels: {karpenter.sh/nodepool: apps, karpenter.sh/initialized: 'true'}
  spec: {providerID: 'aws:///zone-a/i-apps1'}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: apps-1
    labels: {karpenter.sh/nodepool: apps}
  spec: {expireAfter: Never}
  status:
    nodeName: apps-1
    providerID: aws:///zone-a/i-apps1
    conditions:
    - {type: Launched, status: 'True', reason: Launched, lastTransitionTime: AGO(90)}
    - {type: Registered, status: 'True', reason: Registered, lastTransitionTime: AGO(90)}
    - {type: Initialized, status: 'True', reason: Initialized, lastTransitionTime: AGO(90)}
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
    - {type: Drifted, status: 'True', reason: AMIDrift, lastTransitionTime: AGO(90)}
- apiVersion: v1
  kind: Node
  metadata:
    name: apps-2
    labels: {karpenter.sh/nodepool: apps, karpenter.sh/initialized: 'true'}
  spec: {providerID: 'aws:///zone-a/i-apps2'}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: apps-2
    labels: {karpenter.sh/nodepool: apps}
  spec: {expireAfter: Never}
  status:
    nodeName: apps-2
    providerID: aws:///zone-a/i-apps2
    conditions:
    - {type: Launched, status: 'True', reason: Launched, lastTransitionTime: AGO(90)}
    - {type: Registered, status: 'True', reason: Registered, lastTransitionTime: AGO(90)}
    - {type: Initialized, status: 'True', reason: Initialized, lastTransitionTime: AGO(90)}
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
    - {type: Drifted, status: 'True', reason: AMIDrift, lastTransitionTime: AGO(90)}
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
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: '6'}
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
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: '6'}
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
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: '6'}
  status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/2 nodes are available: 2 Insufficient cpu.', lastTransitionTime: AGO(45)}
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
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: '6'}
  status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/2 nodes are available: 2 Insufficient cpu.', lastTransitionTime: AGO(45)}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: db, namespace: shop}
  spec:
    replicas: 2
    selector:
      matchLabels: {app: db}
    template:
      metadata:
        labels: {app: db}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: '6'}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: db-7d9
    namespace: shop
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: db, controller: true}
  spec:
    replicas: 2
    selector:
      matchLabels: {app: db}
    template:
      metadata:
        labels: {app: db}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: '6'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-7d9-0
    namespace: shop
    labels: {app: db}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: db-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: '6'}
    nodeName: apps-1
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-7d9-1
    namespace: shop
    labels: {app: db}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: db-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: '6'}
    nodeName: apps-2
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
