# The words in capitals are filled in for each version of the API.
apiVersion: cluster.x-k8s.io/API_VERSION
kind: Cluster
metadata: {name: prod, namespace: default}
spec:
  controlPlaneEndpoint: {host: prod.invalid, port: 6443}
  controlPlaneRef: {REFERENCE(controlplane), kind: KubeadmControlPlane, name: prod}
  topology:
    CLASS
    version: v1.33.5
    workers:
      machineDeployments:
        - {class: worker, name: other, replicas: 2}
        - class: worker
          name: md-0
          metadata:
            annotations:
              topology.cluster.x-k8s.io/defer-upgrade: ""
              cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
              cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"
---
apiVersion: controlplane.cluster.x-k8s.io/API_VERSION
kind: KubeadmControlPlane
metadata: {name: prod, namespace: default}
spec:
  version: v1.33.5
  kubeadmConfigSpec: {format: cloud-config}
  machineTemplate: CONTROL_PLANE_TEMPLATE
status: {version: v1.33.5}
---
apiVersion: cluster.x-k8s.io/API_VERSION
kind: MachinePool
metadata: {name: scale-set, namespace: default}
spec:
  clusterName: prod
  replicas: 2
  template:
    spec:
      clusterName: prod
      version: v1.33.5
      bootstrap: {dataSecretName: boot}
      infrastructureRef: {REFERENCE(infrastructure), kind: AzureMachinePool, name: scale-set}
status:
  nodeRefs: [{name: scale-set-0}]
