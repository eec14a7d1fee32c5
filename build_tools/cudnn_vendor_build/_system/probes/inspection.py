"""Import the frontend through the shim, and print what came of it. This may crash."""

import importlib.util
import json
import os
import sys
from typing import Any


def load(folder: str) -> Any:
    """Load one of the tool's own packages by path: the target interpreter need not have it."""
    name = os.path.basename(folder)
    spec = importlib.util.spec_from_file_location(name, f"{folder}/__init__.py")
    assert spec and spec.loader
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def report(**facts: Any) -> None:
    print("\ncudnn-vendor:" + json.dumps(facts), flush=True)


def runtimes() -> list[str]:
    """The paths of the CUDA runtimes that the frontend would get by asking for each name."""
    import _ctypes

    core, paths = sys.modules["cudnn_vendor._core"], []
    for name in filter(core.can_load, core.RUNTIMES):
        library = _ctypes.dlopen(name, os.RTLD_LAZY)
        paths += core.mapped(name)[:1]
        _ctypes.dlclose(library)
    return paths


def main(packaging_folder: str, shim_folder: str, root: str, gpu: str) -> None:
    import faulthandler

    graphs: Any = importlib.import_module("graphs")  # the file beside this one

    faulthandler.enable()
    load(packaging_folder)
    frontend = load(shim_folder).Frontend(root)
    sys.path[0] = os.getcwd()  # as for `python -c`, so that a stray file here is noticed
    report(info=frontend.info())
    core = sys.modules["cudnn_vendor._core"]
    in_wheels = (str(path) for name in core.RUNTIMES for path in core.in_wheels(name))
    report(runtimes=runtimes(), wheel_runtime=next(in_wheels, None))
    for name, trial in graphs.TRIALS.items() if gpu else ():
        try:
            report(**{name: {"error": trial(frontend)}})
        except Exception as error:
            report(**{name: {"failure": f"{type(error).__name__}: {error}"}})


if __name__ == "__main__":
    main(*sys.argv[1:])
