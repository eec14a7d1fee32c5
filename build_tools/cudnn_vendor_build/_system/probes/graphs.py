"""Run a convolution and an attention graph, and compare them with float64 sums.

It needs neither torch nor NumPy: memory comes from the driver, and the tensors are tiny.
"""

import ctypes
import importlib
import math
import random
import struct
from collections.abc import Callable
from itertools import product
from typing import Any


def _cuda() -> Any:
    """Return the shim's module, which is loaded only after this file."""
    return importlib.import_module("cudnn_vendor._cuda")


def halves(count: int, seed: int) -> list[float]:
    """Values that half precision holds exactly."""
    generator = random.Random(seed)
    return [generator.randint(-64, 64) / 64 for _ in range(count)]


def allocate(size: int) -> int:
    pointer = ctypes.c_uint64()
    _cuda().call_driver(
        "cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(max(size, 16))
    )
    return pointer.value


def upload(values: list[float]) -> int:
    data = struct.pack(f"{len(values)}e", *values)
    pointer = allocate(len(data))
    _cuda().call_driver(
        "cuMemcpyHtoD_v2", ctypes.c_uint64(pointer), data, ctypes.c_size_t(len(data))
    )
    return pointer


def download(pointer: int, count: int) -> tuple[float, ...]:
    data = ctypes.create_string_buffer(2 * count)
    _cuda().call_driver("cuCtxSynchronize")
    _cuda().call_driver(
        "cuMemcpyDtoH_v2", data, ctypes.c_uint64(pointer), ctypes.c_size_t(2 * count)
    )
    return struct.unpack(f"{count}e", data.raw)


def new_graph(cudnn: Any, handle: Any) -> Any:
    return cudnn.pygraph(
        io_data_type=cudnn.data_type.HALF,
        intermediate_data_type=cudnn.data_type.FLOAT,
        compute_data_type=cudnn.data_type.FLOAT,
        handle=handle,
    )


def plan(cudnn: Any, graph: Any) -> int:
    """Build the graph, and return a workspace for it."""
    graph.build([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    return allocate(graph.get_workspace_size())


def _error(
    cudnn: Any,
    handle: Any,
    graph: Any,
    inputs: dict[Any, list[float]],
    out: Any,
    right: list[float],
) -> float:
    """The largest difference from the reference, relative to the reference's largest value."""
    workspace = plan(cudnn, graph)
    buffers = {tensor: upload(values) for tensor, values in inputs.items()}
    buffers[out] = upload([math.nan] * len(right))
    graph.execute(buffers, workspace, handle=handle)
    errors = [
        abs(a - b)
        for a, b in zip(download(buffers[out], len(right)), right, strict=True)
    ]
    return (
        math.inf if any(map(math.isnan, errors)) else max(errors) / max(map(abs, right))
    )


def _dot(one: list[float], other: list[float]) -> float:
    return math.fsum(a * b for a, b in zip(one, other, strict=True))


def _rows(values: list[float], width: int) -> list[list[float]]:
    return [values[start : start + width] for start in range(0, len(values), width)]


def convolution(frontend: Any) -> float:
    c, side, out = 16, 8, 6  # channels last, a 3 by 3 filter, no padding
    x, w = halves(side * side * c, 1), halves(c * 9 * c, 2)
    pixels, taps = _rows(x, c), _rows(w, c)
    right = [
        math.fsum(
            _dot(pixels[(row + r) * side + column + s], taps[k * 9 + r * 3 + s])
            for r, s in product(range(3), repeat=2)
        )
        for row, column, k in product(range(out), range(out), range(c))
    ]
    cudnn = frontend.import_cudnn_frontend()
    with frontend.handle(0, 0) as handle, _cuda().on_device(0):
        graph = new_graph(cudnn, handle)
        image = graph.tensor(
            dim=[1, c, side, side], stride=[side * side * c, 1, side * c, c]
        )
        weight = graph.tensor(dim=[c, c, 3, 3], stride=[9 * c, 1, 3 * c, c])
        y = graph.conv_fprop(
            image=image, weight=weight, padding=[0, 0], stride=[1, 1], dilation=[1, 1]
        )
        y.set_output(True).set_dim([1, c, out, out]).set_stride(
            [out * out * c, 1, out * c, c]
        )
        return _error(cudnn, handle, graph, {image: x, weight: w}, y, right)


LENGTH, WIDTH = 64, 64


def attention_graph(cudnn: Any, handle: Any) -> tuple[Any, list[Any], Any]:
    dim, stride = [1, 1, LENGTH, WIDTH], [LENGTH * WIDTH, LENGTH * WIDTH, WIDTH, 1]
    graph = new_graph(cudnn, handle)
    q, k, v = (graph.tensor(dim=dim, stride=stride) for _ in range(3))
    o, _ = graph.sdpa(q=q, k=k, v=v, generate_stats=False, attn_scale=WIDTH**-0.5)
    o.set_output(True).set_dim(dim).set_stride(stride)
    return graph, [q, k, v], o


def attention(frontend: Any) -> float:
    q, k, v = (halves(LENGTH * WIDTH, seed) for seed in (3, 4, 5))
    right = []
    for query in _rows(q, WIDTH):
        weights = [math.exp(_dot(query, key) * WIDTH**-0.5) for key in _rows(k, WIDTH)]
        right += [
            _dot(weights, v[column::WIDTH]) / math.fsum(weights)
            for column in range(WIDTH)
        ]
    cudnn = frontend.import_cudnn_frontend()
    with frontend.handle(0, 0) as handle, _cuda().on_device(0):
        graph, tensors, o = attention_graph(cudnn, handle)
        return _error(
            cudnn, handle, graph, dict(zip(tensors, (q, k, v), strict=True)), o, right
        )


TRIALS: dict[str, Callable[[Any], float]] = {
    "convolution": convolution,
    "attention": attention,
}
