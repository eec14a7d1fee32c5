#!/usr/bin/env bash
# qa/compat.sh lowest|newest|torch PYTHON [PYTEST ARGUMENTS]
# Run the tests on another Python: with the lowest dependencies that we declare, with the newest,
# or only those that need torch (TORCH is its requirement).
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ $# -lt 2 || ! $1 =~ ^(lowest|newest|torch)$ ]]; then
  echo "usage: $0 lowest|newest|torch PYTHON [PYTEST ARGUMENTS]" >&2
  exit 2
fi
mode=$1 PYTHON=$2
shift 2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
source qa/venv.sh "$folder" test

# The tools of the `build` extra are left out, since each frontend asks for its own.
print_lowest='
import tomlkit

project = tomlkit.load(open("pyproject.toml"))["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["release"], *extras["remote"]]:
    print(requirement.replace(">=", "=="))'

selection="not gpu and not torch"
case $mode in
lowest)
  python -c "$print_lowest" >"$folder/lowest.txt"
  # The tests of a remote cache need an s3fs and a boto3 that suit the old fsspec.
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
esac
CUDNN_TESTS_STRICT=1 python -m pytest -n auto --dist worksteal -m "$selection" "$@"
