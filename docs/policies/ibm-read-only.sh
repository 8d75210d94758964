# Viewer is the platform role. Reader is the service access role, which becomes RBAC in each cluster.
ibmcloud iam access-group-create poolguard-read-only
ibmcloud iam access-group-policy-create poolguard-read-only --service-name containers-kubernetes --roles Viewer,Reader
