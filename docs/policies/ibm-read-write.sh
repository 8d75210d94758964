# Viewer and Operator are platform roles. Manager is the service access role, which becomes RBAC in each cluster.
ibmcloud iam access-group-create poolguard-read-write
ibmcloud iam access-group-policy-create poolguard-read-write --service-name containers-kubernetes --roles Viewer,Operator,Manager
