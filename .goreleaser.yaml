version: 2
project_name: poolguard

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish powershell; do go run . completion $shell > completions/poolguard.$shell; done'

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w
      - -X github.com/poolguard/poolguard/internal/cli.version={{ .Version }}
      - -X github.com/poolguard/poolguard/internal/cli.commit={{ .FullCommit }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, CONTRIBUTING.md, docs/*.md, docs/demo.gif, docs/alerts/*, docs/policies/*, completions/*]

checksum:
  name_template: checksums.txt

release:
  github:
    owner: poolguard
    name: poolguard
