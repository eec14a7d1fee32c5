"""The `sitecustomize` of a command under `run`.

It lies beside links to the candidates.
"""

import importlib.util
import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

HERE = os.path.dirname(__file__)
FRONTEND = os.path.realpath(f"{HERE}/frontend")
LIBRARIES = os.path.realpath(f"{HERE}/backend/nvidia/cudnn/lib")
# These are the environment's own.
FINDERS = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]


class Finder:
    """Find the candidate's `cudnn` before any other.

    PYTHONPATH alone would lose to the working folder, and to an editable install.
    """

    @staticmethod
    def find_spec(
        name: str, path: Any = None, target: object = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "cudnn":
            return None
        with suppress(OSError):
            os.mkdir(f"{HERE}/imported")
        spec = PathFinder.find_spec(name, path or [FRONTEND])
        if not spec and any(finder.find_spec(name, path) for finder in FINDERS):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


def redirect_backend() -> None:
    """torch and older frontends open the environment's cuDNN by its whole path."""
    import ctypes

    def load(self: Any, name: Any, *arguments: Any, **named: Any) -> None:
        ours = os.path.join(LIBRARIES, os.path.basename(str(name)))
        original(self, ours if os.path.isfile(ours) else name, *arguments, **named)

    original = ctypes.CDLL.__init__
    ctypes.CDLL.__init__ = load  # type: ignore[method-assign]


def check() -> None:
    """Print each file that wins over a candidate. One that fails is no concern here."""
    print("steered", flush=True)
    for name in ("torch", "cudnn") if os.path.isdir(LIBRARIES) else ("torch",):
        with suppress(Exception):
            importlib.import_module(name)
    found = {}
    if os.path.isdir(FRONTEND):
        origin = getattr(importlib.util.find_spec("cudnn"), "origin", None)
        found[origin or "no cudnn"] = FRONTEND
    if os.path.isdir(LIBRARIES):
        with open("/proc/self/maps") as maps:
            paths = [
                line.split(None, 5)[5].strip() for line in maps if "/libcudnn" in line
            ]
        found.update(dict.fromkeys(paths or ["no libcudnn"], LIBRARIES))
    wrong = [path for path, folder in found.items() if not path.startswith(folder)]
    print("\n".join(f"wrong: {path}" for path in wrong))


if __name__ == "sitecustomize":
    try:
        # The environment may have one of its own.
        later_folders = sys.path[sys.path.index(HERE) + 1 :]
        if theirs := PathFinder.find_spec(__name__, later_folders):
            assert theirs.loader
            theirs.loader.exec_module(importlib.util.module_from_spec(theirs))
    finally:
        if os.path.isdir(FRONTEND):
            sys.meta_path.insert(0, Finder)
        if os.path.isdir(LIBRARIES):
            redirect_backend()
