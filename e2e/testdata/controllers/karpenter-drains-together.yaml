# Preflight should warn: the budget lets Karpenter take two nodes at once, and it takes each out of the load balancers as its drain
# begins, so the gateway can lose both of its nodes in spite of its own budget (aws/karpenter-provider-aws#8741). The label is in
# Karpenter's source; that it caused the report's outage is model-labelled.
# source: karpenter
# run: preflight apps --to 1.34
# expect: ^exit 0: .*warning A workload would be down Deployment shop/gateway: Service gateway is reached only through 2 nodes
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
      - {nodes: 50%}
    template:
      spec:
        expireAfter: Never
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
        requirements: []
  status:
    resources: {cpu: '32', nodes: '4'}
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
    - {type: Drifted, status: 'True', reason: AMIDrift, lastTransitionTime: AGO(90)}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gateway, namespace: shop}
  spec:
    replicas: 2
    selector:
      matchLabels: {app: gateway}
    template:
      metadata:
        labels: {app: gateway}
      spec:
        containers:
        - {name: main, image: 'images.example/app:1'}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: gateway-7d9
    namespace: shop
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: gateway, controller: true}
  spec:
    replicas: 2
    selector:
      matchLabels: {app: gateway}
    template:
      metadata:
        labels: {app: gateway}
      spec:
        containers:
        - {name: main, image: 'images.example/app:1'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: gateway-7d9-0
    namespace: shop
    labels: {app: gateway}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: gateway-7d9, controller: true}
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
    name: gateway-7d9-1
    namespace: shop
    labels: {app: gateway}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: gateway-7d9, controller: true}
  spec:
    containers:
    - {name: main, image: 'images.example/app:1'}
    nodeName: apps-2
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: gateway, namespace: shop}
  spec:
    minAvailable: 1
    selector:
      matchLabels: {app: gateway}
  status: {observedGeneration: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2, disruptionsAllowed: 1}
- apiVersion: v1
  kind: Service
  metadata: {name: gateway, namespace: shop}
  spec:
    selector: {app: gateway}
    ports:
    - {port: 443}
    type: LoadBalancer
    externalTrafficPolicy: Local
