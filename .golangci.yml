version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: internal/upgrade/(machine|operation)/}
      - {linters: [forbidigo], path: _test\.go}
  settings:
    lll: {line-length: 140, tab-width: 4}
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the machine has no clock; the driver passes the time in
        - pattern: ^fmt\.F?[Pp]rint
          msg: the machine does no I/O
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # Imports point left:
    #   model <- transport, config, health, terraform, report <- clouds <- kube
    #     <- record, check, each cloud <- fleet, upgrade <- app <- ui, cli <- main
    # Each rule denies all of our packages and allows those to its left.
    depguard:
      rules:
        model:
          list-mode: lax
          files: ["**/internal/model/*.go", "!$test"]
          deny: &ours
            - pkg: github.com/poolguard/poolguard
              desc: imports point left; see docs/architecture.md
        base:
          list-mode: lax
          files:
            - "**/internal/transport/**"
            - "**/internal/config/**"
            - "**/internal/health/*.go"
            - "**/internal/report/*.go"
            - "**/internal/report/timeline/**"
            - "**/internal/filter/**"
            - "!$test"
          allow: [github.com/poolguard/poolguard/internal/model, github.com/poolguard/poolguard/internal/textfile]
          deny: *ours
        scaling-is-pure:
          list-mode: lax
          files: ["**/internal/health/scaling/**", "!$test"]
          allow: [github.com/poolguard/poolguard/internal/model, github.com/poolguard/poolguard/internal/forecast]
          deny: *ours
        kubeobject:
          list-mode: lax
          files: ["**/internal/kube/kubeobject/**", "!$test"]
          allow: [github.com/poolguard/poolguard/internal/model, github.com/poolguard/poolguard/internal/transport]
          deny: *ours
        terraform:
          list-mode: lax
          files: ["**/internal/terraform/**", "!**/internal/terraform/check/**", "!$test"]
          allow:
            - github.com/poolguard/poolguard/internal/model
            - github.com/poolguard/poolguard/internal/terraform
            - github.com/poolguard/poolguard/internal/textfile
          deny: *ours
        terraform-rules-are-pure:
          list-mode: lax
          files: ["**/internal/terraform/rules/**", "**/internal/terraform/tfmodel/**", "!$test"]
          allow: [github.com/poolguard/poolguard/internal/model, github.com/poolguard/poolguard/internal/terraform/tfmodel]
          deny: *ours
        sim:
          list-mode: lax
          files: ["**/internal/sim/**", "!$test"]
          allow:
            - github.com/poolguard/poolguard/internal/model
            - github.com/poolguard/poolguard/internal/config
            - github.com/poolguard/poolguard/internal/sim
          deny: *ours
        clouds-and-kube:
          list-mode: lax
          files: ["**/internal/clouds/*.go", "**/internal/kube/**", "!$test"]
          allow:
            - github.com/poolguard/poolguard/internal/model
            - github.com/poolguard/poolguard/internal/transport
            - github.com/poolguard/poolguard/internal/parallel
            - github.com/poolguard/poolguard/internal/textfile
            - github.com/poolguard/poolguard/internal/config
            - github.com/poolguard/poolguard/internal/kube/kubeobject
            - github.com/poolguard/poolguard/internal/clouds$
            - github.com/poolguard/poolguard/internal/forecast/inventory
          deny: *ours
        forecast:
          list-mode: lax
          files: ["**/internal/forecast/**", "!$test"]
          allow: [github.com/poolguard/poolguard/internal/model, github.com/poolguard/poolguard/internal/forecast]
          deny:
            - {pkg: github.com/poolguard/poolguard, desc: imports point left; see docs/architecture.md}
            - {pkg: k8s.io/client-go, desc: the forecast is pure; kube reads the objects}
        record-and-check:
          list-mode: lax
          files:
            - "**/internal/record/**"
            - "**/internal/terraform/check/**"
            - "**/internal/clouds/karpenter/**"
            - "!$test"
          allow:
            - github.com/poolguard/poolguard/internal/model
            - github.com/poolguard/poolguard/internal/transport
            - github.com/poolguard/poolguard/internal/parallel
            - github.com/poolguard/poolguard/internal/textfile
            - github.com/poolguard/poolguard/internal/config
            - github.com/poolguard/poolguard/internal/health
            - github.com/poolguard/poolguard/internal/terraform
            - github.com/poolguard/poolguard/internal/report
            - github.com/poolguard/poolguard/internal/clouds$
            - github.com/poolguard/poolguard/internal/kube
            - github.com/poolguard/poolguard/internal/record
          deny: *ours
        each-cloud:
          list-mode: lax
          files:
            - "**/internal/clouds/*/*.go"
            - "!**/internal/clouds/cloudtest/**"
            - "!**/internal/clouds/karpenter/**"
            - "!**/internal/clouds/providers/**"
            - "!$test"
          allow:
            - github.com/poolguard/poolguard/internal/model
            - github.com/poolguard/poolguard/internal/transport
            - github.com/poolguard/poolguard/internal/parallel
            - github.com/poolguard/poolguard/internal/textfile
            - github.com/poolguard/poolguard/internal/config
            - github.com/poolguard/poolguard/internal/kube/kubeobject
            - github.com/poolguard/poolguard/internal/clouds$
            - github.com/poolguard/poolguard/internal/clouds/cloudkit
          deny: *ours
        fleet-and-upgrade:
          list-mode: lax
          files: ["**/internal/fleet/**", "**/internal/upgrade/**", "!**/internal/upgrade/brief/**", "!$test"]
          allow:
            - github.com/poolguard/poolguard/internal/model
            - github.com/poolguard/poolguard/internal/transport
            - github.com/poolguard/poolguard/internal/parallel
            - github.com/poolguard/poolguard/internal/textfile
            - github.com/poolguard/poolguard/internal/health
            - github.com/poolguard/poolguard/internal/clouds$
            - github.com/poolguard/poolguard/internal/kube
            - github.com/poolguard/poolguard/internal/record
            - github.com/poolguard/poolguard/internal/terraform/check
            - github.com/poolguard/poolguard/internal/forecast
            - github.com/poolguard/poolguard/internal/clouds/karpenter
            - github.com/poolguard/poolguard/internal/upgrade/
          deny: *ours
        rollout:
          list-mode: lax
          files: ["**/internal/rollout/**", "**/internal/upgrade/brief/**", "**/internal/report/notify/**", "!$test"]
          deny:
            - {pkg: github.com/poolguard/poolguard/internal/app, desc: imports point left}
            - {pkg: github.com/poolguard/poolguard/internal/cli, desc: imports point left}
            - {pkg: github.com/poolguard/poolguard/internal/clouds/, desc: a rollout names no cloud}
            - {pkg: github.com/poolguard/poolguard/ui, desc: imports point left}
        machine-is-pure:
          list-mode: strict
          files: ["**/internal/upgrade/machine/**", "**/internal/upgrade/operation/**", "!$test"]
          allow:
            - cmp
            - errors
            - fmt
            - maps
            - path
            - slices
            - strings
            - time
            - github.com/cenkalti/backoff
            - github.com/poolguard/poolguard/internal/model
            - github.com/poolguard/poolguard/internal/clouds$
            - github.com/poolguard/poolguard/internal/record$
            - github.com/poolguard/poolguard/internal/upgrade/machine
        app:
          list-mode: lax
          files: ["**/internal/app/**", "!$test"]
          deny:
            - {pkg: github.com/poolguard/poolguard/ui, desc: imports point left}
            - {pkg: github.com/poolguard/poolguard/internal/cli, desc: imports point left}
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/poolguard/poolguard/ui, desc: main hands the dashboard to cli}
        ui:
          list-mode: lax
          files: ["**/ui/*.go", "**/ui/internal/**", "!$test"]
          deny:
            - {pkg: github.com/poolguard/poolguard/internal/cli, desc: ui and cli share only app}
            - {pkg: github.com/poolguard/poolguard/internal/clouds/, desc: ui names no cloud}
        simulator-stays-out-of-the-product:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/internal/sim/**"
            - "!**/internal/clouds/cloudtest/**"
            - "!**/internal/cli/demo.go"
          deny:
            - {pkg: github.com/poolguard/poolguard/internal/sim, desc: only the demo command and tests use the simulator}
        cloudkit-is-for-clouds:
          list-mode: lax
          files: [$all, "!**/internal/clouds/*/*.go"]
          deny:
            - {pkg: github.com/poolguard/poolguard/internal/clouds/cloudkit, desc: only a cloud's own package uses these helpers}
        sdks-stay-in-their-cloud:
          list-mode: lax
          files: [$all, "!$test", "!**/internal/clouds/*/*.go"]
          deny:
            - {pkg: github.com/ionos-cloud, desc: only a cloud's own package imports its SDK}
            - {pkg: github.com/aws/, desc: only a cloud's own package imports its SDK}
            - {pkg: google.golang.org/api, desc: only a cloud's own package imports its SDK}
            - {pkg: github.com/IBM, desc: only a cloud's own package imports its SDK}
            - {pkg: github.com/Azure, desc: only a cloud's own package imports its SDK}

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
