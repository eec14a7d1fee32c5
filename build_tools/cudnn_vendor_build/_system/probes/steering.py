"""The `sitecustomize` of a command under `run`. It lies beside links to the candidates."""

import importlib.util
import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

HERE = os.path.dirname(__file__)
FRONTEND = os.path.realpath(f"{HERE}/frontend")
LIBRARIES = os.path.realpath(f"{HERE}/backend/nvidia/cudnn/lib")
FINDERS = [
    each for each in sys.meta_path if hasattr(each, "find_spec")
]  # the environment's


class Finder:
    """PYTHONPATH alone would lose to the working folder, and to an editable install's finder."""

    @staticmethod
    def find_spec(
        name: str, path: Any = None, target: object = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "cudnn":
            return None
        with suppress(OSError):
            os.mkdir(f"{HERE}/imported")
        spec = PathFinder.find_spec(name, path or [FRONTEND])
        if not spec and any(each.find_spec(name, path) for each in FINDERS):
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
    """Print each file that wins over a candidate. A candidate that fails is no concern here."""
    print("steered", flush=True)
    for name in ("torch", "cudnn") if os.path.isdir(LIBRARIES) else ("torch",):
        with suppress(Exception):
            importlib.import_module(name)
    found = {}
    if os.path.isdir(FRONTEND):
        found[
            getattr(importlib.util.find_spec("cudnn"), "origin", None) or "no cudnn"
        ] = FRONTEND
    if os.path.isdir(LIBRARIES):
        with open("/proc/self/maps") as maps:
            paths = [
                line.split(None, 5)[5].strip() for line in maps if "/libcudnn" in line
            ]
        found.update(dict.fromkeys(paths or ["no libcudnn"], LIBRARIES))
    print(
        *(f"wrong: {at}" for at, top in found.items() if not at.startswith(top)),
        sep="\n",
    )


if __name__ == "sitecustomize":
    try:  # the environment may have one of its own
        if theirs := PathFinder.find_spec(
            __name__, sys.path[sys.path.index(HERE) + 1 :]
        ):
            assert theirs.loader
            theirs.loader.exec_module(importlib.util.module_from_spec(theirs))
    finally:
        if os.path.isdir(FRONTEND):
            sys.meta_path.insert(0, Finder)
        if os.path.isdir(LIBRARIES):
            redirect_backend()
