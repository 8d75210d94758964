name: poolguard check
description: Fail if the next Terraform apply could shrink a Kubernetes node pool, and annotate the line.
inputs:
  directory:
    description: A root module, or a repository that holds some.
    default: .
  fail-on:
    description: The lowest severity that fails the step, error or warning.
    default: warning
  baseline:
    description: A file of known findings, which do not fail the step.
    default: ""
  exclude:
    description: Globs of directories or files to leave out, one on a line.
    default: ""
  plan:
    description: A file from terraform show -json.
    default: ""
  offline:
    description: With false, the clouds are asked for the live sizes, through the job's logins.
    default: "true"
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with: {go-version: "1.26", check-latest: true, cache: false}
    - name: Build poolguard
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/poolguard" .
    - name: Check
      shell: bash
      # Inputs reach the script as variables, so that none is ever run as a command.
      env:
        DIRECTORY: ${{ inputs.directory }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASELINE: ${{ inputs.baseline }}
        EXCLUDE: ${{ inputs.exclude }}
        PLAN: ${{ inputs.plan }}
        OFFLINE: ${{ inputs.offline }}
      run: |
        flags=(--output=github "--fail-on=$FAIL_ON" "--offline=$OFFLINE" ${BASELINE:+"--baseline=$BASELINE"} ${PLAN:+"--plan=$PLAN"})
        while read -r glob; do
          flags+=(${glob:+"--exclude=$glob"})
        done <<<"$EXCLUDE"
        "$RUNNER_TEMP/poolguard" check "${flags[@]}" -- "$DIRECTORY"
