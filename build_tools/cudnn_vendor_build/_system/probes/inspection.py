"""Import the frontend through the shim, and print what came of it. This may crash."""

import ctypes
import faulthandler
import importlib.util
import json
import os
import resource
import sys
from typing import Any

LIBRARIES = (
    "libcudnn.so",
    "libcudnn_",
    "libcublas",
    "libnvrtc",
    "libcudart.so",
    "libcuda.so",
)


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


def survey(core: Any, usable: bool) -> None:
    """Report what is loaded, and what cuDNN would get for each library that it may ask for."""
    loaded = [path for prefix in LIBRARIES for path in core.mapped(prefix)]
    user = next(filter(core.mapped, (core.GRAPH, core.BACKEND)), None)
    names = [f"libcudnn_{part}.so.9" for part in ("graph", *core.PARTS)] + [
        "libcuda.so.1"
    ]
    names += [
        f"lib{name}.so.{major}" for name in ("cublasLt", "nvrtc") for major in (12, 13)
    ]
    found = {name: str(path) for name in names if (path := core.locate(name, user))}
    blas = [
        os.path.join(os.path.dirname(found[name]), name)
        for name in found
        if "blas" in name
    ]
    blas = [*map(str, core.in_sites(f"{core.WHEELS}libcublasLt.so.1[23]")), *blas]
    runtimes = [str(path) for path in map(core.locate, core.RUNTIMES) if path]
    in_wheels = [
        str(at) for name in core.RUNTIMES for at in core.in_sites(core.WHEELS + name)
    ]
    report(loaded=loaded, found=found if user else {}, cublas=blas)
    report(runtimes=runtimes, wheel_runtimes=in_wheels)
    if usable and user:
        report(cuda=ctypes.CDLL(core.BACKEND).cudnnGetCudartVersion() // 1000)


def plan(cudnn: Any) -> None:
    """Plan a matmul with no GPU. The compiled class needs none of the frontend's requirements."""
    try:
        faulthandler.disable()  # the step says where it was
        report(step="describing")
        kind = getattr(cudnn._compiled_module, "backend_graph", cudnn.pygraph)
        half, single = cudnn.data_type.HALF, cudnn.data_type.FLOAT
        graph = kind(
            io_data_type=half, compute_data_type=single, sm_version=90, handle=0
        )
        a, b = (graph.tensor(dim=[1, 64, 64], stride=[4096, 64, 1]) for _ in range(2))
        graph.matmul(A=a, B=b).set_output(True)
        report(step="building")
        graph.validate()
        graph.build_operation_graph()
        report(step="planning")
        graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
        report(error="")
    except Exception as error:
        report(error=f"{error}".strip().split("\n")[0][:300] or repr(error))
    faulthandler.enable()


def main(packaging: str, tomlkit: str, shim: str, root: str, *options: str) -> None:
    graphs: Any = importlib.import_module("graphs")  # the file beside this one

    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is an answer
    sys.path[0] = (
        os.getcwd()
    )  # as for `python -c`, so that a stray file here is noticed
    if "torch" in options:
        report(torch=bool(importlib.import_module("torch")))
    load(packaging)
    if sys.version_info < (3, 11) and not importlib.util.find_spec("tomli"):
        sys.modules["tomli"] = load(tomlkit)  # the shim calls only `loads`
    frontend = load(shim).Frontend(root)
    core, info = sys.modules["cudnn_vendor._core"], frontend.info()
    report(info=info)
    survey(core, bool(info["backend_version"]))
    if info["available"] and info["backend_paths"]:
        plan(frontend.import_cudnn_frontend())
        survey(core, usable=False)
    for name, trial in graphs.TRIALS.items() if "gpu" in options else ():
        try:
            report(**{name: {"error": trial(frontend)}})
        except Exception as error:
            report(**{name: {"failure": f"{type(error).__name__}: {error}"}})


if __name__ == "__main__":
    main(*sys.argv[1:])
