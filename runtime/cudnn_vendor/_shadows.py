"""Name the stray file behind a failed import."""

import os
import sys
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
    folders = getattr(PathFinder.find_spec(name), "submodule_search_locations", None) or ()
    return [f"{folder} is a bare folder" for folder in folders]


def _providers(name: str) -> int:
    folders = {os.path.realpath(entry) for entry in sys.path if isinstance(entry, str)}
    return sum(
        os.path.isfile(f"{folder}/{name}.py") or os.path.isdir(f"{folder}/{name}")
        for folder in folders
    )


def _involved(error: BaseException) -> list[str]:
    names: list[object] = []
    link: BaseException | None = error
    for _ in range(20):
        if link is None:
            break
        names.append(getattr(link, "name", None))
        names.append(getattr(getattr(link, "obj", None), "__name__", None))
        frames = link.__traceback__
        while frames:
            if frames.tb_frame.f_code.co_name == "<module>":
                names.append(frames.tb_frame.f_globals.get("__name__"))
            frames = frames.tb_next
        link = link.__cause__
    return [name.partition(".")[0] for name in names if name and isinstance(name, str)]
