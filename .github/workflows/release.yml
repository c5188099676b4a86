# A tag such as v0.1.0 makes a draft release, with a binary and a wheel for each system. A run by hand only builds them.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          # On Linux it builds in a container with an old C library, so that the binary runs on old systems too.
          manylinux: "2_28"
          args: --release --out wheels
      - name: Try the wheel, and pack its binary
        env:
          TARGET: ${{ matrix.target }}
        run: |
          python -m pip install --no-index wheels/*.whl
          retrylab scenario all
          retrylab check-client --scenario response-lost -- python examples/clients/safe.py
          if [ "$GITHUB_REF_TYPE" = tag ]; then test "$(retrylab --version)" = "retrylab ${GITHUB_REF_NAME#v}"; fi
          mkdir release "retrylab-$TARGET"
          python -m zipfile --extract wheels/*.whl unpacked
          cp unpacked/*.data/scripts/retrylab* LICENSE "retrylab-$TARGET"
          chmod +x "retrylab-$TARGET"/retrylab*
          tar -czf "release/retrylab-$TARGET.tar.gz" "retrylab-$TARGET"
          cp wheels/*.whl release
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: release

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum retrylab-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes retrylab-* SHA256SUMS
