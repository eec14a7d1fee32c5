"""Import the frontend through the shim, and print what came of it.

This may crash, so each fact is printed as soon as it is known. The target interpreter
need not have the shim, so functions import it only once `main` has loaded it by path.
"""

import faulthandler
import importlib.util
import json
import os
import resource
import sys
from collections.abc import Callable, Iterable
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

_LONGEST_ERROR = 300


def main(packaging: str, tomlkit: str, shim: str, root: str, *options: str) -> None:
    """Inspect the project at `root`. The first three are the folders of our packages.

    The options are "torch", to import that first, and "gpu", to run graphs too.
    """
    # The file lies beside this one, so it must be imported before the path changes.
    graphs: Any = importlib.import_module("graphs")
    # As with `python -c`, a stray file in the working folder can now hide a package.
    sys.path[0] = os.getcwd()
    _expect_a_crash()

    if "torch" in options:
        importlib.import_module("torch")
        report(torch=True)
    frontend = _load_shim(packaging, tomlkit, shim).Frontend(root)
    info = frontend.info()
    report(info=info, backend_refusal=_backend_refusal(frontend))
    _report_libraries()
    if info["backend_version"]:
        _report_cuda_of_backend()

    if info["available"] and info["backend_paths"]:
        _report_planning(frontend.import_cudnn_frontend())
        # Planning loads more of them.
        _report_libraries()
    if "gpu" in options:
        for name, trial in graphs.TRIALS.items():
            _report_trial(name, trial, frontend)


def report(**facts: Any) -> None:
    """Print some facts, on a line that can be told from whatever else is printed."""
    print("\ncudnn-vendor:" + json.dumps(facts), flush=True)


def _expect_a_crash() -> None:
    """Have a crash print a traceback and leave no core file: an abort is an answer."""
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _load_shim(packaging: str, tomlkit: str, shim: str) -> Any:
    _load_package(packaging)
    if sys.version_info < (3, 11) and not importlib.util.find_spec("tomli"):
        # The shim calls only `loads`, which both have.
        sys.modules["tomli"] = _load_package(tomlkit)
    return _load_package(shim)


def _load_package(folder: str) -> Any:
    name = os.path.basename(folder)
    spec = importlib.util.spec_from_file_location(name, f"{folder}/__init__.py")
    assert spec and spec.loader
    package = importlib.util.module_from_spec(spec)
    sys.modules[name] = package
    spec.loader.exec_module(package)
    return package


def _backend_refusal(frontend: Any) -> dict[str, str] | None:
    """Return why a backend gate says False, if it does."""
    from cudnn_vendor import FrontendUnavailableError

    try:
        frontend.require(backend=">=0")
    except FrontendUnavailableError as error:
        return {"kind": error.kind.name, "cause": error.cause, "remedy": error.remedy}
    return None


def _report_libraries() -> None:
    """Report what is loaded, and what cuDNN would get for each library it may want."""
    from cudnn_vendor import _backend, _cuda, _libraries

    loaded = []
    for name in LIBRARIES:
        loaded += _libraries.mapped_files(name)
    report(loaded=loaded)

    requesters = (_backend.GRAPH_PART, _backend.LIBCUDNN)
    requester = next(filter(_libraries.loaded_library, requesters), None)
    parts = (_backend.GRAPH_PART, *_backend.ENGINE_PARTS)
    found = _find((*parts, _backend.LIBCUDA, *CUBLAS, *NVRTC), requester)
    report(found=found if requester else {})

    found_cublas = [found[name] for name in CUBLAS if name in found]
    report(cublas=_in_wheels(CUBLAS) + found_cublas)
    report(runtimes=list(_find(_cuda.CUDA_RUNTIMES).values()))
    report(wheel_runtimes=_in_wheels(_cuda.CUDA_RUNTIMES))


def _find(names: Iterable[str], requester: str | None = None) -> dict[str, str]:
    """Return the path that the loader would take for each library that it finds."""
    from cudnn_vendor import _libraries

    found = {}
    for name in names:
        if path := _libraries.find_library(name, requester):
            found[name] = str(path)
    return found


def _in_wheels(names: Iterable[str]) -> list[str]:
    from cudnn_vendor import _libraries

    return [
        str(path) for name in names for path in _libraries.libraries_in_wheels(name)
    ]


def _report_cuda_of_backend() -> None:
    from cudnn_vendor import _backend

    report(cuda=_backend.cuda_major_of_backend())


def _report_planning(cudnn: Any) -> None:
    # The last step that was reported says where a crash was.
    faulthandler.disable()
    try:
        _plan_a_matmul(cudnn)
        report(error="")
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        report(error=first_line[:_LONGEST_ERROR] or repr(error))
    faulthandler.enable()


def _plan_a_matmul(cudnn: Any) -> None:
    """Plan a graph, which takes no GPU."""
    report(step="describing")
    # The compiled class needs none of the frontend's requirements.
    graph_class = getattr(cudnn._compiled_module, "backend_graph", cudnn.pygraph)
    graph = graph_class(
        io_data_type=cudnn.data_type.HALF,
        compute_data_type=cudnn.data_type.FLOAT,
        sm_version=90,
        handle=0,
    )
    left = graph.tensor(dim=[1, 64, 64], stride=[4096, 64, 1])
    right = graph.tensor(dim=[1, 64, 64], stride=[4096, 64, 1])
    graph.matmul(A=left, B=right).set_output(True)

    report(step="building")
    graph.validate()
    graph.build_operation_graph()

    report(step="planning")
    graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])


def _report_trial(name: str, trial: Callable[[Any], float], frontend: Any) -> None:
    result: dict[str, object]
    try:
        result = {"error": trial(frontend)}
    except Exception as error:
        result = {"failure": f"{type(error).__name__}: {error}"}
    report(**{name: result})


if __name__ == "__main__":
    main(*sys.argv[1:])
