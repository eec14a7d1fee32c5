name: Wheelhouse

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheelhouse:
    runs-on: ubuntu-24.04
    # The manylinux tag follows the glibc of the machine that builds.
    container: quay.io/pypa/manylinux_2_28_x86_64
    env:
      PYTHON: /opt/python/cp312-cp312/bin/python
      CUDNN_VENDOR_CACHE_DIR: /tmp/cudnn-vendor
    steps:
      - uses: actions/checkout@v4
      - name: Fetch the frontend
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          git submodule update --init --checkout
      - uses: actions/cache@v4
        with:
          path: /tmp/cudnn-vendor/v1/wheels
          key: cudnn-frontend-${{ hashFiles('cudnn-frontend.lock') }}
      - name: Assemble and verify
        run: qa/release.sh wheelhouse /opt/python/cp311-cp311/bin/python "$PYTHON"
      - uses: actions/upload-artifact@v4
        with:
          name: wheelhouse
          path: wheelhouse
