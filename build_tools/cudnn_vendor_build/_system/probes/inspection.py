"""Import the frontend through the shim, and print what came of it. This may crash."""

import importlib.util
import json
import os
import sys
from typing import Any


def load_shim(folder: str) -> Any:
    """Load the tool's own shim by path: the target interpreter need not have one."""
    spec = importlib.util.spec_from_file_location("cudnn_vendor", f"{folder}/__init__.py")
    assert spec and spec.loader
    shim = sys.modules["cudnn_vendor"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(shim)
    return shim


def report(**facts: Any) -> None:
    print("\ncudnn-vendor:" + json.dumps(facts), flush=True)


def runtimes() -> list[str]:
    """The paths of the CUDA runtimes that the frontend would get by asking for each name."""
    import _ctypes

    paths = []
    for name in sys.modules["cudnn_vendor._backend"].visible_runtimes():
        library = _ctypes.dlopen(name, os.RTLD_LAZY)
        paths += sys.modules["cudnn_vendor._native"].mapped(name)[:1]
        _ctypes.dlclose(library)
    return paths


def main(shim_folder: str, root: str, gpu: str) -> None:
    import faulthandler

    graphs: Any = importlib.import_module("graphs")  # the file beside this one

    faulthandler.enable()
    sys.path[0] = os.getcwd()  # as for `python -c`, so that a stray file here is noticed
    frontend = load_shim(shim_folder).Frontend(root)
    report(info=frontend.info())
    report(runtimes=runtimes(), wheel_runtime=sys.modules["cudnn_vendor._backend"].wheel_runtime())
    for name, trial in graphs.TRIALS.items() if gpu else ():
        try:
            report(**{name: {"error": trial(frontend)}})
        except Exception as error:
            report(**{name: {"failure": f"{type(error).__name__}: {error}"}})


if __name__ == "__main__":
    main(*sys.argv[1:])
