# Nothing here uploads anything. .ci/packages builds the part of it that is for linux/amd64.
version: 2
project_name: poolguard

before:
  hooks:
    - go run ./internal/cli/manual manual

builds:
  - goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    # These are the two libraries' own switches for features that look methods up by name, which keeps every method linked.
    tags: [grpcnotrace, validator_novalidatefn]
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
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*.md
      - docs/demo.gif
      - docs/policies/*
      - contrib/*
      - deploy/*
      - schemas/*.json
      - {src: manual/completions/*, dst: completions}
      - {src: manual/man1/*, dst: man1}

nfpms:
  - formats: [deb, rpm]
    description: &description Show Kubernetes node pools across clouds, and upgrade them without losing capacity
    maintainer: The poolguard authors
    license: MIT
    section: admin
    recommends: [ca-certificates]
    contents:
      - {src: poolguard, dst: /usr/bin/kubectl-poolguard, type: symlink}
      - {src: manual/completions/poolguard.bash, dst: /usr/share/bash-completion/completions/poolguard}
      - {src: manual/completions/poolguard.fish, dst: /usr/share/fish/vendor_completions.d/poolguard.fish}
      - {src: manual/completions/poolguard.zsh, dst: /usr/share/zsh/vendor-completions/_poolguard, packager: deb}
      - {src: manual/completions/poolguard.zsh, dst: /usr/share/zsh/site-functions/_poolguard, packager: rpm}
      - {src: manual/man1/*, dst: /usr/share/man/man1/}
      - {src: schemas/*.json, dst: /usr/share/poolguard/schemas/}
      - {src: LICENSE, dst: /usr/share/doc/poolguard/copyright}

sboms:
  - artifacts: archive
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

krews:
  - repository: {owner: poolguard, name: krew-index}
    skip_upload: true
    homepage: &homepage https://github.com/poolguard/poolguard
    short_description: Show and safely upgrade node pools
    description: *description

homebrew_casks:
  - repository: {owner: poolguard, name: homebrew-tap}
    skip_upload: true
    homepage: *homepage
    description: *description
    manpages: [man1/poolguard.1.gz]
    completions: {bash: completions/poolguard.bash, zsh: completions/poolguard.zsh, fish: completions/poolguard.fish}

dockers:
  - goarch: amd64
    dockerfile: deploy/Dockerfile
    image_templates: ["poolguard:{{ .Version }}-amd64"]
    build_flag_templates: [--platform=linux/amd64]
    skip_push: true
  - goarch: arm64
    dockerfile: deploy/Dockerfile
    image_templates: ["poolguard:{{ .Version }}-arm64"]
    build_flag_templates: [--platform=linux/arm64]
    skip_push: true

checksum:
  name_template: checksums.txt

release:
  github:
    owner: poolguard
    name: poolguard
