#!/usr/bin/env bash
# Make .venv, install the pinned cuDNN frontend into it, and import it through the shim.
# Arguments go to `install`. PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."
source qa/venv.sh .venv

options=()
if [ ! -f 3rdparty/cudnn-frontend/pyproject.toml ] &&
  ! GIT_TERMINAL_PROMPT=0 timeout 300 git submodule update --init --checkout; then
  echo "The submodule cannot be fetched, so the published wheel that the lock records is used." >&2
  echo "For later commands to do the same, run: export CUDNN_VENDOR_PREBUILT=1" >&2
  options=(--prebuilt)
fi

python -m build_tools.cudnn_frontend install "${options[@]}" "$@"
python -c '
from cudnn_vendor import import_cudnn_frontend

cudnn = import_cudnn_frontend()
print("Imported cuDNN frontend", cudnn.__version__, "from", cudnn.__path__[0])'
