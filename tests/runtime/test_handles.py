"""handle() with a mock driver. test_gpu.py does the same on a real one."""

import textwrap

import pytest

import downloads
from projects import environment, hiding, run, write

DRIVER = """
#include <stdlib.h>
#include <unistd.h>
static __thread long stack[8], depth;
static int owner;
int cuInit(int flags) {
    if (getenv("STATUS")) return atoi(getenv("STATUS"));
    if (!owner) owner = getpid();
    return owner == getpid() ? 0 : 3;
}
int cuDeviceGet(int *device, int index) { *device = index; return index < 2 ? 0 : 101; }
int cuDevicePrimaryCtxRetain(long *context, int device) { *context = device + 1; return 0; }
int cuCtxPushCurrent_v2(long context) { stack[depth++] = context; return 0; }
int cuCtxPopCurrent_v2(long *context) { *context = stack[--depth]; return 0; }
static __thread int capture_mode;
int cuThreadExchangeStreamCaptureMode(int *mode) { int old = capture_mode; capture_mode = *mode; *mode = old; return 0; }
int mode() { return capture_mode; }
int cuCtxGetDevice(int *device) { return depth ? *device = stack[depth - 1] - 1, 0 : 201; }
"""
FRONTEND = """
import sys, types
from cudnn_vendor import *
import ctypes
def driver(): return ctypes.CDLL("libcuda.so.1")
def current_device():
    driver().cuCtxGetDevice(ctypes.byref(device := ctypes.c_int()))
    return device.value
made = []
class Handle:
    def __init__(self):
        self.device, self.stream, self.users = current_device(), 0, 0
        self.mode = driver().mode()
        made.append(self)
sys.modules["cudnn"] = types.SimpleNamespace(
    __version__="1.28.0", backend_version=lambda: 92400, create_handle=Handle,
    get_stream=lambda handle: handle.stream, set_stream=lambda h, s: setattr(h, "stream", s))
def failure(device=0):
    try:
        with handle(device, 0): pass
    except (FrontendUnavailableError, ValueError) as error: return str(error)
"""


@pytest.fixture(scope="session")
def driver(shared):
    def fill(folder):
        run(
            "cc",
            "-shared",
            "-fPIC",
            write(folder / "driver.c", DRIVER),
            "-Wl,-soname,libcuda.so.1",
            "-o",
            folder / "libcuda.so.1",
        )

    return shared("driver", fill)


@pytest.fixture
def ask(user, driver):
    user.link(downloads.unpacked("nvidia-cuda-runtime==13.0.96"))
    return lambda code, **variables: user.evaluate(
        FRONTEND + textwrap.dedent(code), **{"LD_LIBRARY_PATH": driver, **variables}
    )


def test_one_handle_for_each_device_made_with_that_device_current(ask):
    assert ask("""
        torch_device = types.SimpleNamespace(type="cuda", index=1)
        seen = []
        for device in (1, 0, "cuda:1", torch_device, None, "cuda"):
            with handle(device, None) as h: seen.append(h.device)
        seen, len(made), current_device()
    """) == [[1, 0, 1, 1, 0, 0], 2, 0]


def test_the_stream_is_bound_on_each_entry(ask):
    assert ask("""
        class Protocol:
            def __cuda_stream__(self): return 0, 9
        seen = []
        for stream in (5, 5, types.SimpleNamespace(cuda_stream=7), Protocol(), None):
            with handle(0, stream) as h:
                seen.append(h.stream)
                h.stream = 123  # as a library that calls set_stream would
        seen
    """) == [5, 5, 7, 9, 0]


def test_no_handle_has_two_users_at_once(ask):
    clashes, count, nested = ask("""
        import time
        from concurrent.futures import ThreadPoolExecutor
        def work(stream):
            with handle(0, stream) as h:
                h.users += 1
                time.sleep(0.001)
                clash = (h.users, h.stream) != (1, stream)
                h.users -= 1
            return clash
        clashes = sum(ThreadPoolExecutor(8).map(work, range(400)))
        with handle(0, 1) as a, handle(0, 2) as b: nested = [a.stream, b.stream]
        clashes, len(made), nested
    """)
    assert (clashes, nested) == (0, [1, 2]) and 1 < count <= 8


def test_a_forked_child_gets_none_of_the_parents_handles(ask):
    assert ask("""
        import os
        with handle(0, 0):
            with handle(0, 0): pass
            pid = os.fork()
        if not pid: os._exit(7 if "spawn" in failure() else 1)
        os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), failure()
    """) == [7, None]


def test_the_error_says_what_is_missing(ask):
    assert "no CUDA device with that index" in ask("failure(2)")
    assert "not a CUDA device" in ask("failure('cpu')")
    assert "CUDA_VISIBLE_DEVICES" in ask("failure()", STATUS=100)
    assert "link-time stub" in ask("failure()", STATUS=34)


def test_real_wheels_with_no_library_and_with_no_driver(user):
    import ctypes.util

    downloads.need(
        not ctypes.util.find_library("cuda"), "a machine with no NVIDIA driver"
    )
    code = """
        import cudnn_vendor
        try: cudnn_vendor.handle(0, 0).__enter__()
        except cudnn_vendor.FrontendUnavailableError as error: reason = str(error)
        reason
    """
    assert "pip install 'nvidia-cudnn-cu13'" in user.link(
        downloads.frontend("1.23.0")
    ).evaluate(code)
    assert "no NVIDIA driver" in user.link(downloads.backend()).evaluate(code)


def test_get_handle_is_this_threads_own_and_is_bound_to_the_stream(ask):
    assert ask("""
        first = get_handle(0, 5)
        seen = [first.stream, get_handle("cuda:0", None) is first, first.stream]
        with handle(0, 1) as lent: seen += [lent is first, get_handle(1, 7).device]
        seen
    """) == [5, True, 0, False, 1]


def test_get_handle_stays_bounded_as_threads_come_and_go(ask):
    assert ask("""
        import threading
        together, clashes = threading.Barrier(4), []
        def work(stream):
            mine = get_handle(0, stream)
            together.wait()
            clashes.append(mine.stream != stream)
            together.wait()
        for _ in range(50):
            threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
            [each.start() for each in threads], [each.join() for each in threads]
        len(clashes), any(clashes), len(made)
    """) == [200, False, 4]


def test_a_forked_child_does_not_get_its_parents_own_handle(ask):
    assert ask("""
        import os
        mine = get_handle(0, 0)
        if not (pid := os.fork()):
            try: get_handle(0, 0)
            except FrontendUnavailableError as error: os._exit(7 if "spawn" in str(error) else 2)
            os._exit(1)
        os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), get_handle(0, 0) is mine
    """) == [7, True]


def test_a_handle_is_made_with_capture_relaxed_and_the_mode_is_put_back(ask):
    assert ask("get_handle(0, 0).mode, driver().mode()") == [2, 0]


def test_a_driver_that_was_loaded_from_outside_the_search_path_is_used(ask, driver):
    code = f"""
        ctypes.CDLL("{driver}/libcuda.so.1")
        get_handle(1, 0).device
    """
    assert ask(code, LD_LIBRARY_PATH=None) == 1


def test_a_stub_gets_handles_of_its_own(ask):
    assert (
        ask("""
        first = get_handle(0, 0)
        sys.modules["cudnn"] = types.SimpleNamespace(**vars(sys.modules["cudnn"]))
        get_handle(0, 0) is first
    """)
        is False
    )


MAKE_HANDLE = """
    import os, shutil, cudnn_vendor
    cudnn = cudnn_vendor.require(backend=">=9")
    cudnn.create_handle, cudnn.get_stream = lambda: 7, lambda handle: 0
    {meanwhile}
    try: result = cudnn_vendor.get_handle(0, 0)
    except cudnn_vendor.FrontendUnavailableError as error: result = str(error)
    result
"""


def test_a_handle_is_made_after_the_backend_was_replaced(user, driver):
    frontend, runtime = "nvidia-cudnn-frontend==1.23.0", "nvidia-cuda-runtime==13.0.96"
    downloads.lay_out(user.site, frontend, runtime, downloads.BACKEND, downloads.CUBLAS)
    meanwhile = f"shutil.rmtree('{user.site}/nvidia/cudnn')"
    code = MAKE_HANDLE.format(meanwhile=meanwhile)
    assert user.evaluate(code, LD_LIBRARY_PATH=driver) == 7


def test_the_remedy_for_a_missing_runtime_suits_the_backends_cuda(user, driver):
    downloads.lay_out(user.site, "nvidia-cudnn-frontend==1.23.0", *downloads.CUDA_12)
    script = textwrap.dedent(MAKE_HANDLE.format(meanwhile="")) + "print(result)"
    # The machine may have a runtime of its own, which the loader's cache would list.
    command = hiding(
        "mount --bind /dev/null /etc/ld.so.cache", user.python, "-c", script
    )
    done = run(*command, cwd=user.folder, env=environment(LD_LIBRARY_PATH=driver))
    assert "pip install 'nvidia-cuda-runtime-cu12'" in done.stdout
