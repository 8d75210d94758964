version: 1
sources:
  - {cloud: ionos, name: prod, tokenEnv: IONOS_PROD_TOKEN}
  - {cloud: eks, profile: prod, regions: [eu-west-1], readOnly: true}
  - {cloud: gke, projects: [acme], clusterContexts: {shop: shop-via-bastion}}
  - {cloud: ibm, apiKeyEnv: IC_API_KEY}
  - {cloud: kube, contexts: [lab]}
terraform:
  - {dir: ~/infra/prod, varFiles: [prod.tfvars], workspace: prod}
  - {dir: shop, stateCommand: [terraform, state, pull]}
readOnly: false
refresh: 30s
theme: light
