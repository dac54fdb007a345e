name: CI
on:
  push: { branches: [main] }
  pull_request:
permissions: { contents: read }

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The tests install Debian's servers as root, and some of them mount a small disk of their own.
    container: { image: "rust:1.95-bookworm", options: --privileged --init }
    env: { XDG_CACHE_HOME: /var/cache/ci }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - uses: actions/cache@v4
        with:
          path: /var/cache/ci
          key: ci-${{ hashFiles('Cargo.lock', 'tests/servers.d/**') }}
          restore-keys: ci-
      - run: rustup component add clippy rustfmt
      - run: .ci/run
