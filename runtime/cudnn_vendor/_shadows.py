"""Name the stray file behind a failed import."""

import os
import sys
import traceback
from importlib.machinery import PathFinder

# The frontend imports these packages, so a lone .py file of such a name is never the real one.
_PACKAGES = ("cuda", "cutlass", "torch", "tvm_ffi")


def blame(error: BaseException) -> str:
    """A sentence for each file that hides a module involved in `error`; often empty."""
    sentences = []
    for name in dict.fromkeys([*_PACKAGES, *_involved(error)]):
        spec = PathFinder.find_spec(name)
        if spec is None or not spec.has_location or not spec.origin:
            continue
        lone = not spec.submodule_search_locations
        if (lone and name in _PACKAGES) or (lone and _providers(name) > 1):
            sentences.append(f" {spec.origin} shadows `{name}`: rename or remove it.")
    return "".join(sentences)


def bare_folders(name: str) -> list[str]:
    """A line for each folder that Python would take for an empty package of this name."""
    folders = (
        getattr(PathFinder.find_spec(name), "submodule_search_locations", None) or ()
    )
    return [f"{folder} is a bare folder" for folder in folders]


def _providers(name: str) -> int:
    folders = {os.path.realpath(entry) for entry in sys.path if isinstance(entry, str)}
    return sum(
        os.path.isfile(f"{at}/{name}.py") or os.path.isdir(f"{at}/{name}")
        for at in folders
    )


def _involved(error: BaseException | None, depth: int = 20) -> list[str]:
    """The packages that an error and its causes name, or that were being imported."""
    if error is None or not depth:
        return []
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    names = [
        getattr(error, "name", None),
        getattr(getattr(error, "obj", None), "__name__", None),
    ]
    names += [
        it.f_globals.get("__name__") for it in frames if it.f_code.co_name == "<module>"
    ]
    packages = [
        name.partition(".")[0] for name in names if name and isinstance(name, str)
    ]
    return packages + _involved(error.__cause__, depth - 1)
