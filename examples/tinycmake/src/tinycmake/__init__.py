"""A framework whose C++ has the pinned headers, and whose Python takes any accepted frontend."""

from ._cudnn_vendor import Frontend, Verdict
from ._native import CUDNN_FRONTEND_VERSION, volume

__all__ = ["CUDNN_FRONTEND_VERSION", "can_use_sinks", "frontend", "volume"]

frontend = Frontend(__file__)


def can_use_sinks() -> Verdict:
    """Whether cuDNN's attention takes a sink token here."""
    return frontend.supports(backend=">=9.13", parameters={"pygraph.sdpa": ["sink_token"]})
