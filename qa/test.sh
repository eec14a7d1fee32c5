#!/usr/bin/env bash
# Run the tests in .venv-test, which is made on the first run. Arguments go to pytest.
# With --fast first: only those that need no compiler, virtual environment or download.
# With --all first: the long ones too.
set -euo pipefail
cd "$(dirname "$0")/.."
source qa/venv.sh .venv-test test,lint
selection="not gpu and not torch"
case ${1:-} in
--all) shift ;;
--fast) selection+=" and not long and not slow" && shift ;;
*) selection+=" and not long" ;;
esac
exec python -m pytest -n auto --dist worksteal -m "$selection" "$@"
