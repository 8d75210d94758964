# Six nodes stay at 3% requested: the policy is WhenEmpty, and each has one small pod (aws/karpenter-provider-aws#7411).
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
      consolidationPolicy: WhenEmpty
      budgets:
      - {nodes: 10%}
    template:
      spec:
        expireAfter: Never
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
        requirements: []
  status:
    resources: {cpu: '48', nodes: '6'}
    conditions:
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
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
- apiVersion: v1
  kind: Node
  metadata:
    name: apps-4
    labels: {karpenter.sh/nodepool: apps, karpenter.sh/initialized: 'true'}
  spec: {providerID: 'aws:///zone-a/i-apps4'}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: apps-4
    labels: {karpenter.sh/nodepool: apps}
  spec: {expireAfter: Never}
  status:
    nodeName: apps-4
    providerID: aws:///zone-a/i-apps4
    conditions:
    - {type: Launched, status: 'True', reason: Launched, lastTransitionTime: AGO(90)}
    - {type: Registered, status: 'True', reason: Registered, lastTransitionTime: AGO(90)}
    - {type: Initialized, status: 'True', reason: Initialized, lastTransitionTime: AGO(90)}
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
- apiVersion: v1
  kind: Node
  metadata:
    name: apps-5
    labels: {karpenter.sh/nodepool: apps, karpenter.sh/initialized: 'true'}
  spec: {providerID: 'aws:///zone-a/i-apps5'}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: apps-5
    labels: {karpenter.sh/nodepool: apps}
  spec: {expireAfter: Never}
  status:
    nodeName: apps-5
    providerID: aws:///zone-a/i-apps5
    conditions:
    - {type: Launched, status: 'True', reason: Launched, lastTransitionTime: AGO(90)}
    - {type: Registered, status: 'True', reason: Registered, lastTransitionTime: AGO(90)}
    - {type: Initialized, status: 'True', reason: Initialized, lastTransitionTime: AGO(90)}
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
- apiVersion: v1
  kind: Node
  metadata:
    name: apps-6
    labels: {karpenter.sh/nodepool: apps, karpenter.sh/initialized: 'true'}
  spec: {providerID: 'aws:///zone-a/i-apps6'}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: apps-6
    labels: {karpenter.sh/nodepool: apps}
  spec: {expireAfter: Never}
  status:
    nodeName: apps-6
    providerID: aws:///zone-a/i-apps6
    conditions:
    - {type: Launched, status: 'True', reason: Launched, lastTransitionTime: AGO(90)}
    - {type: Registered, status: 'True', reason: Registered, lastTransitionTime: AGO(90)}
    - {type: Initialized, status: 'True', reason: Initialized, lastTransitionTime: AGO(90)}
    - {type: Ready, status: 'True', reason: Ready, lastTransitionTime: AGO(90)}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: api, namespace: shop}
  spec:
    replicas: 6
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
            requests: {cpu: 300m}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: api-7d9
    namespace: shop
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: api, controller: true}
  spec:
    replicas: 6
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
            requests: {cpu: 300m}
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
        requests: {cpu: 300m}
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
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 300m}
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
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 300m}
    nodeName: apps-3
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-7d9-3
    namespace: shop
    labels: {app: api}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 300m}
    nodeName: apps-4
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-7d9-4
    namespace: shop
    labels: {app: api}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 300m}
    nodeName: apps-5
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-7d9-5
    namespace: shop
    labels: {app: api}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 300m}
    nodeName: apps-6
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
