"""Name the stray file behind a failed import, such as a user's own `cuda.py`."""

import os
import sys
import traceback
from importlib.machinery import PathFinder

# The frontend imports these packages, so a lone file of such a name is a stray.
_IMPORTED_PACKAGES = ("cuda", "cutlass", "torch", "tvm_ffi")


def shadow_remedy(error: BaseException) -> str:
    """Return a sentence for each file that hides a module involved in an error."""
    sentences = []
    for name in sorted({*_IMPORTED_PACKAGES, *_packages_involved_in(error)}):
        spec = PathFinder.find_spec(name)
        if spec is None or not spec.origin or spec.submodule_search_locations:
            continue
        if name in _IMPORTED_PACKAGES or _count_on_sys_path(name) > 1:
            sentences.append(f"{spec.origin} shadows `{name}`: rename or remove it.")
    return " ".join(sentences)


def _count_on_sys_path(name: str) -> int:
    paths = {os.path.realpath(os.path.join(folder, name)) for folder in sys.path}
    return sum(os.path.isdir(path) or os.path.isfile(f"{path}.py") for path in paths)


def _packages_involved_in(error: BaseException) -> set[str]:
    """Return the packages that an error and its causes name, or were raised in."""
    chain = [error]
    while chain[-1].__cause__ and chain[-1].__cause__ not in chain:
        chain.append(chain[-1].__cause__)

    modules = []
    for link in chain:
        if isinstance(link, ImportError):
            modules.append(link.name)
        if isinstance(link, AttributeError):
            modules.append(getattr(link.obj, "__name__", None))
        for frame, _ in traceback.walk_tb(link.__traceback__):
            if frame.f_code.co_name == "<module>":
                modules.append(frame.f_globals.get("__name__"))
    return {module.partition(".")[0] for module in modules if isinstance(module, str)}
