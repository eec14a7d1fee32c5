"""Never compile twice: the local cache, repacking, and reproducible bytes."""

import json
import os
import shutil
import time
import zipfile

import pytest

import downloads
from cudnn_vendor_build._compiling import keys
from cudnn_vendor_build._formats import wheel_reader
from cudnn_vendor_build._system import interpreter, mutex
from projects import Project, Venv, cache_at, provenance_of, replace, write

NO_TOOLS = {"PATH": "/nowhere", "PIP_FIND_LINKS": "/nowhere"}


def test_a_hit_needs_no_compiler_no_tools_and_no_headers(warm):
    shutil.rmtree(warm.cache / "v1/headers")
    assert warm.wheel("--offline", **NO_TOOLS).exists()
    assert {item["kind"] for item in warm.json("cache", "list")["items"]} == {"wheels"}


def test_python_edits_are_repacked_into_what_a_compile_would_give(warm):
    write(warm.checkout / "python/cudnn/gone.py", "")
    first = warm.wheel(**NO_TOOLS)
    (warm.checkout / "python/cudnn/gone.py").unlink()
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    for entry in warm.entries():
        if not (entry / first.name).exists():
            shutil.rmtree(entry)
    repacked = warm.wheel()
    assert "cudnn/gone.py" not in zipfile.ZipFile(repacked).namelist()
    assert (warm.compiles(), repacked.name != first.name) == ([], True)
    data = repacked.read_bytes()
    shutil.rmtree(warm.cache / "v1/wheels")
    assert warm.wheel().read_bytes() == data
    assert len(warm.compiles()) == 1


def test_same_bytes_from_another_folder_time_and_umask(tmp_path, upstream, warm_cache):
    other = Project(tmp_path / "an other's (place) & `id`", upstream)
    shutil.copytree(
        warm_cache / "v1/headers", other.cache / "v1/headers", copy_function=os.link
    )
    old = os.umask(0o077)
    try:
        wheel = other.wheel(TZ="Asia/Tokyo", SOURCE_DATE_EPOCH=1700000000)
    finally:
        os.umask(old)
    assert len(other.compiles()) == 1
    assert wheel.read_bytes() == next(warm_cache.glob("v1/wheels/*/*.whl")).read_bytes()


def test_a_build_says_which_input_changed(warm):
    assert "differs in CXXFLAGS\n" in warm.tool("install", CXXFLAGS="-DX").stderr
    assert "other settings" in warm.tool("install").stderr


def test_other_cudnn_headers_get_their_own_entry(warm):
    warm.tool("install")
    warm.venv.link(downloads.unpacked("nvidia-cudnn-jit-cu13==9.27.0.42"))
    progress = warm.tool("install").stderr
    assert "built with cuDNN 9.21.1 headers, not 9.27.0" in progress
    assert "differs in cuDNN headers" in progress
    assert (warm.facts()["cudnn"], len(warm.entries())) == (92700, 2)


@pytest.mark.parametrize(
    ("needs", "reason"),
    [
        ({}, None),
        ({"glibc": "2.999"}, "needs glibc 2.999"),
        ({"libstdcxx": "3.4.999"}, "needs GLIBCXX_3.4.999"),
    ],
)
def test_a_module_that_does_not_fit_this_machine_is_refused(warm_cache, needs, reason):
    module = (
        wheel_reader.Wheel(next(warm_cache.glob("v1/wheels/*/*.whl")))
        .provenance()
        .module
    )
    assert module.glibc.startswith("2.")
    found = keys.incompatibility(
        module._replace(**needs), interpreter.inspect(), cache_at()
    )
    assert reason in found if reason else found is None


@pytest.mark.parametrize("victim", ["wheels/*/*.whl", "wheels/*/contents.json"])
def test_a_damaged_entry_is_thrown_away_and_rebuilt(warm, victim):
    path = next(warm.cache.glob(f"v1/{victim}"))
    path.write_bytes(path.read_bytes()[:-20])
    assert "is damaged" in warm.tool("install").stderr
    assert (len(warm.compiles()), warm.facts()["answer"]) == (1, 42)


def test_damaged_headers_are_downloaded_again(cold):
    next(cold.cache.glob("v1/headers/apache*/include/dlpack/dlpack.h")).unlink()
    assert "Downloading apache-tvm-ffi" in cold.tool("wheel").stderr


def test_list_and_prune_take_the_oldest_first(warm):
    mine = write(warm.cache / "mine.txt", "not ours")
    items = warm.json("cache", "list")["items"]
    assert "nvidia_cudnn_frontend-1.23.0+vendored" in warm.tool("cache", "list").stdout
    os.utime(warm.entries()[0], (1, 1))
    limit = sum(item["size"] for item in items) - 1
    (removed,) = warm.json("cache", "prune", "--cache-limit", limit)["removed"]
    assert removed["kind"] == "wheels"
    warm.tool("cache", "prune", "--all")
    assert warm.json("cache", "list")["items"] == []
    assert mine.exists()


def test_the_size_limit_applies_by_itself_but_spares_what_was_just_used(warm):
    week_ago = time.time() - 7 * 86400
    for folder in warm.cache.glob("v1/headers/*"):
        os.utime(folder, (week_ago, week_ago))
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    warm.wheel(CUDNN_VENDOR_CACHE_LIMIT="1KB")
    assert [item["kind"] for item in warm.json("cache", "list")["items"]] == [
        "wheels"
    ] * 2


def test_with_no_home_the_cache_is_a_private_folder(project):
    blocked = write(project.base / "file", "")
    where = {
        "CUDNN_VENDOR_CACHE_DIR": None,
        "XDG_CACHE_HOME": blocked,
        "TMPDIR": project.base,
    }
    spare = project.base / f"cudnn-vendor-{os.getuid()}"
    assert (
        json.loads(project.tool("cache", "list", "--json", **where).stdout)["path"]
        == f"{spare}/v1"
    )
    spare.chmod(0o777)
    assert "not private" in project.tool("cache", "list", code=2, **where).stderr


def test_pruning_everything_fails_no_install_that_is_running(warm):
    targets = [
        Venv(warm.base / f"venv{number}", tools=True).python for number in range(6)
    ]
    with mutex.held(
        warm.venv.site / ".cudnn-vendor"
    ):  # so it has its wheel, and waits to place it
        runs = [warm.start("install")]
        assert any("Waiting" in line for line in runs[0].stdout)
        runs += [warm.start("install", "--python", python) for python in targets]
        assert [warm.json("cache", "prune", "--all")["removed"] for _ in range(3)] == [
            []
        ] * 3
    outputs = [each.communicate()[0] for each in runs]
    assert [each.returncode for each in runs] == [0] * 7, outputs
    assert warm.json("cache", "prune", "--all")["removed"] and warm.compiles() == []


def toolkit(folder, version):
    write(folder / "include/cuda_runtime.h", "")
    return write(
        folder / "include/cuda_runtime_api.h", f"#define CUDART_VERSION {version}\n"
    ).parents[1]


def test_a_hit_needs_the_same_cuda_major_version(warm):
    major = provenance_of(warm.wheel())["module"]["cuda"].partition(".")[0]
    warm.tool(
        "install", CUDA_HOME=toolkit(warm.base / "same", f"{major}080"), **NO_TOOLS
    )
    other = toolkit(warm.base / "other", 12040 if major == "13" else 13000)
    assert (
        f"built with CUDA {major}."
        in warm.tool("install", code=4, CUDA_HOME=other, **NO_TOOLS).stderr
    )
    warm.configure(cuda_headers="12" if major == "13" else "13")
    warm.tool("wheel", code=4, **NO_TOOLS)


def test_a_wrong_toolkit_variable_is_a_warning_until_something_must_be_compiled(warm):
    for _ in ("from the cache", "already installed"):
        assert (
            warm.tool("install", CUDAToolkit_ROOT="/wrong").stderr.count(
                "warning: CUDAToolkit_ROOT is /wrong"
            )
            == 1
        )
    warm.tool("install", code=4, CUDAToolkit_ROOT="/wrong", LD_RUN_PATH="/x")
