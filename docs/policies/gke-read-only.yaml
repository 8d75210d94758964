# gcloud iam roles create poolguardReadOnly --project PROJECT --file gke-read-only.yaml
title: poolguard read-only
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
