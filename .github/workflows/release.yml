name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    # The oldest image, since runner needs a glibc no older than the one that built it.
    runs-on: ubuntu-22.04
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      # With its history, since `cargo install --git` cannot read a shallow clone.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag, the version and the changelog agree
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version = \"$version\"" Cargo.toml
          grep -Fx "## $version" CHANGELOG.md
      - name: Make the archive, and run it outside the checkout
        run: make dist test-install
      - name: Write its checksum
        working-directory: target/dist
        run: sha256sum -- *.tar.gz > SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: |
            target/dist/*.tar.gz
            target/dist/SHA256SUMS
          if-no-files-found: error

  # A job apart, so that no build script runs with the right to write.
  draft:
    needs: archive
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archive
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          changelog=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "runner ${GITHUB_REF_NAME#v}" \
            --notes "The [changelog]($changelog) has what is new, and the steps to upgrade." ./*.tar.gz SHA256SUMS
