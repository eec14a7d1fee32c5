"""Time one `execute` of a small attention graph on the host, with whichever frontend imports.

Prints microseconds as JSON: with a kept handle, inside `handle()`, and through `get_handle()`.
qa/bench.py runs this.
"""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable

from cudnn_vendor import Frontend, _cuda
from cudnn_vendor_build._system.probes import graphs

CALLS, ROUNDS = 200, 150


def main() -> None:
    import ctypes

    frontend = Frontend("/")  # no pin, so that any version can be timed
    cudnn = frontend.import_cudnn_frontend()
    with _cuda.on_device(0):
        pointer = ctypes.c_void_p()
        _cuda.call_driver("cuStreamCreate", ctypes.byref(pointer), 0)
        stream = pointer.value
        with frontend.handle(0, stream) as kept:
            graph, inputs, output = graphs.attention_graph(cudnn, kept)
            workspace = graphs.plan(cudnn, graph)
        values = graphs.halves(graphs.LENGTH * graphs.WIDTH, 0)
        buffers = {tensor: graphs.upload(values) for tensor in (*inputs, output)}

        def bare() -> None:
            for _ in range(CALLS):
                graph.execute(buffers, workspace, handle=kept)

        def borrowed() -> None:
            for _ in range(CALLS):
                with frontend.handle(0, stream) as handle:
                    graph.execute(buffers, workspace, handle=handle)

        def got() -> None:
            for _ in range(CALLS):
                graph.execute(buffers, workspace, handle=frontend.get_handle(0, stream))

        def measure(work: Callable[[], None]) -> float:
            _cuda.call_driver(
                "cuCtxSynchronize"
            )  # an empty queue never makes the host wait
            start = time.perf_counter()
            work()
            return (time.perf_counter() - start) / CALLS * 1e6

        rounds = [
            (measure(bare), measure(borrowed), measure(got)) for _ in range(ROUNDS)
        ]
    medians = map(statistics.median, zip(*rounds, strict=True))
    print(json.dumps(dict(zip(("bare", "handle", "get_handle"), medians, strict=True))))


if __name__ == "__main__":
    main()
