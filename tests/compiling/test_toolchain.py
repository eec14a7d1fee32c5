"""Real compiles of the miniature, on the machines that users have."""

import shutil
import sysconfig

import pytest

import downloads
from cudnn_vendor_build._compiling import build_failures, download_headers, parallelism
from cudnn_vendor_build._system import interpreter
from projects import Venv, fake_cudnn, provenance_of, replace, settings_at, write

GB = 1 << 30
FAILED = "FAILED: python/CMakeFiles/x.dir/Unity/unity_batch0_cxx.cxx.o\nc++\n"


def log_of(project):
    return "".join(path.read_text() for path in (project.cache / "v1/logs").iterdir())


def test_the_users_binding_library_is_forwarded(cold):
    binding = write(cold.checkout / "python/binding.txt", "pybind11").read_text()
    cold.tool("install", "--no-build-isolation", CMAKE_PREFIX_PATH="/the/users/prefix")
    assert cold.facts()["answer"] == 42
    prefixes = next(line for line in log_of(cold).splitlines() if "prefixes:" in line)
    assert f"site-packages/{binding}/" in prefixes and prefixes.endswith(
        ":/the/users/prefix"
    )
    assert not (cold.cache / "v1/environments").exists()


def test_fast_profile_merges_files_and_survives_debug_and_warnings(cold):
    replace(
        cold.checkout / "python/parts/facts.cpp",
        "static char",
        "int unused; static char",
    )
    cold.tool("install", DEBUG="true")
    (line,) = cold.compiles()
    assert "unity" in line and line.rindex(" -O1") > line.rindex(" -O3")
    assert cold.facts()["release"] is True
    assert "-Werror" in cold.tool("wheel", "--profile", "upstream", code=5).stderr


def test_upstream_profile_keeps_the_trees_settings(cold):
    cold.tool("install", "--profile", "upstream", DEBUG="1")
    assert len(cold.compiles()) == 3
    assert all(" -O3" in line and " -O1" not in line for line in cold.compiles())
    assert cold.facts()["release"] is True


def test_many_jobs_spread_code_generation(cold):
    downloads.need(shutil.which("make"), "make")
    cold.tool("install", "--jobs", "4", CMAKE_CXX_COMPILER_LAUNCHER=None)
    assert (cold.provenance()["module"]["split"], cold.facts()["answer"]) == (
        "merged-lto",
        42,
    )


def test_lld_gets_no_objects_that_it_cannot_read(cold):
    cold.tool(
        "install",
        "--jobs",
        "4",
        CMAKE_CXX_COMPILER_LAUNCHER=None,
        LDFLAGS="-Lbeside-lld",
    )
    assert cold.provenance()["module"]["split"] == "merged"


def test_an_empty_module_is_never_cached(cold):
    write(cold.checkout / "python/plain.cpp", "")
    assert "no module that Python could load" in cold.tool("wheel", code=5).stderr
    assert cold.entries() == []


def test_the_compiler_and_headers_that_were_checked_are_the_ones_used(cold):
    other = cold.base / "other"
    write(other / "bin/c++", "#!/bin/sh\nexit 1\n", 0o755)
    for header in ("cudnn.h", "dlpack/dlpack.h", "cuda_runtime.h"):
        write(other / "include" / header, "#error")
    write(other / "include/needed.h", "")
    replace(
        cold.checkout / "python/parts/facts.cpp",
        "static char",
        "#include <needed.h>\nstatic char",
    )
    cold.tool("install", CMAKE_PREFIX_PATH=other, CPATH=other / "include")
    assert cold.facts()["answer"] == 42


def test_a_bare_python_gets_a_private_reusable_environment_with_cmake_4(cold):
    downloads.build_wheels()
    bare = Venv(cold.base / "bare")
    write(
        bare.site / "pybind11-3.0.1.dist-info/METADATA",
        "Name: pybind11\nVersion: 3.0.1\n",
    )
    error = cold.tool(
        "wheel", "--python", bare.python, "--no-build-isolation", code=4
    ).stderr
    assert "3.0.1 is installed" in error and error.count(" install 'setuptools") == 1
    assert "'pybind11<3,>=2.13'" in error.partition(" install ")[2]

    before = set(bare.site.iterdir())
    assert "Making a private" in cold.tool("wheel", "--python", bare.python).stderr
    assert set(bare.site.iterdir()) == before
    second = cold.wheel("--python", bare.python, "--offline", CXXFLAGS="-DAGAIN")
    assert len(list((cold.cache / "v1/environments").iterdir())) == 1
    assert int(provenance_of(second)["module"]["tools"]["cmake"].split(".")[0]) >= 4


@pytest.mark.parametrize("place", ["wheel", "CONDA_PREFIX", "CUDNN_PATH"])
def test_cudnn_headers_and_libraries_come_from_one_place(cold, place):
    prefix = (
        cold.venv.site / "nvidia/cudnn" if place == "wheel" else cold.base / "a $b;c"
    )
    library = fake_cudnn(prefix, 7)
    fake_cudnn(cold.base / "decoy", 3)
    if place == "CUDNN_PATH":
        fake_cudnn(cold.venv.site / "nvidia/cudnn", 5)
    cold.tool("install", CMAKE_PREFIX_PATH=cold.base / "decoy", **{place: prefix})
    assert (cold.facts()["cudnn"], cold.provenance()["module"]["cudnn"]) == (
        90701,
        "9.7.1",
    )
    assert f"cuDNN library: {library}" in log_of(cold)


def test_downloaded_headers_keep_the_pin_usable_on_older_backends(warm):
    warm.tool("install")
    assert warm.facts()["cudnn"] < 92200
    assert "needs-backend-9.22" not in warm.evaluate("info()['known_defects']")


def test_a_partial_toolkit_is_completed_from_wheels(project):
    downloads.header_wheels()
    toolkit = downloads.unpacked("nvidia-cuda-runtime==13.0.96") / "nvidia/cu13"
    before = set(project.venv.site.iterdir())
    progress = project.tool("wheel", CUDA_HOME=toolkit).stderr
    for name in ("cuda-crt", "cuda-nvrtc", "cudnn-jit", "tvm-ffi"):
        assert name in progress
    assert "cuda-runtime" not in progress
    assert set(project.venv.site.iterdir()) == before


@pytest.mark.parametrize(
    ("backend", "ending"), [("cu13", "==13."), ("cu12", "-cu12==12.")]
)
@pytest.mark.slow
def test_with_no_toolkit_every_header_comes_from_wheels(
    tmp_path, monkeypatch, backend, ending
):
    monkeypatch.setattr(
        "cudnn_vendor_build._compiling.choose_headers.SYSTEM_PREFIXES", ()
    )
    monkeypatch.setattr("cudnn_vendor._libraries.find_library", lambda name: None)
    for name in ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"):
        monkeypatch.delenv(name, raising=False)
    venv = Venv(tmp_path / "venv")
    write(venv.site / f"nvidia_cudnn_{backend}-9.20.0.dist-info/METADATA", "")
    needs = download_headers.of_cuda(interpreter.inspect(venv.python), settings_at())
    assert len(needs) == 4
    assert all(need.folder is None and ending in need.wheels[0] for need in needs)


def test_all_problems_are_listed_at_once_before_any_download(project):
    wrong = project.base / "wrong"
    names = ("CUDNN_PATH", "CUDA_HOME", "CXX", "FETCHCONTENT_SOURCE_DIR_DLPACK")
    done = project.tool("install", code=4, **dict.fromkeys(names, wrong))
    for name in names:
        assert f"{name} is {wrong}" in done.stderr
    assert "Downloading" not in done.stderr


def test_no_compiler_and_no_python_headers(project):
    # Debian's Python without its -dev package: the include folder is named, but is not there.
    write(
        project.venv.site / "sitecustomize.py",
        """
        import sysconfig
        real = sysconfig.get_paths
        sysconfig.get_paths = lambda *a, **k: {**real(*a, **k), "include": "/no/such/include"}
        """,
    )
    done = project.tool(
        "wheel",
        code=4,
        PATH=sysconfig.get_path("scripts"),
        PYTHONPATH=project.venv.site,
    )
    assert (
        "apt install g++" in done.stderr and "/no/such/include/Python.h" in done.stderr
    )
    assert "Downloading" not in done.stderr


def test_offline_lists_all_that_is_missing_and_where_it_looked(project):
    bare = Venv(project.base / "bare")
    error = project.tool("wheel", "--offline", "--python", bare.python, code=4).stderr
    for expected in (
        "cudnn.h",
        "dlpack/dlpack.h",
        "pybind11",
        "Looked in",
        str(bare.site),
    ):
        assert expected in error


def test_a_compile_error_fails_once_with_the_first_error_and_the_log(cold):
    replace(
        cold.checkout / "python/parts/facts.cpp", "answer(),", "answer(1), missing,"
    )
    error = cold.tool("install", code=5).stderr
    assert (
        "| python/parts/facts.cpp:16:" in error
        and "missing" not in error.split("\n  | ")[1]
    )
    assert len(cold.compiles()) == 1
    log = error.strip().rpartition("The full log is ")[2]
    with open(log) as file:
        assert "missing" in file.read()
    assert cold.entries() == []


def test_files_that_clash_when_merged_are_built_apart_and_that_is_remembered(cold):
    for name in ("facts", "versions"):
        with open(cold.checkout / f"python/parts/{name}.cpp", "a") as file:
            file.write("static int local() { return 1; }\n")
    colours = {"CLICOLOR_FORCE": "1", "CMAKE_COLOR_DIAGNOSTICS": "ON"}
    assert (
        "compiled separately: facts.cpp, versions.cpp"
        in cold.tool("install", **colours).stderr
    )
    assert (len(cold.compiles()), cold.provenance()["module"]["split"]) == (4, "apart")
    cold.wheel(CXXFLAGS="-DAGAIN")
    assert len(cold.compiles()) == 7


@pytest.mark.parametrize(
    ("output", "merging"),
    [
        (
            "a.h:1:8: error: redefinition of 'S'\na.h:1:8: note: previous definition",
            True,
        ),
        (
            "a.cpp:9:1: error: redefinition of 'f'\na.cpp:2:1: note: previously defined",
            False,
        ),
        (
            "b.cpp:9:1: error: no matching function\nfrom a.cpp:1:\nx.h:2:1: note: candidate",
            False,
        ),
        (
            "a.cpp:1:9: error: expected ';'\nb.cpp:4:1: note: in expansion of macro",
            True,
        ),
        ("CMake Error at CMakeLists.txt:1", False),
    ],
)
def test_merging_is_told_from_an_ordinary_error(output, merging):
    assert bool(build_failures.unity_clash(FAILED + output)) is merging


def test_a_killed_compiler_is_explained(cold):
    killer = write(
        cold.base / "killer", '#!/bin/sh\nexec "$@" -wrapper "$0-inner"\n', 0o755
    )
    write(cold.base / "killer-inner", "#!/bin/sh\nkill -9 $$\n", 0o755)
    error = cold.tool("wheel", code=5, CMAKE_CXX_COMPILER_LAUNCHER=killer).stderr
    assert "want of memory" in error and "--jobs" in error


def test_the_users_toolchain_file_is_kept(cold):
    file = write(
        cold.base / "my $tool;chain.cmake",
        'set(CMAKE_CXX_FLAGS_INIT "-DFROM_THE_USER")',
    )
    cold.wheel(CMAKE_TOOLCHAIN_FILE=file)
    assert "-DFROM_THE_USER" in cold.compiles()[0]


@pytest.mark.parametrize("letter", ';"$#')
def test_a_cache_path_that_cmake_cannot_take_is_refused_by_name(project, letter):
    done = project.tool("wheel", "--cache-dir", project.base / f"a{letter}b", code=4)
    assert f"{letter!r} in the path {project.base}/a{letter}b" in done.stderr
    assert "Downloading" not in done.stderr


def machine(folder, available, cgroup="0::/job/step\n", **files):
    write(folder / "proc/meminfo", f"MemAvailable: {available >> 10} kB\n")
    write(folder / "proc/self/cgroup", cgroup)
    for name, text in files.items():
        write(folder / "sys/fs/cgroup" / name, text)
    return folder


@pytest.mark.parametrize(
    ("available", "files", "variables", "expected"),
    [
        (512 * GB, {}, {}, 64),
        (10 * GB, {}, {}, 3),
        (1 * GB, {}, {}, 1),
        (
            512 * GB,
            {"job/memory.max": str(7 * GB), "job/step/memory.max": "max"},
            {},
            2,
        ),
        (512 * GB, {"cpu.max": "450000 100000"}, {}, 5),
        (512 * GB, {"cpu.max": "max 100000"}, {"MAX_JOBS": "6"}, 6),
        (7 * GB, {}, {"MAX_JOBS": "64"}, 2),
        (
            512 * GB,
            {"cgroup": "4:memory:/\n", "memory/memory.limit_in_bytes": str(9 * GB)},
            {},
            3,
        ),
    ],
)
def test_jobs_fit_cores_and_memory(
    tmp_path, monkeypatch, available, files, variables, expected
):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: set(range(64)))
    monkeypatch.setattr("os.environ", variables)
    assert parallelism.count(None, machine(tmp_path, available, **files)) == expected
    assert parallelism.count(9, tmp_path) == 9
