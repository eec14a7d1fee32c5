#!/usr/bin/env bash
# qa/gpu.sh [WHEEL...]: on a machine with a GPU, run `doctor --gpu` and the handle tests with each
# frontend wheel, or with the project's own. The active Python needs this project, pytest, torch
# and a cuDNN backend. Nothing is installed into it.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
[ $# -gt 0 ] || set -- "$("$python" -m build_tools.cudnn_frontend wheel "$work")"

status=0
for wheel in "$@"; do
  echo "== $(basename "$wheel")"
  site=$(mktemp -d -p "$work")
  "$python" -m zipfile -e "$wheel" "$site"
  # The root is a folder that pins nothing, so the package accepts any version.
  run=(env "CUDNN_VENDOR_ROOT=$site" "PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH}" "$python" -m)
  "${run[@]}" cudnn_vendor_build doctor --gpu || status=1
  "${run[@]}" pytest -q -m "gpu or torch" tests/runtime/test_gpu.py tests/runtime/test_torch.py || status=1
done
exit $status
