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

python -m pip wheel --quiet --no-deps --wheel-dir "$work" .
python -m pip wheel --quiet --wheel-dir "$work/add" packaging
pythons=()
for exe in "$@"; do
  pythons+=(--python "$exe")
  rm -rf "$work/example" && cp -rL examples/tinynn "$work/example"
  sed -i "s|file:///PATH/TO/cudnn-vendor|file://$(echo "$work"/cudnn_vendor-*.whl)|" "$work/example/pyproject.toml"
  CUDNN_VENDOR_ROOT=$PWD python -m pip --python "$(command -v "$exe")" wheel --quiet --no-deps \
    --wheel-dir "$work/add" "$work/example"
done

cudnn-vendor release "$out" "${pythons[@]}" --add "$work"/add/*.whl
cudnn-vendor verify "$out" "${pythons[@]}"

for exe in "$@"; do
  "$exe" -m venv --clear --without-pip "$work/user"
  python -m pip --python "$work/user" install --quiet --no-index --require-hashes \
    --find-links "$out" --requirement "$out/requirements.txt"
  "$work/user/bin/python" -I -c '
import sys, tinynn

print(sys.version.split()[0], tinynn.frontend.import_cudnn_frontend())'
done
