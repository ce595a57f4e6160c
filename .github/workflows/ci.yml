name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_TERM_COLOR: always

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The real-client suite replays a week of work on this history.
          fetch-depth: 0
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt --no-self-update
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - uses: Swatinem/rust-cache@v2
      - if: runner.os != 'Windows'
        run: .ci/run
      # The real-client suite scripts a model that writes POSIX shell commands.
      - if: runner.os == 'Windows'
        run: cargo test --locked --no-fail-fast
