# shellcheck shell=bash
# source qa/venv.sh FOLDER [EXTRAS]: make and enter a virtual environment that holds this project.
[ -x "$1/bin/pip" ] || "${PYTHON:-python3}" -m venv "$1"
PATH="$(cd "$1/bin" && pwd):$PATH"
wanted="$(cksum <pyproject.toml) $PWD ${2:-}"
if ! grep -qxF "$wanted" "$1/installed.txt" 2>/dev/null; then
  python -m pip install --quiet --no-compile --editable ".${2:+[$2]}"
  echo "$wanted" >>"$1/installed.txt"
fi
