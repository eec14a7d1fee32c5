"""Benchmarks of `audit`, on the Python files of a large framework's wheel."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

from timing import Cost, row, run

FRAMEWORK = "flashinfer-python==0.7.8"
FRONTENDS = ">=1.34"
SMALL_FRAMEWORK = "transformer_engine==2.21.0"
_COPIES = 10
_MB_PER_GB = 1024
_MOST_MB = 500
# No tree is kept, so the collector costs the peer next to nothing.
_PARSE_EACH = """
import ast, pathlib
for path in pathlib.Path().rglob("*.py"):
    ast.parse(path.read_bytes())
"""


def audit(work: Path) -> None:
    """Time `audit` beside a parse of each file, and on ten times as much code."""
    cache = work / "audit-cache"
    framework = _unpacked(FRAMEWORK, work / "large")
    first = _audit(framework, cache)
    later = _audit(framework, cache)
    parsing = run(sys.executable, "-W", "ignore", "-c", _PARSE_EACH, cwd=framework)
    row("`audit`; `ast.parse` of each file", later.wall, parsing.wall, "s", 0.5)
    row("the same, with an empty cache", first.wall, parsing.wall, "s", None)
    row("its memory; the limit", later.memory * _MB_PER_GB, _MOST_MB, "MB", 1)

    package = _unpacked(SMALL_FRAMEWORK, work / "small")
    for number in range(_COPIES):
        shutil.copytree(package, work / "copies" / f"copy{number}")
    once, tenfold = _audit(package, cache), _audit(work / "copies", cache)
    row(
        "`audit` of ten copies of a framework; of one", tenfold.wall, once.wall, "s", 12
    )


def _unpacked(requirement: str, folder: Path) -> Path:
    """Return a folder with the Python files of a wheel."""
    download = ("download", "--no-deps", "--only-binary=:all:", "-d", folder)
    run(sys.executable, "-m", "pip", *download, requirement)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        names = [name for name in wheel.namelist() if name.endswith(".py")]
        wheel.extractall(folder / "code", names)
    return folder / "code"


def _audit(folder: Path, cache: Path) -> Cost:
    command = ("-m", "cudnn_vendor_build", "audit", "--frontend", FRONTENDS)
    env = {**os.environ, "CUDNN_VENDOR_CACHE_DIR": str(cache)}
    return run(sys.executable, *command, cwd=folder, env=env)
