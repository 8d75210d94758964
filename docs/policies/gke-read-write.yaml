# gcloud iam roles create poolguardReadWrite --project PROJECT --file gke-read-write.yaml
title: poolguard read-write
stage: GA
includedPermissions:
  - container.clusters.list
  - container.clusters.get
  - container.clusters.connect
  - container.operations.list
  - compute.instanceGroupManagers.list
  - compute.instanceGroupManagers.get
  - compute.machineTypes.get
  - compute.regions.get
  - compute.subnetworks.get
  - container.clusters.update
  # Only `poolguard replace` needs this.
  - compute.instanceGroupManagers.update
