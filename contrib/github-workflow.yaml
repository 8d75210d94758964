# Copy this to .github/workflows in the repository of your Terraform code, and name your own copy of poolguard.
name: poolguard
on: pull_request
permissions: {contents: read}
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: YOUR-ORGANIZATION/poolguard@main
        with:
          directory: infra
          exclude: examples
