apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: apps}
spec:
  limits: {cpu: 16}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: []
status:
  resources: {cpu: "4", nodes: "1"}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: empty}
spec:
  disruption:
    consolidateAfter: 1m
    budgets:
      - {nodes: "0", schedule: "0 9 * * mon-fri", duration: 8h}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: []
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: apps-1
  labels: {karpenter.sh/nodepool: apps, karpenter.sh/capacity-type: spot}
spec:
  expireAfter: 1h
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
  requirements: []
status:
  nodeName: node-1
  providerID: aws:///zone-a/i-1
  conditions:
    - {type: Initialized, status: "True", reason: Initialized, message: "", lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels: {karpenter.sh/nodepool: apps}
spec: {providerID: "aws:///zone-a/i-1"}
status:
  conditions: [{type: Ready, status: "True"}]
  nodeInfo: {kubeletVersion: v1.34.1}
