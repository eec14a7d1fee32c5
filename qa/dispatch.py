"""Time one `execute` of a small attention graph, on the host's side.

It uses whichever frontend imports, and prints microseconds as JSON: with a kept handle,
inside `handle()`, and through `get_handle()`. qa/bench.py runs this.
"""

import ctypes
import json
import statistics
import time
from collections.abc import Callable

from cudnn_vendor import Frontend, _cuda
from cudnn_vendor_build._system.probes import graphs

CALLS = 200
ROUNDS = 150


def main() -> None:
    """Print the median time of each way to dispatch."""
    # This folder has no pin, so any version can be timed.
    frontend = Frontend("/")
    cudnn = frontend.import_cudnn_frontend()
    with _cuda.on_device(0):
        stream = _new_stream()
        with frontend.handle(0, stream) as kept:
            graph, inputs, output = graphs.attention_graph(cudnn, kept)
            workspace = graphs.plan(cudnn, graph)
        values = graphs.halves(graphs.LENGTH * graphs.WIDTH, 0)
        buffers = {tensor: graphs.upload(values) for tensor in (*inputs, output)}

        def with_kept_handle() -> None:
            for _ in range(CALLS):
                graph.execute(buffers, workspace, handle=kept)

        def inside_handle() -> None:
            for _ in range(CALLS):
                with frontend.handle(0, stream) as handle:
                    graph.execute(buffers, workspace, handle=handle)

        def through_get_handle() -> None:
            for _ in range(CALLS):
                graph.execute(buffers, workspace, handle=frontend.get_handle(0, stream))

        ways = {
            "bare": with_kept_handle,
            "handle": inside_handle,
            "get_handle": through_get_handle,
        }
        medians = _median_microseconds(ways)
    print(json.dumps(medians))


def _new_stream() -> int | None:
    stream = ctypes.c_void_p()
    _cuda.call_driver("cuStreamCreate", ctypes.byref(stream), 0)
    return stream.value


def _median_microseconds(ways: dict[str, Callable[[], None]]) -> dict[str, float]:
    """Time the ways in turns, so that drift in the machine hits them all alike."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, make_calls in ways.items():
            times[name].append(_microseconds_per_call(make_calls))
    return {name: statistics.median(times[name]) for name in ways}


def _microseconds_per_call(make_calls: Callable[[], None]) -> float:
    # An empty queue never makes the host wait.
    _cuda.call_driver("cuCtxSynchronize")
    start = time.perf_counter()
    make_calls()
    return (time.perf_counter() - start) / CALLS * 1e6


if __name__ == "__main__":
    main()
