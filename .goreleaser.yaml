# "goreleaser release --snapshot --clean" builds everything into dist/.
version: 2
project_name: tend

before:
  hooks:
    - rm -rf .tools/share
    - go run ./tools/docgen -share .tools/share
    - gzip -9nr .tools/share/man

builds:
  - main: ./cmd/tend
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/tend/tend/internal/version.stamp=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

# A newer binary replaces an older daemon, so snapshots must sort by time.
snapshot:
  version_template: "{{ incpatch .Version }}-0.{{ .CommitTimestamp }}.g{{ .ShortCommit }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*
      - docs/*
      - { src: .tools/share/completions/*, dst: completions }
      - { src: .tools/share/man/*, dst: man }
      - { src: packaging/tend.service, dst: systemd, strip_parent: true }
      - { src: packaging/tend.plist, dst: launchd, strip_parent: true }

nfpms:
  - formats: [deb]
    maintainer: The tend authors
    homepage: https://github.com/tend/tend
    license: MIT
    section: devel
    priority: optional
    description: |-
      process supervisor for AI agents
      tend keeps one list of everything that agents and people leave running.
      It knows when a server is ready, keeps its output, and stops its whole tree.
    suggests: [openssh-client]
    contents:
      - { src: .tools/share/completions/tend.bash, dst: /usr/share/bash-completion/completions/tend }
      - { src: .tools/share/completions/_tend, dst: /usr/share/zsh/vendor-completions/_tend }
      - { src: .tools/share/completions/tend.fish, dst: /usr/share/fish/vendor_completions.d/tend.fish }
      - { src: .tools/share/man/*, dst: /usr/share/man/man1/ }
      - { src: packaging/tend.service, dst: /usr/lib/systemd/user/tend.service }
      - { src: docs, dst: /usr/share/doc/tend, type: tree }
      - { src: LICENSE, dst: /usr/share/doc/tend/copyright }

release:
  github: { owner: tend, name: tend }

checksum:
  name_template: checksums.txt
