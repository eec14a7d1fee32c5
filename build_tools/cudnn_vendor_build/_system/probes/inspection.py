"""Import the frontend through the shim, and print what came of it. This may crash."""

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
CUBLAS = ("libcublasLt.so.12", "libcublasLt.so.13")
NVRTC = ("libnvrtc.so.12", "libnvrtc.so.13")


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


def survey(usable: bool) -> None:
    """Report what is loaded, and what cuDNN would get for each library that it may ask for."""
    from cudnn_vendor import _backend, _cuda, _libraries

    report(
        loaded=[path for name in LIBRARIES for path in _libraries.mapped_files(name)]
    )

    requesters = (_backend.GRAPH_PART, _backend.LIBCUDNN)
    requester = next(filter(_libraries.loaded_library, requesters), None)
    names = (_backend.GRAPH_PART, *_backend.ENGINE_PARTS, _backend.LIBCUDA)
    found = {}
    for name in (*names, *CUBLAS, *NVRTC):
        if path := _libraries.find_library(name, requester):
            found[name] = str(path)
    report(found=found if requester else {})

    cublas = [
        str(path) for name in CUBLAS for path in _libraries.libraries_in_wheels(name)
    ]
    report(cublas=cublas + [found[name] for name in CUBLAS if name in found])

    runtimes = _cuda.CUDA_RUNTIMES
    report(
        runtimes=[str(path) for path in map(_libraries.find_library, runtimes) if path]
    )
    in_wheels = [
        path for name in runtimes for path in _libraries.libraries_in_wheels(name)
    ]
    report(wheel_runtimes=list(map(str, in_wheels)))
    if usable:
        report(cuda=_backend.cuda_major_of_backend())


def backend_refusal(frontend: Any) -> dict[str, str] | None:
    """Return why a backend gate says False, if it does."""
    from cudnn_vendor import FrontendUnavailableError

    try:
        frontend.require(backend=">=0")
    except FrontendUnavailableError as error:
        return {"kind": error.kind.name, "cause": error.cause, "remedy": error.remedy}
    return None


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
    info = frontend.info()
    report(info=info, backend_refusal=backend_refusal(frontend))
    survey(bool(info["backend_version"]))
    if info["available"] and info["backend_paths"]:
        plan(frontend.import_cudnn_frontend())
        survey(usable=False)
    for name, trial in graphs.TRIALS.items() if "gpu" in options else ():
        try:
            report(**{name: {"error": trial(frontend)}})
        except Exception as error:
            report(**{name: {"failure": f"{type(error).__name__}: {error}"}})


if __name__ == "__main__":
    main(*sys.argv[1:])
