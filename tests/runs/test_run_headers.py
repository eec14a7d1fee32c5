"""Under `run`, C++ is compiled against the candidate."""

import shlex

import pytest

from projects import run, write

pytestmark = pytest.mark.slow
HEADERS = "python -m cudnn_vendor_build headers"
PROGRAM = """
    #include <cudnn_frontend_version.h>
    int printf(const char *, ...);
    int main(void) { printf("minor %d\\n", CUDNN_FRONTEND_MINOR_VERSION); }
"""
CMAKE_LISTS = """
    cmake_minimum_required(VERSION 3.23)
    project(mine CXX)
    find_package(cudnn_frontend CONFIG REQUIRED)
    add_executable(show show.cpp)
    target_link_libraries(show PRIVATE cudnn_frontend::cudnn_frontend)
"""
TWO = ("--frontend", "1.21.0", "--frontend", "1.26.0")


def minors(done):
    lines = done.stdout.splitlines()
    return [int(line.split()[1]) for line in lines if line.startswith("minor ")]


@pytest.mark.parametrize("is_pinned", [True, False])
def test_headers_prints_the_candidates(host, is_pinned):
    if not is_pinned:
        write(host.root / "pyproject.toml", "")
    write(host.root / "show.c", PROGRAM)
    line = f'cc -I"$({HEADERS})" show.c && ./a.out'
    assert minors(host.tool("run", *TWO, "--", "sh", "-c", line)) == [21, 26]


@pytest.fixture
def cmake_host(host):
    write(host.root / "CMakeLists.txt", CMAKE_LISTS)
    write(
        host.root / "show.cpp", PROGRAM.replace("int printf", 'extern "C" int printf')
    )
    # Its first line makes it a script of this environment, as older wheels install it.
    ninja = run("which", "ninja").stdout.strip()
    launcher = f"import os, sys; os.execv({ninja!r}, sys.argv)"
    write(host.venv.folder / "bin/ninja", f"#!{host.venv.python}\n{launcher}", 0o755)
    return host


def shell(host, line):
    path = f"{host.venv.folder}/bin:{host.env()['PATH']}"
    return run("sh", "-c", line, cwd=host.root, env=host.env(PATH=path))


def test_a_build_folder_follows_each_candidate_and_then_the_pin(cmake_host):
    configure = f'CMAKE_PREFIX_PATH="$({HEADERS} --cmake-dir)" cmake -GNinja -B build'
    line = f"{configure} && cmake --build build && build/show"
    assert minors(cmake_host.tool("run", *TWO, "--", "sh", "-c", line)) == [21, 26]
    assert minors(shell(cmake_host, line)) == [23]


def test_a_package_that_was_found_before_the_run_gives_the_candidate(cmake_host):
    package = cmake_host.tool("headers", "--cmake-dir").stdout.strip()
    configure = f"cmake -GNinja -B build -Dcudnn_frontend_DIR={shlex.quote(package)}"
    build = "cmake --build build && build/show"
    done = cmake_host.tool("run", *TWO, "--", "sh", "-c", f"{configure} && {build}")
    assert minors(done) == [21, 26]
    assert minors(shell(cmake_host, build)) == [23]

    done = cmake_host.tool("run", *TWO[:2], "--", "sh", "-c", build, code=1)
    assert "not tried; the command never used the frontend" in done.stdout
