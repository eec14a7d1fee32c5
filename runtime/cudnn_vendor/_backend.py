"""The backend is cuDNN itself: libcudnn, and the parts that it loads on first use."""

import ctypes
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ._errors import CACHE_SIZE, Failure, FrontendUnavailableError
from ._libraries import (
    LOADER_CACHE,
    find_library,
    libraries_in_wheels,
    loaded_library,
    path_of_loaded,
    refuse_truncated,
)
from ._memory import modified_ns
from ._remedies import backend_remedy
from ._versions import satisfies

LIBCUDNN = "libcudnn.so.9"  # a dispatcher, which does none of the work itself
GRAPH_PART = (
    "libcudnn_graph.so.9"  # The dispatcher loads this, and this loads the rest.
)
PRECOMPILED_PART = "libcudnn_engines_precompiled.so.9"
RUNTIME_COMPILED_PART = "libcudnn_engines_runtime_compiled.so.9"
ENGINE_PARTS = (
    PRECOMPILED_PART,
    RUNTIME_COMPILED_PART,
    "libcudnn_engines_tensor_ir.so.9",
    "libcudnn_heuristic.so.9",
)
LIBCUDA = "libcuda.so.1"  # the driver

# From cudnn_graph.h.
_CUDNN_BACKEND_TENSOR_DESCRIPTOR = 17
_CUDNN_STATUS_BAD_PARAM = range(2000, 3000)


def is_backend_loaded() -> bool:
    """Return whether this process has loaded a cuDNN."""
    return any(map(loaded_library, (LIBCUDNN, "libcudnn.so.8")))


def load_backend() -> None:
    """Load cuDNN from where the frontend does not look, unless one is loaded."""
    if is_backend_loaded():
        return
    candidates = libraries_in_wheels(LIBCUDNN)
    if prefix := os.environ.get("CUDNN_PATH"):
        candidates = [*Path(prefix).glob(f"lib*/{LIBCUDNN}"), *candidates]
    if installed_since := find_library(LIBCUDNN):
        candidates.append(installed_since)
    for path in candidates:
        with suppress(OSError, FrontendUnavailableError):
            refuse_truncated_backend(path)
            ctypes.CDLL(str(path), os.RTLD_GLOBAL)
            return


def refuse_truncated_backend(library: Path) -> None:
    """Raise if one of cuDNN's libraries has been cut short."""
    refuse_truncated(library, backend_remedy(), Failure.BACKEND)


def state_of_libraries() -> tuple[object, ...]:
    """Return a value that changes when a library that a gate may lack arrives."""
    names = (LIBCUDNN, "libcublasLt.so.12", "libcublasLt.so.13")
    loaded = [loaded_library(name) is not None for name in names]
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    if prefix := os.environ.get("CUDNN_PATH"):
        folders += [f"{prefix}/lib", f"{prefix}/lib64"]
    return *loaded, modified_ns(LOADER_CACHE), *map(modified_ns, folders)


def require_backend_loaded() -> None:
    """Raise unless cuDNN can be asked for its version."""
    load_backend()
    if not is_backend_loaded():
        raise _backend_failure("no cuDNN backend is installed")
    if not loaded_library(LIBCUDNN):
        return  # cuDNN 8 has other parts.
    # Without these two, it aborts the process.
    graph_part = find_library(GRAPH_PART, needed_by=LIBCUDNN)
    if graph_part is None:
        raise _backend_failure(f"cuDNN lacks {GRAPH_PART}")
    refuse_truncated_backend(graph_part)
    if not find_library("libz.so.1", needed_by=LIBCUDNN):
        remedy = "Install your system's zlib package."
        raise FrontendUnavailableError("cuDNN lacks libz.so.1", remedy, Failure.ZLIB)


def require_backend_working() -> None:
    """Raise unless cuDNN has all that a graph needs. This leaves CUDA uninitialised."""
    library = loaded_library(LIBCUDNN)
    if library is None or not loaded_library(GRAPH_PART):
        # Asking cuDNN 9 for its version has loaded that part, so this is cuDNN 8.
        return
    parts = {name: find_library(name, needed_by=GRAPH_PART) for name in ENGINE_PARTS}
    for path in filter(None, parts.values()):
        refuse_truncated_backend(path)

    # Which parts are optional depends on the release, so cuDNN itself is asked.
    if not _parts_load(library) and not _lacks_only_the_driver(parts):
        if absent := [name for name, path in parts.items() if path is None]:
            cause = f"cuDNN lacks {' or '.join(absent)}"
        else:
            cause = "cuDNN's parts do not fit together"
        raise _backend_failure(cause, "`cudnn-vendor doctor` says more.")

    # cuBLAS is only looked for, since loading it is slow.
    cublas = f"libcublasLt.so.{cuda_major_of_backend()}"
    if parts[PRECOMPILED_PART] and not find_library(cublas, needed_by=GRAPH_PART):
        raise FrontendUnavailableError(
            f"cuDNN needs {cublas}, and finds none",
            "Install that cuBLAS, or your CUDA's cuDNN: "
            "nvidia-cudnn-cu13 or nvidia-cudnn-cu12.",
            Failure.CUBLAS,
        )


def cuda_major_of_backend() -> int | None:
    """Return which CUDA the loaded cuDNN was built for, such as 13."""
    library = loaded_library(LIBCUDNN)
    return library.cudnnGetCudartVersion() // 1000 if library else None


@lru_cache(CACHE_SIZE)
def backend_satisfies(version: str, specifier: str) -> bool:
    """Return whether the backend meets a specifier, which may have a fourth number.

    cuDNN reports 9.24.0 where its wheel says 9.24.0.43.
    A backend from no wheel is taken to have the fourth number that is asked for.
    """
    for clause in SpecifierSet(specifier):
        numbers = clause.version.removesuffix(".*").split(".")
        compared = version
        if len(numbers) > 3:
            compared = _version_of_wheel(version) or f"{version}.{numbers[3]}"
        if not satisfies(compared, str(clause)):
            return False
    return True


def _version_of_wheel(version: str) -> str | None:
    """Return the version of the wheel that the loaded cuDNN came in, if any."""
    path = path_of_loaded(LIBCUDNN)
    if path is None:
        return None
    site = Path(os.path.abspath(path / "../../../.."))  # SITE/nvidia/cudnn/lib/FILE
    metadata = next(site.glob(f"nvidia_cudnn_*-{version}.*.dist-info"), None)
    return metadata.stem.partition("-")[2] if metadata else None


def _backend_failure(cause: str, hint: str = "") -> FrontendUnavailableError:
    remedy = f"{backend_remedy()} {hint}".strip()
    return FrontendUnavailableError(cause, remedy, Failure.BACKEND)


def _parts_load(library: ctypes.CDLL) -> bool:
    """Return whether cuDNN can load its parts.

    Asked to finalize an empty tensor, it first loads them, and then refuses the tensor.
    """
    tensor = ctypes.c_void_p()
    kind = _CUDNN_BACKEND_TENSOR_DESCRIPTOR
    if library.cudnnBackendCreateDescriptor(kind, ctypes.byref(tensor)) != 0:
        return False
    status = library.cudnnBackendFinalize(tensor)
    library.cudnnBackendDestroyDescriptor(tensor)
    return status in _CUDNN_STATUS_BAD_PARAM


def _lacks_only_the_driver(parts: dict[str, Path | None]) -> bool:
    """Return whether the parts failed to load only because there is no driver.

    The small nvidia-cudnn-jit wheels have no precompiled part.
    Some of them link the driver, and a gate does not ask for a GPU.
    Loading the part again is how to learn why it failed.
    """
    engines = parts[RUNTIME_COMPILED_PART]
    if engines is None or parts[PRECOMPILED_PART]:
        return False
    try:
        ctypes.CDLL(str(engines))
    except OSError as error:
        return LIBCUDA in str(error)  # The loader gives no error code.
    return False
