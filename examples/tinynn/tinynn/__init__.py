"""A framework with one operation, relu(x @ w).

It is one fused cuDNN graph where that is possible, and plain array code elsewhere.
"""

import logging
from functools import cache
from typing import Any, NamedTuple

from . import _native
from ._cudnn_vendor import Frontend, Verdict

frontend = Frontend(__file__)
log = logging.getLogger(__name__)


class _FusedGraph(NamedTuple):
    """A built graph, and its three tensors."""

    graph: Any
    x: Any
    w: Any
    out: Any


def can_fuse() -> Verdict:
    """Return whether the frontend and the backend here can run the fused graph."""
    return frontend.supports(frontend=">=1.23", backend=">=9.12", symbols=["pygraph"])


def can_share_graphs() -> Verdict:
    """Return whether C++ can read a graph that Python built."""
    # It can only if both have the same frontend.
    return frontend.supports(frontend=f"=={_native.CUDNN_FRONTEND_VERSION}")


def linear_relu(x: Any, w: Any) -> Any:
    """Return relu(x @ w) for two matrices, from NumPy or from torch."""
    verdict = can_fuse()
    if not verdict:
        log.info("slow path: %s", verdict.reason)
    elif _suits_cudnn(x) and _suits_cudnn(w) and x.shape[1] == w.shape[0]:
        return _fused(x.contiguous(), w.contiguous())
    return (x @ w).clip(min=0)


def _suits_cudnn(matrix: Any) -> bool:
    if not getattr(matrix, "is_cuda", False) or str(matrix.dtype) != "torch.float16":
        return False
    return matrix.ndim == 2 and matrix.shape[1] % 8 == 0


def _fused(x: Any, w: Any) -> Any:
    # torch is optional, and only its tensors come here.
    import torch

    m, k = x.shape
    n = w.shape[1]
    out = x.new_empty(m, n)
    with torch.cuda.device(x.device):
        fused = _graph(x.device, m, k, n)
        buffers = {fused.x: x, fused.w: w, fused.out: out}
        workspace = x.new_empty(fused.graph.get_workspace_size(), dtype=torch.uint8)
        with frontend.handle(x.device, torch.cuda.current_stream()) as handle:
            fused.graph.execute(buffers, workspace, handle=handle)
    return out


@cache
def _graph(device: Any, m: int, k: int, n: int) -> _FusedGraph:
    """Build the graph for an m by k matrix and a k by n one."""
    cudnn = frontend.import_cudnn_frontend()
    with frontend.handle(device, None) as handle:
        graph = cudnn.pygraph(
            io_data_type=cudnn.data_type.HALF,
            intermediate_data_type=cudnn.data_type.FLOAT,
            compute_data_type=cudnn.data_type.FLOAT,
            handle=handle,
        )
        x = graph.tensor(dim=[1, m, k], stride=[m * k, k, 1])
        w = graph.tensor(dim=[1, k, n], stride=[k * n, n, 1])
        product = graph.matmul(A=x, B=w)
        out = graph.relu(input=product).set_output(True)
        graph.build([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    return _FusedGraph(graph, x, w, out)
