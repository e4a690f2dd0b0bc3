# GitHub and Gitea both read this folder, so the file uses only what both can run.
name: ci

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  archives:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Build the archives of the tagged version
        run: |
          make dist-all
          test -f "dist/mcpctl-tiers-$GITHUB_REF_NAME-linux-amd64.tar.gz"
      # Their artifact services differ, but both take a draft release and its files in this way.
      - name: Attach them to a draft release
        env:
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: |
          api() { curl --fail-with-body --silent --show-error --header "Authorization: token $TOKEN" "$@"; }
          releases=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/releases
          release=$(api --header 'Content-Type: application/json' --data "$(jq -n '{tag_name: env.GITHUB_REF_NAME, name: env.GITHUB_REF_NAME, draft: true}')" "$releases")
          upload=$(jq -r '.upload_url | sub("[{].*"; "")' <<<"$release")
          for file in dist/*.tar.gz dist/checksums.txt; do
            api --header 'Content-Type: application/octet-stream' --data-binary "@$file" "$upload?name=${file#dist/}" >/dev/null
          done
