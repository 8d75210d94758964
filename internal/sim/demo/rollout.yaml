# A rollout to try on the demo's fleet: poolguard rollout plan rollout.yaml
name: spring
to: "1.34"
# The demo's Terraform would shrink some of these pools, which is its other lesson.
accept: [terraform-downscale]
stages:
  - name: canary
    clusters: ["ibm/bank"]
    soak: 20s
  - name: production
    clusters: ["aks/crm", "gke/data"]
    parallel: 2
    approval: true
