#!/usr/bin/env bash
# qa/release.sh DIR [PYTHON...]: release the example framework beside this project's frontend,
# verify the wheelhouse, and install it offline for each Python.
set -euo pipefail
out=$(realpath -m "${1:?usage: $0 DIR [PYTHON...]}")
shift
[ $# -gt 0 ] || set -- python3
cd "$(dirname "$0")/.."
source qa/venv.sh .venv release
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python -m pip wheel --quiet --no-deps --wheel-dir "$work/add" . packaging
pythons=()
for exe in "$@"; do
  pythons+=(--python "$exe")
  rm -rf "$work/example" && cp -r examples/tinynn "$work/example"
  CUDNN_VENDOR_ROOT=$PWD python -m pip --python "$(command -v "$exe")" wheel --quiet --no-deps \
    --find-links "$work/add" --wheel-dir "$work/add" "$work/example"
done

cudnn-vendor release "$out" "${pythons[@]}" --add "$work"/add/*.whl
cudnn-vendor verify "$out" "${pythons[@]}"

for exe in "$@"; do
  "$exe" -m venv --clear --without-pip "$work/user"
  # At run time the shim needs only `packaging`, so the build tool's own requirements are left out.
  python -m pip --python "$work/user" install --quiet --no-index --no-deps --require-hashes \
    --find-links "$out" --requirement "$out/requirements.txt"
  "$work/user/bin/python" -I -c '
import sys, tinynn

print(sys.version.split()[0], tinynn.frontend.import_cudnn_frontend())'
done
