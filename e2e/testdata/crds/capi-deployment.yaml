# The words in capitals are filled in for each pool, and each version of the API.
apiVersion: cluster.x-k8s.io/API_VERSION
kind: MachineDeployment
metadata:
  name: NAME
  namespace: default
  labels: {LABELS}
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"
spec:
  clusterName: prod
  replicas: 1
  selector: {matchLabels: {pool: NAME}}
  template:
    spec:
      clusterName: prod
      version: v1.32.9
      bootstrap: {dataSecretName: boot}
      infrastructureRef: {REFERENCE(infrastructure), kind: VSphereMachineTemplate, name: standard}
# No controller runs here, so every generation counts as observed.
status: {observedGeneration: 1000, replicas: 1, UP_TO_DATE: 1}
---
apiVersion: cluster.x-k8s.io/API_VERSION
kind: Machine
metadata:
  name: NAME-1
  namespace: default
  labels: {cluster.x-k8s.io/cluster-name: prod, cluster.x-k8s.io/deployment-name: NAME}
spec:
  clusterName: prod
  version: v1.32.9
  providerID: vsphere://NAME-1
  bootstrap: {dataSecretName: boot}
  infrastructureRef: {REFERENCE(infrastructure), kind: VSphereMachine, name: NAME-1}
status:
  phase: Running
  nodeRef: {name: NAME-1}
