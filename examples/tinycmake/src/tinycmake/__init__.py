"""A framework that is built with CMake.

Its C++ has the pinned headers, and its Python takes any accepted frontend.
"""

from . import _native
from ._cudnn_vendor import Frontend, Verdict
from ._native import CUDNN_FRONTEND_VERSION, volume

__all__ = [
    "CUDNN_FRONTEND_VERSION",
    "backend_version",
    "can_use_sinks",
    "frontend",
    "volume",
]

frontend = Frontend(__file__)


def can_use_sinks() -> Verdict:
    """Return whether cuDNN's attention takes a sink token here."""
    return frontend.supports(
        backend=">=9.13", parameters={"pygraph.sdpa": ["sink_token"]}
    )


def backend_version() -> int:
    """Return cuDNN's version, as the C++ side sees it."""
    frontend.require(backend=">=9")
    return _native.backend_version()
