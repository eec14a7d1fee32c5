#!/usr/bin/env bash
# Run the tests in .venv-test, which is made on the first run. Arguments go to pytest.
# With --fast first: only those that need no compiler, virtual environment or download.
set -euo pipefail
cd "$(dirname "$0")/.."
source qa/venv.sh .venv-test test,lint
selection="not gpu and not torch"
if [ "${1:-}" = --fast ]; then
  selection+=" and not slow"
  shift
fi
# Otherwise each worker compiles pytest and every test again.
unset PYTHONDONTWRITEBYTECODE
exec python -m pytest -n auto --dist worksteal -m "$selection" "$@"
