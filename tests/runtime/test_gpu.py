"""Handles on a real GPU, with whichever frontend imports. qa/gpu.sh runs these."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cudnn_vendor_build._system.probes import graphs

pytestmark = pytest.mark.gpu
frontend = None


@pytest.fixture(autouse=True)
def each_form(shim, monkeypatch):
    monkeypatch.setitem(globals(), "frontend", shim.Frontend(__file__))
    monkeypatch.setenv("SHIM", shim.__name__)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))


def attend(stream, seed):
    """The largest error of one attention graph, run on a torch stream."""
    import torch

    cudnn = frontend.import_cudnn_frontend()
    generator = torch.Generator().manual_seed(seed)
    shape = (1, 1, graphs.LENGTH, graphs.WIDTH)
    host = [torch.randn(shape, generator=generator).half() for _ in range(3)]
    with torch.cuda.stream(stream), frontend.handle(stream.device, stream) as handle:
        assert cudnn.get_stream(handle) == stream.cuda_stream
        graph, inputs, output = graphs.attention_graph(cudnn, handle)
        graph.build([cudnn.heur_mode.A])
        workspace = torch.empty(
            max(graph.get_workspace_size(), 16), dtype=torch.uint8, device="cuda"
        )
        source = [tensor.cuda() for tensor in host]
        buffers = [torch.zeros_like(source[0]) for _ in range(4)]
        torch.cuda._sleep(50_000_000)  # on any other stream, the graph would read zeros
        for buffer, tensor in zip(buffers, source, strict=False):
            buffer.copy_(tensor)
        graph.execute(
            dict(zip([*inputs, output], buffers, strict=True)), workspace, handle=handle
        )
        result = buffers[3].cpu().double()
    right = torch.nn.functional.scaled_dot_product_attention(
        *(t.double() for t in host)
    )
    return (result - right).abs().max().item()


def test_two_streams():
    import torch

    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    assert max(attend(streams[seed % 2], seed) for seed in range(4)) < 5e-3


def test_eight_threads():
    import torch

    together = threading.Barrier(8, timeout=120)

    def work(seed):
        with frontend.handle(0, None) as handle:
            together.wait()
        return getattr(handle, "backend_handle", handle), attend(
            torch.cuda.Stream(), seed
        )

    handles, errors = zip(*ThreadPoolExecutor(8).map(work, range(8)), strict=True)
    assert len(set(handles)) == 8 and max(errors) < 5e-3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_use_is_told_and_the_parent_goes_on():
    assert graphs.attention(frontend) < 5e-3
    if not (pid := os.fork()):
        try:
            with frontend.handle(0, 0):
                pass
        except ImportError as error:
            os._exit(7 if "spawn" in str(error) else 2)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    assert graphs.convolution(frontend) < 5e-3


def test_gates_leave_cuda_alone_so_a_child_forked_after_them_works_without_torch():
    code = """if True:
        import os, sys
        sys.modules["torch"] = None
        Frontend = __import__(os.environ['SHIM']).Frontend
        from cudnn_vendor_build._system.probes import graphs
        frontend = Frontend()
        assert frontend.supports(backend=">=9", symbols=["pygraph"])
        if not (pid := os.fork()):
            os._exit(7 if graphs.attention(frontend) < 5e-3 else 1)
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    """
    assert subprocess.run([sys.executable, "-c", code], timeout=300).returncode == 7


def test_the_examples_fast_path(monkeypatch):
    from types import SimpleNamespace

    import torch

    version = frontend.encode_cudnn_frontend_version(frontend.cudnn_frontend_version())
    monkeypatch.setitem(
        sys.modules, "tinynn._native", SimpleNamespace(CUDNN_FRONTEND_VERSION=version)
    )
    monkeypatch.syspath_prepend(
        os.path.join(os.path.dirname(__file__), "../../examples/tinynn")
    )
    import tinynn

    x, w = torch.randn(24, 64).half(), torch.randn(64, 32).half()
    result = tinynn.linear_relu(x.cuda(), w.cuda())
    assert tinynn._graph.cache_info().currsize == 1
    assert (
        result.cpu() - tinynn.linear_relu(x.double(), w.double())
    ).abs().max() < 0.05


CAPTURE = """
import os, sys, torch
Frontend = __import__(os.environ['SHIM']).Frontend
from cudnn_vendor_build._system.probes import graphs
frontend = Frontend()
cudnn = frontend.import_cudnn_frontend()
shape = (1, 1, graphs.LENGTH, graphs.WIDTH)
buffers = [torch.zeros(shape, dtype=torch.half, device="cuda") for _ in range(4)]
graph, inputs, output = graphs.attention_graph(cudnn, cudnn.create_handle())
graph.build([cudnn.heur_mode.A])
workspace = torch.empty(max(graph.get_workspace_size(), 16), dtype=torch.uint8, device="cuda")
pack, captured = dict(zip([*inputs, output], buffers)), torch.cuda.CUDAGraph()
with torch.cuda.graph(captured):
    if sys.argv[1] == "handle":
        with frontend.handle(0, torch.cuda.current_stream()) as handle:
            graph.execute(pack, workspace, handle=handle)
    else:
        graph.execute(pack, workspace, handle=frontend.get_handle(0, torch.cuda.current_stream()))
for _ in range(2):
    for buffer in buffers:
        buffer.normal_()
    captured.replay()
    right = torch.nn.functional.scaled_dot_product_attention(*(b.cpu().double() for b in buffers[:3]))
    assert (buffers[3].cpu().double() - right).abs().max() < 5e-3
print("replayed")
"""


@pytest.mark.parametrize("way", ["handle", "get_handle"])
def test_the_first_handle_of_a_process_is_made_inside_a_capture(way):
    done = subprocess.run(
        [sys.executable, "-c", CAPTURE, way],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.stdout, done.returncode) == ("replayed\n", 0), done.stderr


@pytest.mark.parametrize("first", ["", "import torch"])
def test_a_child_that_is_forked_after_the_backend_gate_can_use_cuda(first):
    code = f"""{first}
import ctypes, importlib, os
shim = importlib.import_module(os.environ["SHIM"])
shim.import_cudnn_frontend()
assert shim.supports(backend=">=9"), shim.supports(backend=">=9").reason
assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p())) == 3  # uninitialised
if not os.fork():
    import torch
    works = torch.ones(4, device="cuda").sum().item() == 4 and shim.get_handle(0, 0) is not None
    os._exit(0 if works else 1)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", code], check=True)
