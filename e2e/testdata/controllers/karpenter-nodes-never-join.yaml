# Status should warn: machines with the new image never register, and the NodePool's own condition says so
# (aws/karpenter-provider-aws#3979). The condition is from Karpenter's source; the severity is model-labelled.
# source: karpenter
# run: status
# expect: error: .*do not join the cluster: Failed to register node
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
    resources: {cpu: '32', nodes: '4'}
    conditions:
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
    - {type: NodeClassReady, status: 'True', reason: NodeClassReady, lastTransitionTime: AGO(90)}
    - {type: NodeRegistrationHealthy, status: 'False', reason: RegistrationFailed, message: Failed to register node, lastTransitionTime: AGO(50)}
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
- apiVersion: v1
  kind: Node
  metadata:
    name: apps-3
    labels: {karpenter.sh/nodepool: apps, karpenter.sh/initialized: 'true'}
  spec: {providerID: 'aws:///zone-a/i-apps3'}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: apps-3
    labels: {karpenter.sh/nodepool: apps}
  spec: {expireAfter: Never}
  status:
    nodeName: apps-3
    providerID: aws:///zone-a/i-apps3
    conditions:
    - {type: Launched, status: 'True', reason: Launched, lastTransitionTime: AGO(90)}
    - {type: Registered, status: 'True', reason: Registered, lastTransitionTime: AGO(90)}
    - {type: Initialized, status: 'True', reason: Initialized, lastTransitionTime: AGO(90)}
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
    - {type: Drifted, status: 'True', reason: AMIDrift, lastTransitionTime: AGO(90)}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: apps-new1
    labels: {karpenter.sh/nodepool: apps}
  spec: {expireAfter: Never}
  status:
    providerID: aws:///zone-a/i-new1
    conditions:
    - {type: Launched, status: 'True', reason: Launched, lastTransitionTime: AGO(14)}
    - {type: Registered, status: Unknown, reason: NodeNotFound, message: no node has registered, lastTransitionTime: AGO(14)}
    - {type: Initialized, status: Unknown, reason: NodeNotFound, lastTransitionTime: AGO(14)}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: api, namespace: shop}
  spec:
    replicas: 3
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
    replicas: 3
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
    nodeName: apps-1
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
    nodeName: apps-2
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-7d9-2
    namespace: shop
    labels: {app: api}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9, controller: true}
  spec:
    containers:
    - {name: main, image: 'images.example/app:1'}
    nodeName: apps-3
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
