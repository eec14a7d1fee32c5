"""Run a convolution and an attention graph, and compare them with float64 sums.

It needs neither torch nor NumPy: memory comes from the driver, and tensors are tiny.
"""

import ctypes
import importlib
import math
import random
import struct
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

# The convolution has a square image and a square filter, and no padding.
_CHANNELS = 16
_IMAGE_SIDE = 8
_FILTER_SIDE = 3
_OUTPUT_SIDE = _IMAGE_SIDE - _FILTER_SIDE + 1

# Attention has one head, with this many tokens of this many numbers.
LENGTH = 64
WIDTH = 64
_SCALE = WIDTH**-0.5

_BYTES_OF_HALF = 2
# The driver refuses to allocate nothing, which is what some workspaces need.
_SMALLEST_ALLOCATION = 16


def convolution(frontend: Any) -> float:
    """Run a convolution on the first GPU, and return its relative error."""
    image = halves(_IMAGE_SIDE**2 * _CHANNELS, seed=1)
    weights = halves(_CHANNELS * _FILTER_SIDE**2 * _CHANNELS, seed=2)
    expected = _reference_convolution(image, weights)
    cudnn = frontend.import_cudnn_frontend()
    with frontend.handle(0, 0) as handle, _cuda().on_device(0):
        graph, tensors, output = _convolution_graph(cudnn, handle)
        inputs = dict(zip(tensors, (image, weights), strict=True))
        actual = _execute(cudnn, handle, graph, inputs, output, len(expected))
    return _relative_error(actual, expected)


def attention(frontend: Any) -> float:
    """Run attention on the first GPU, and return its relative error."""
    queries = halves(LENGTH * WIDTH, seed=3)
    keys = halves(LENGTH * WIDTH, seed=4)
    values = halves(LENGTH * WIDTH, seed=5)
    expected = _reference_attention(queries, keys, values)
    cudnn = frontend.import_cudnn_frontend()
    with frontend.handle(0, 0) as handle, _cuda().on_device(0):
        graph, tensors, output = attention_graph(cudnn, handle)
        inputs = dict(zip(tensors, (queries, keys, values), strict=True))
        actual = _execute(cudnn, handle, graph, inputs, output, len(expected))
    return _relative_error(actual, expected)


TRIALS: dict[str, Callable[[Any], float]] = {
    "convolution": convolution,
    "attention": attention,
}


def _convolution_graph(cudnn: Any, handle: Any) -> tuple[Any, list[Any], Any]:
    """Return a graph, its input tensors and its output tensor."""
    graph = new_graph(cudnn, handle)
    image = graph.tensor(
        dim=[1, _CHANNELS, _IMAGE_SIDE, _IMAGE_SIDE],
        stride=_channels_last(_IMAGE_SIDE),
    )
    weight = graph.tensor(
        dim=[_CHANNELS, _CHANNELS, _FILTER_SIDE, _FILTER_SIDE],
        stride=_channels_last(_FILTER_SIDE),
    )
    output = graph.conv_fprop(
        image=image, weight=weight, padding=[0, 0], stride=[1, 1], dilation=[1, 1]
    )
    output.set_output(True)
    output.set_dim([1, _CHANNELS, _OUTPUT_SIDE, _OUTPUT_SIDE])
    output.set_stride(_channels_last(_OUTPUT_SIDE))
    return graph, [image, weight], output


def _channels_last(side: int) -> list[int]:
    """Return the strides of squares in which each pixel's channels lie together."""
    return [side * side * _CHANNELS, 1, side * _CHANNELS, _CHANNELS]


def attention_graph(cudnn: Any, handle: Any) -> tuple[Any, list[Any], Any]:
    """Return a graph, its input tensors and its output tensor."""
    dim = [1, 1, LENGTH, WIDTH]
    stride = [LENGTH * WIDTH, LENGTH * WIDTH, WIDTH, 1]
    graph = new_graph(cudnn, handle)
    query = graph.tensor(dim=dim, stride=stride)
    key = graph.tensor(dim=dim, stride=stride)
    value = graph.tensor(dim=dim, stride=stride)
    output, _stats = graph.sdpa(
        q=query, k=key, v=value, generate_stats=False, attn_scale=_SCALE
    )
    output.set_output(True).set_dim(dim).set_stride(stride)
    return graph, [query, key, value], output


def new_graph(cudnn: Any, handle: Any) -> Any:
    """Return an empty graph on halves, which computes in single precision."""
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


def _execute(
    cudnn: Any,
    handle: Any,
    graph: Any,
    inputs: dict[Any, list[float]],
    output: Any,
    count: int,
) -> tuple[float, ...]:
    """Run a graph, and return the `count` numbers of its output."""
    workspace = plan(cudnn, graph)
    buffers = {tensor: upload(values) for tensor, values in inputs.items()}
    # Whatever the graph fails to write stays NaN.
    buffers[output] = upload([math.nan] * count)
    graph.execute(buffers, workspace, handle=handle)
    return download(buffers[output], count)


def _relative_error(actual: Sequence[float], expected: Sequence[float]) -> float:
    """Return the largest difference, relative to the largest expected value."""
    differences = [
        abs(one - other) for one, other in zip(actual, expected, strict=True)
    ]
    if any(map(math.isnan, differences)):
        return math.inf
    return max(differences) / max(map(abs, expected))


def _reference_convolution(image: list[float], weights: list[float]) -> list[float]:
    pixels = _rows(image, _CHANNELS)
    # Each output channel has a filter, whose taps are as wide as a pixel.
    filters = _rows(weights, _FILTER_SIDE**2 * _CHANNELS)
    result = []
    for row, column in product(range(_OUTPUT_SIDE), repeat=2):
        window = []
        for down, across in product(range(_FILTER_SIDE), repeat=2):
            window += pixels[(row + down) * _IMAGE_SIDE + column + across]
        result += [_dot(window, taps) for taps in filters]
    return result


def _reference_attention(
    queries: list[float], keys: list[float], values: list[float]
) -> list[float]:
    columns = [values[start::WIDTH] for start in range(WIDTH)]
    result = []
    for query in _rows(queries, WIDTH):
        weights = [math.exp(_dot(query, key) * _SCALE) for key in _rows(keys, WIDTH)]
        total = math.fsum(weights)
        result += [_dot(weights, column) / total for column in columns]
    return result


def _dot(one: list[float], other: list[float]) -> float:
    return math.fsum(a * b for a, b in zip(one, other, strict=True))


def _rows(values: list[float], width: int) -> list[list[float]]:
    return [values[start : start + width] for start in range(0, len(values), width)]


def halves(count: int, seed: int) -> list[float]:
    """Return random values that half precision holds exactly."""
    generator = random.Random(seed)
    return [generator.randint(-64, 64) / 64 for _ in range(count)]


def allocate(size: int) -> int:
    """Return the address of some new memory on the GPU."""
    pointer = ctypes.c_uint64()
    size = max(size, _SMALLEST_ALLOCATION)
    _cuda().call_driver("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(size))
    return pointer.value


def upload(values: list[float]) -> int:
    """Copy values to the GPU as halves, and return their address."""
    data = struct.pack(f"{len(values)}e", *values)
    pointer = allocate(len(data))
    _cuda().call_driver(
        "cuMemcpyHtoD_v2", ctypes.c_uint64(pointer), data, ctypes.c_size_t(len(data))
    )
    return pointer


def download(pointer: int, count: int) -> tuple[float, ...]:
    """Wait for the GPU, and return the halves at an address."""
    size = count * _BYTES_OF_HALF
    data = ctypes.create_string_buffer(size)
    _cuda().call_driver("cuCtxSynchronize")
    _cuda().call_driver(
        "cuMemcpyDtoH_v2", data, ctypes.c_uint64(pointer), ctypes.c_size_t(size)
    )
    return struct.unpack(f"{count}e", data.raw)


def _cuda() -> Any:
    """Return the shim's module, which is loaded only after this file."""
    return importlib.import_module("cudnn_vendor._cuda")
