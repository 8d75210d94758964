- id: poolguard-check
  name: poolguard check
  description: Fails if the next Terraform apply could shrink a Kubernetes node pool.
  language: golang
  entry: poolguard check
  args: [--offline, .]
  files: \.(tf|tofu|tfvars)(\.json)?$
  pass_filenames: false
