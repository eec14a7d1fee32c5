"""The gate and `doctor`, against what really happens in environments made of NVIDIA's wheels."""

import ctypes.util
import json
import re
import shutil
from typing import NamedTuple

import pytest

import downloads
from downloads import BACKEND, CUBLAS
from projects import Venv, run, write

OLDER, CUDA_12 = "nvidia-cudnn-cu13==9.20.0.48", "nvidia-cudnn-cu12==9.24.1.1"
JIT, NVRTC = "nvidia-cudnn-jit-cu13==9.27.0.42", "nvidia-cuda-nvrtc==13.0.88"

# With no GPU, planning finds no engine. It has used every library by then.
PLAN = """
import json, re, sys
if "gate" in sys.argv:
    import cudnn_vendor
    print(json.dumps(cudnn_vendor.supports(backend=">=9").reason), flush=True)
import cudnn
half, single = cudnn.data_type.HALF, cudnn.data_type.FLOAT
graph = cudnn.pygraph(io_data_type=half, compute_data_type=single, sm_version=90, handle=0)
a, b = (graph.tensor(dim=[1, 64, 64], stride=[4096, 64, 1]) for _ in range(2))
graph.matmul(A=a, B=b).set_output(True)
graph.validate()
graph.build_operation_graph()
try:
    graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
except cudnn.cudnnGraphNotSupportedError:
    pass
print(sorted(set(re.findall(r"/.*/lib(?:cu|nv).*", open("/proc/self/maps").read()))))
"""


class Case(NamedTuple):
    wheels: tuple
    on_path: str = ""  # a second backend, on LD_LIBRARY_PATH
    missing: str = ""
    cut: str = ""
    gate: str = ""  # part of the gate's reason
    doctor: str = ""  # a pattern for what doctor says


FULL = (BACKEND, CUBLAS)
CASES = {
    "whole": Case(
        (*FULL, NVRTC), doctor=r"libcublasLt.so.13 13.1.2.11 in .*\(nvidia-cublas\)"
    ),
    "no NVRTC": Case((OLDER, CUBLAS), doctor="note +NVRTC: .*libnvrtc.so.13"),
    "a newer one on the path": Case((OLDER, CUBLAS), BACKEND, doctor="cuDNN 9.24.0"),
    "an optional part is missing": Case(FULL, missing="heuristic"),
    "no precompiled engines, no cuBLAS": Case(
        (BACKEND,), missing="engines_precompiled"
    ),
    "an older one on the path": Case(
        FULL,
        OLDER,
        gate="do not fit",
        doctor="9.24.0.43 in .*/venv/.*, and 9.20.0.48 in .*/backends/.*LD_LIBRARY_PATH",
    ),
    "a part is missing": Case(
        FULL,
        missing="engines_runtime_compiled",
        gate="libcudnn_engines_runtime_compiled.so.9",
        doctor="lacks libcudnn_engines_runtime_compiled.so.9",
    ),
    "a part is cut short": Case(
        FULL, cut="engines_tensor_ir", gate="truncated", doctor="truncated"
    ),
    "cuDNN of another CUDA": Case(
        (CUDA_12, CUBLAS),
        gate="nvidia-cudnn-cu13",
        doctor="(?s)cuBLAS is for CUDA 13.*signal 6",
    ),
    "no cuBLAS": Case((BACKEND,), gate="libcublasLt.so.13", doctor="nvidia-cublas==13"),
}


@pytest.fixture(autouse=True)
def no_system_libraries():
    found = map(ctypes.util.find_library, ("cudnn", "cublasLt", "nvrtc"))
    downloads.need(
        not any(found), "a machine with no system-wide cuDNN, cuBLAS or NVRTC"
    )


def make(host, case):
    downloads.lay_out(host.venv.site, "nvidia-cudnn-frontend==1.23.0", *case.wheels)
    if part := case.missing or case.cut:
        path = host.venv.site / f"nvidia/cudnn/lib/libcudnn_{part}.so.9"
        with open(path, "rb") as file:
            start = file.read(1 << 20)
        path.unlink()  # it is a hard link to the download
        if case.cut:
            path.write_bytes(start)
    if case.on_path:
        host.variables["LD_LIBRARY_PATH"] = (
            downloads.backend(case.on_path) / "nvidia/cudnn/lib"
        )


def plan(host, *arguments, first="true"):
    command = f'{first} && "$0" "$@"', host.venv.python, "-c", PLAN, *arguments
    return run(
        "bash",
        "-c",
        f"ulimit -c 0; {command[0]}",
        *command[1:],
        env=host.env(),
        code=None,
    )


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_gate_and_doctor_agree_with_the_truth_and_the_remedy_works(
    by_version, case
):
    make(by_version, case)
    truth, gated = plan(by_version), plan(by_version, "gate")
    works, reason = truth.returncode == 0, json.loads(gated.stdout.splitlines()[0])
    assert works is (not reason) is (not case.gate), truth.output
    assert case.gate in reason
    said = by_version.tool("doctor", code=0 if works else 1).stdout
    assert re.search(case.doctor, said), said
    if works:
        assert gated.stdout.splitlines()[1:] == truth.stdout.splitlines()
        return
    assert by_version.evaluate("str(cudnn_backend_version())").startswith("9.24")
    downloads.wheel(BACKEND)
    downloads.wheel(CUBLAS)
    remedy = re.search(r"(?s)problem +backend.*?[Rr]un `(.*?)`", said)[1]
    repaired = plan(by_version, "gate", first=f"{{ {remedy}; }} >&2")
    assert (repaired.returncode, repaired.stdout.splitlines()[:1]) == (0, ['""']), (
        repaired.output
    )


def test_a_jit_backend_is_not_refused_for_want_of_a_driver(by_version):
    make(by_version, Case((JIT,)))
    assert by_version.evaluate("supports(backend='>=9.27').reason") == ""
    assert "problem" not in by_version.tool("doctor").stdout
    next(by_version.venv.site.glob("nvidia/*/lib/*runtime_compiled*")).unlink()
    assert "runtime_compiled" in by_version.evaluate(
        "supports(backend='>=9.27').reason"
    )


def test_only_a_gate_on_the_backend_loads_its_parts_and_none_loads_cublas(user):
    user.link(downloads.frontend("1.23.0")).link(downloads.backend())
    code = """
        from cudnn_vendor import *
        has = lambda: [name in open("/proc/self/maps").read() for name in ("_engines_", "libcublas")]
        supports(frontend=">=1", symbols=["Graph"], without_defects=True), cudnn_backend_version()
        has(), cudnn_backend_version_at_least("9"), has()
    """
    assert user.evaluate(code) == [[False, False], True, [True, False]]


def test_doctor_also_tries_with_torch_first_and_speaks_uv_to_a_uv_environment(
    by_version,
):
    by_version.finding_wheels_in()
    venv = by_version.venv = Venv(by_version.base / "other", tools=True)
    with open(venv.folder / "pyvenv.cfg", "a") as file:
        file.write("uv = 0.9\n")
    by_version.configure(version="1.35.1")
    downloads.lay_out(venv.site, "nvidia-cudnn-frontend==1.35.1", *FULL)
    write(venv.site / "torch-2.11.0.dist-info/METADATA", "")
    write(venv.site / "torch.py", "")
    said = by_version.tool("doctor").stdout
    assert (
        "importing it first changes nothing" in said and "Run `uv pip install" in said
    )

    library = downloads.unpacked(OLDER) / "nvidia/cudnn/lib/libcudnn.so.9"
    write(venv.site / "torch.py", f"import ctypes; ctypes.CDLL({str(library)!r})")
    said = by_version.tool("doctor", code=1).stdout
    assert re.search(r"ok +backend: cuDNN 9.24", said)
    assert re.search(r"problem +backend, after torch: .*9.20.0.48", said)


def test_a_library_that_only_the_loaders_cache_lists_is_found(user, tmp_path):
    downloads.need(shutil.which("unshare"), "unshare")
    if run("unshare", "-rm", "true", code=None).returncode:
        pytest.skip("needs mount namespaces")
    user.link(downloads.frontend("1.23.0")).link(downloads.unpacked(BACKEND))
    listed, cache = (
        downloads.lay_out(tmp_path, CUBLAS) / "nvidia/cu13/lib",
        tmp_path / "cache",
    )
    run("/sbin/ldconfig", "-X", "-C", cache, listed)
    script = 'mount --bind "$1" /etc/ld.so.cache && exec "$2" -c "$3" gate'
    done = run("unshare", "-rm", "sh", "-c", script, "sh", cache, user.python, PLAN)
    assert done.stdout.startswith('""') and f"{listed}/libcublasLt" in done.stdout
