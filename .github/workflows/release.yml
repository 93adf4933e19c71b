# A tag such as v1.2.3 makes a draft release, with an archive for each platform.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  vulnerabilities:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - run: .ci/vulnerabilities https://vuln.go.dev

  archive:
    strategy:
      matrix:
        # A binary needs the glibc that it was built with, or a later one. Debian 12 has 2.36.
        include:
          - {runner: ubuntu-24.04, container: "buildpack-deps:bookworm"}
          - {runner: ubuntu-24.04-arm, container: "buildpack-deps:bookworm"}
          - {runner: macos-15-intel}
          - {runner: macos-15}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 40
    env:
      GOFLAGS: -trimpath
      MACOSX_DEPLOYMENT_TARGET: "13.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - name: Build the archive
        run: .ci/release dist "$GITHUB_REF_NAME"
      # Where the runner has no PostgreSQL, this also tries the download.
      - name: Run the built-in suite from it
        run: .ci/try-install dist/*.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    needs: [vulnerabilities, archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Make the draft
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cat ./*.sha256 > checksums.txt
          sha256sum --check checksums.txt
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.gz checksums.txt
