"""relu(x @ w): one fused cuDNN graph where that is possible, and plain array code elsewhere."""

import logging
from functools import cache
from typing import Any

from . import _native
from ._cudnn_vendor import Frontend, Verdict

frontend = Frontend(__file__)
log = logging.getLogger(__name__)


def can_fuse() -> Verdict:
    return frontend.supports(frontend=">=1.23", backend=">=9.12", symbols=["pygraph"])


def can_share_graphs() -> Verdict:
    """C++ can read a graph that Python built only if both have the same frontend."""
    return frontend.supports(frontend=f"=={_native.CUDNN_FRONTEND_VERSION}")


def linear_relu(x: Any, w: Any) -> Any:
    """Takes two matrices, from NumPy or from torch."""
    verdict = can_fuse()
    if not verdict:
        log.info("slow path: %s", verdict.reason)
    elif _suits_cudnn(x) and _suits_cudnn(w) and x.shape[1] == w.shape[0]:
        return _fused(x.contiguous(), w.contiguous())
    return (x @ w).clip(min=0)


def _suits_cudnn(matrix: Any) -> bool:
    on_gpu = getattr(matrix, "is_cuda", False) and str(matrix.dtype) == "torch.float16"
    return on_gpu and matrix.ndim == 2 and matrix.shape[1] % 8 == 0


def _fused(x: Any, w: Any) -> Any:
    import torch

    out = x.new_empty(x.shape[0], w.shape[1])
    with torch.cuda.device(x.device):
        graph, tensors = _graph(x.device, *x.shape, w.shape[1])
        workspace = x.new_empty(graph.get_workspace_size(), dtype=torch.uint8)
        with frontend.handle(x.device, torch.cuda.current_stream()) as handle:
            graph.execute(
                dict(zip(tensors, (x, w, out), strict=True)), workspace, handle=handle
            )
    return out


@cache
def _graph(device: Any, m: int, k: int, n: int) -> tuple[Any, tuple[Any, ...]]:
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
        out = graph.relu(input=graph.matmul(A=x, B=w)).set_output(True)
        graph.build([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    return graph, (x, w, out)
