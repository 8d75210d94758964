# The Cluster "lab", with the MachineDeployment "workers" and the NodePools "apps" and "fixed". All are a version behind.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: LoopCluster
metadata: {name: lab, namespace: default}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: LoopControlPlane
metadata: {name: lab, namespace: default}
spec: {version: v1.34.3}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: lab, namespace: default}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LoopCluster, name: lab}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: LoopControlPlane, name: lab}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: LoopMachineTemplate
metadata: {name: standard, namespace: default}
spec: {template: {spec: {pool: workers, bootTime: 10s}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: LoopMachineTemplate
metadata: {name: newer, namespace: default}
spec: {template: {spec: {pool: workers, bootTime: 10s}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: LoopMachineTemplate
metadata: {name: broken, namespace: default}
spec: {template: {spec: {pool: workers, neverJoins: true}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: workers
  namespace: default
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "6"
spec:
  clusterName: lab
  replicas: 3
  selector: {matchLabels: {pool: workers}}
  template:
    metadata: {labels: {pool: workers}}
    spec:
      clusterName: lab
      version: v1.33.5
      bootstrap: {dataSecretName: unused}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LoopMachineTemplate, name: standard}
---
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: apps, annotations: {closedloop/kubelet-version: v1.33.5}}
spec: {nodeRegistrationDelay: 10s}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: apps}
spec:
  limits: {cpu: "32"}
  disruption: {consolidateAfter: 30s}
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: apps}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [medium]}]
---
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: fixed, annotations: {closedloop/kubelet-version: v1.33.5}}
spec: {nodeRegistrationDelay: 10s}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: fixed}
spec:
  replicas: 2
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: fixed}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [small]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, namespace: default}
spec:
  replicas: 6
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}, annotations: {closedloop/start-time: 5s}}
    spec:
      nodeSelector: {karpenter.sh/nodepool: apps}
      containers: [{name: main, image: images.example/shop, resources: {requests: {cpu: 1500m}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop, namespace: default}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: shop}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: default}
spec:
  replicas: 3
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}, annotations: {closedloop/start-time: 5s}}
    spec:
      nodeSelector: {nodepool: workers}
      tolerations: [{key: nodepool, value: workers}]
      containers: [{name: main, image: images.example/ledger, resources: {requests: {cpu: "1"}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ledger, namespace: default}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: ledger}}}
