name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@latest && echo "$HOME/go/bin" >>"$GITHUB_PATH"
      - run: .ci/run
      # The job's own log has only the counts of the parts that passed.
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: logs
          path: target/ci/logs/*.log

  # The oldest Rust that Cargo.toml allows, on each system.
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - name: Install the oldest Rust that is claimed
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      # GitHub sets CI, so a test that finds no Python fails, and is not skipped.
      - run: cargo test --locked
      - name: The action builds retrylab and runs it
        uses: ./
        with:
          arguments: scenario all
