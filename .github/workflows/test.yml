name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
      - name: Let the tests have namespaces of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/cross
      # As root, since CI may skip no test, and sshd cannot run in a user namespace.
      - run: sudo --preserve-env env "PATH=$PATH" scripts/test

  # The other packages' tests are written for Linux's tools and /proc.
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go vet ./...
      - run: >-
          go test
          ./internal/sys/caller ./internal/sys/home ./internal/keeper ./internal/daemon/lifecycle
          ./internal/sys/logfile ./internal/daemon/store ./internal/sys/tree ./test/portable
