name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  ci:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # The part `cluster` needs root on Debian 12, which GitHub does not host.
        part: [lint, test, documents]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.part == 'lint'
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Allow the user namespaces that the tests and Chromium make
        if: matrix.part != 'lint'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run
        env:
          PART: ${{ matrix.part }}
        run: .ci/run "$PART"
