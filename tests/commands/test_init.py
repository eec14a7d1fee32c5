"""Setting a framework up: init, the forwarder, and headers for CMake."""

import shutil

import pytest

import downloads
from projects import (
    ANSWER_PATCH,
    REPOSITORY,
    Project,
    Venv,
    commit,
    git,
    replace,
    run,
    snapshot,
    write,
)


def test_init_serves_a_host_with_its_own_build_tools_and_overwrites_nothing(project):
    write(project.root / "build_tools/__init__.py", "")
    settings = (project.root / "pyproject.toml").read_text()
    run("cudnn-vendor", "init", "--offline", cwd=project.root, env=project.env())
    project.tool("check", "--no-installed")
    assert (project.root / "pyproject.toml").read_text().startswith(settings)
    for copy in (project.root, REPOSITORY / "examples/tinynn"):
        name = "build_tools/cudnn_frontend.py"
        assert (copy / name).read_bytes() == (REPOSITORY / name).read_bytes()

    forwarder = project.root / "build_tools/cudnn_frontend.py"
    write(forwarder, "MINE = 1\n")
    before = snapshot(project.root)
    done = run("cudnn-vendor", "init", "--offline", cwd=project.root, env=project.env())
    assert "is not ours, and is kept" in done.stderr
    assert snapshot(project.root) == before


def test_an_edited_forwarder_is_replaced_only_once_git_holds_it(project):
    write(project.root / "build_tools/__init__.py", "")
    run("cudnn-vendor", "init", "--offline", cwd=project.root, env=project.env())
    forwarder = project.root / "build_tools/cudnn_frontend.py"
    ours = forwarder.read_text()
    forwarder.write_text(f"{ours}MINE = 1\n")
    assert (
        "differs from this release's" in project.tool("check", "--no-installed").stdout
    )
    assert "Commit it" in project.tool("init", "--offline", code=2).stderr
    commit(project.root)
    project.tool("init", "--offline")
    assert forwarder.read_text() == ours


def test_init_does_not_accept_a_moved_checkout(project):
    git(project.checkout, "checkout", "-q", "v1.22.0")
    before = snapshot(project.root)
    project.tool("init", "--offline", code=3)
    assert snapshot(project.root) == before


@pytest.mark.slow
def test_init_with_no_checkout_pins_a_named_or_installed_release(tmp_path):
    host = Project(tmp_path)
    assert "init 1.35.1" in host.tool("init", code=2).stderr
    host.venv.link(downloads.frontend("1.28.0"))
    host.tool("init", "--offline")
    assert host.tool("version").stdout == "1.28.0\n"
    assert "pin 1.23.0" in host.tool("init", "1.23.0", code=2).stderr


def test_the_shim_stands_alone_and_check_sees_it_drift(by_version):
    write(by_version.root / "mine/__init__.py", "from ._cudnn_vendor import *")
    by_version.tool("init", "--offline", "--shim", "mine")
    assert "is up to date" in by_version.tool("check", "--no-installed").stdout
    bare = Venv(by_version.base / "bare").link(downloads.frontend("1.28.0"))
    bare.link(downloads.unpacked("packaging"))
    reason = bare.evaluate("import mine\nmine.supports().reason", cwd=by_version.root)
    assert "is not the pinned 1.23.0" in reason
    shim = by_version.root / "mine/_cudnn_vendor.py"
    replace(shim, "4096", "4097")
    assert "differs from this" in by_version.tool("check", "--no-installed").stdout
    shim.unlink()
    assert "is missing" in by_version.tool("check", "--no-installed", code=1).stdout
    by_version.tool("init", "--offline")
    assert "has no hashes" in by_version.tool("check", "--no-installed").stdout


@pytest.mark.parametrize("pin", ["checkout", "published"])
@pytest.mark.slow
def test_find_package_gets_the_pinned_patched_headers(request, pin):
    host = request.getfixturevalue("project" if pin == "checkout" else "by_version")
    header, value = "cudnn_frontend_version.h", "CUDNN_FRONTEND_VERSION"
    if pin == "checkout":
        host.patch(ANSWER_PATCH)
        header, value = "cudnn_frontend.h", "answer()"
    folder = host.tool(
        "headers", "--cmake-dir", "--offline" if pin == "checkout" else "-q"
    ).stdout.strip()
    source = host.base / "consumer"
    write(
        source / "main.cpp",
        f"#include <{header}>\nint main() {{ return {value} % 257; }}",
    )
    write(
        source / "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.21)
        project(consumer CXX)
        find_package(cudnn_frontend ${WANTED} CONFIG REQUIRED)
        add_executable(main main.cpp)
        target_link_libraries(main cudnn_frontend::cudnn_frontend)
        """,
    )
    for wanted, code in (("1.24", 1), ("1.20...<1.23", 1), ("1.23.0;EXACT", 0)):
        options = (f"-Dcudnn_frontend_DIR={folder}", f"-DWANTED={wanted}")
        run("cmake", "-S", source, "-B", source / "build", *options, code=code)
    run("cmake", "--build", source / "build")
    run(source / "build/main", code=43 if pin == "checkout" else 12300 % 257)


def test_the_cmake_target_falls_back_on_a_builds_headers_after_the_hosts_own(cold):
    write(cold.checkout / "include/cudnn_frontend.h", "#include <cudnn.h>\n")
    source = write(
        cold.base / "consumer/main.cpp",
        "#include <cudnn_frontend.h>\nint main() { return CUDNN_MINOR; }",
    ).parent
    write(
        source / "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.21)
        project(consumer CXX)
        find_package(cudnn_frontend CONFIG REQUIRED)
        foreach(name plain own)
          add_executable(${name} main.cpp)
          target_link_libraries(${name} cudnn_frontend::cudnn_frontend)
        endforeach()
        target_include_directories(own SYSTEM AFTER PRIVATE theirs)
        """,
    )
    write(source / "theirs/cudnn.h", "#define CUDNN_MINOR 7\n")
    run(
        "cmake",
        "-S",
        source,
        "-B",
        source / "build",
        f"-Dcudnn_frontend_DIR={cold.tool('headers', '--cmake-dir').stdout.strip()}",
    )
    run("cmake", "--build", source / "build")
    run(source / "build/plain", code=21)
    run(source / "build/own", code=7)
    shutil.rmtree(cold.cache / "v1/headers")
    assert "add your own" in cold.tool("headers", "--cmake-dir", "--offline").stderr


def test_a_failure_leaves_no_folder_that_would_spoil_the_next_run(by_version):
    write(by_version.root / "pyproject.toml", "")
    write(by_version.root / "mine/__init__.py", "")
    before = snapshot(by_version.root)
    by_version.tool("init", "1.35.9", "--shim", "mine", code=4)
    assert snapshot(by_version.root) == before
    by_version.tool("init", "1.23.0", "--shim", "mine")
    assert (by_version.root / "mine/_cudnn_vendor.py").exists()
