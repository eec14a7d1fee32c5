#!/usr/bin/env bash
# Run the tests in .venv-test, which is made on the first run. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source qa/venv.sh .venv-test test,lint
exec python -m pytest -n auto --dist worksteal -m "not gpu and not torch" "$@"
