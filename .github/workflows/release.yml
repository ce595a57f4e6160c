name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # With this, cargo-binstall finds the archives of whichever repository made them.
  PKG_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}/{name}-{target}.tar.gz

jobs:
  manifest:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version in Cargo.toml
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')
          if [[ v$version != "$GITHUB_REF_NAME" ]]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but the version in Cargo.toml is $version"
            exit 1
          fi

  build:
    needs: manifest
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: cargo +stable install --locked --no-track --path . --target "$TARGET" --root staged
      - name: Pack
        run: |
          name="vibe-hooks-$TARGET"
          mv staged/bin "$name"
          cp README.md LICENSE CHANGELOG.md "$name"
          tar czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: vibe-hooks-*.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum vibe-hooks-*.tar.gz > SHA256SUMS
      - name: Publish, with the line that installs it
        run: |
          cat > notes.md <<EOF
          \`\`\`sh
          cargo binstall vibe-hooks --git $GITHUB_SERVER_URL/$GITHUB_REPOSITORY --pkg-url '$PKG_URL'
          vibe-hooks install
          \`\`\`
          EOF
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag \
            --notes-file notes.md --generate-notes vibe-hooks-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}

  install:
    needs: publish
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-binstall
      - run: cargo binstall vibe-hooks -y --manifest-path Cargo.toml --pkg-url "$PKG_URL" --strategies crate-meta-data
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: vibe-hooks --version
