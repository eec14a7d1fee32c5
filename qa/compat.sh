#!/usr/bin/env bash
# qa/compat.sh lowest|newest|torch PYTHON [PYTEST ARGUMENTS]
# Run the tests on another Python: with the lowest dependencies that we declare, with the newest,
# or only those that need torch (TORCH is its requirement).
set -euo pipefail
cd "$(dirname "$0")/.."
mode=$1 PYTHON=$2
shift 2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
source qa/venv.sh "$folder" test

selection="not gpu and not torch"
case $mode in
lowest)
  sed -n '/^dependencies/,/^]/s/^ *"\(.*\)",$/\1/p' pyproject.toml | sed 's/>=/==/' >"$folder/lowest.txt"
  sed -n 's/^\(release\|remote\) = //p' pyproject.toml | grep -o '\(auditwheel\|fsspec\)[^"]*' |
    sed 's/>=/==/' >>"$folder/lowest.txt"
  python -m pip install --quiet --requirement "$folder/lowest.txt" s3fs "aiobotocore[boto3]<3"
  # tox and nox need a newer packaging than we do, so they get an environment of their own.
  python -m venv "$folder/runners"
  "$folder/runners/bin/pip" install --quiet tox nox
  ln -sf "$folder/runners/bin/tox" "$folder/runners/bin/nox" "$folder/bin"
  ;;
torch)
  python -m pip install --quiet "${TORCH:-torch}"
  selection="torch and not gpu"
  ;;
newest) ;;
*) echo "usage: $0 lowest|newest|torch PYTHON" >&2 && exit 2 ;;
esac
CUDNN_TESTS_STRICT=1 python -m pytest -n auto --dist worksteal -m "$selection" "$@"
