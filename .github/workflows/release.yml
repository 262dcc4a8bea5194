# Tests and builds on every system. A tag such as v0.1.0 also makes a draft release, which a maintainer publishes.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux-x64, runner: ubuntu-22.04 }
          - { system: linux-arm64, runner: ubuntu-22.04-arm }
          - { system: macos-arm64, runner: macos-15 }
          - { system: macos-x64, runner: macos-15-intel }
          - { system: windows-x64, runner: windows-2022, suffix: .exe }
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      BINARY: target/release/notefold${{ matrix.suffix }}
      SYSTEM: ${{ matrix.system }}
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install the oldest supported Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - run: cargo test --locked
      - run: cargo build --release --locked
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$("$BINARY" --version)" = "notefold ${GITHUB_REF_NAME#v}"
      - name: Pack the archive and the bundle
        run: |
          name=$("$BINARY" --version | tr ' ' -)-$SYSTEM
          mkdir dist "$name"
          cp "$BINARY" README.md LICENSE "$name"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi
          packaging/mcpb/build.sh "$BINARY" "dist/$name.mcpb"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum notefold-* > SHA256SUMS
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes notefold-* SHA256SUMS
