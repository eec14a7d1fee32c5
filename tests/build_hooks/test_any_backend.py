"""`accept` and `record-in` under several build backends, and the CMake example."""

import shutil
import sys

import pytest

import cudnn_vendor_build
import downloads
from projects import (
    REPOSITORY,
    Venv,
    metadata_of,
    refer_to_our_wheel,
    replace,
    tiny_wheel,
    write,
)

BACKENDS = {
    "setuptools": ("setuptools", "setuptools.build_meta"),
    "hatchling": ("hatchling", "hatchling.build"),
    "uv_build": ("uv_build", "uv_build"),
}
REPORT = """
    import logging, mine
    logged = []
    logging.getLogger("cudnn_vendor").addFilter(lambda record: logged.append(record.getMessage()))
    try: found = mine.frontend.import_cudnn_frontend().__version__
    except RuntimeError as error: found = type(error).__name__
    found, logged
"""


def framework(host, our_wheels, backend):
    """setuptools gets the hooks, and the others `record-in`."""
    requirement, module = BACKENDS[backend]
    hooks = backend == "setuptools"
    write(
        host.root / "src/mine/__init__.py",
        "from ._cudnn_vendor import Frontend\nfrontend = Frontend(__file__)\n",
    )
    write(
        host.root / "pyproject.toml",
        f"""
        [build-system]
        requires = ["{requirement}"{', "cudnn-vendor @ here"' * hooks}]
        build-backend = "{module}"
        [project]
        name = "mine"
        version = "1"
        {'dynamic = ["dependencies"]' if hooks else 'dependencies = ["nvidia-cudnn-frontend>=1.30"]'}
        [tool.cudnn-vendor]
        version = "1.35.1"
        accept = ">=1.30"
        """,
    )
    if hooks:
        refer_to_our_wheel(host.root / "pyproject.toml", our_wheels)
        write(
            host.root / "setup.py",
            "import setuptools\nfrom cudnn_vendor_build.hooks import setup_kwargs\nsetuptools.setup(**setup_kwargs(install_requires=['nvidia-cudnn-frontend>=1.25']))",
        )
    host.finding_wheels_in(our_wheels).tool(
        "init",
        "--offline",
        "--shim",
        "src/mine",
        *["--record-in", "src/mine"] * (not hooks),
    )
    host.uv("build", "--wheel", "-o", host.base / "dist")
    return next(host.base.glob("dist/*.whl"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_range_resolves_beside_an_exact_pin_and_is_enforced_at_run_time(
    by_version, our_wheels, backend
):
    downloads.frontend_wheel("1.33.0")
    downloads.frontend_wheel("1.35.1")
    wheel, user = (
        framework(by_version, our_wheels, backend),
        Venv(by_version.base / "user"),
    )
    assert metadata_of(wheel, "Requires-Dist") == ["nvidia-cudnn-frontend>=1.30"]
    by_version.tool("verify", wheel)
    other = tiny_wheel(
        by_version.base / "other", "other", "1", ["nvidia-cudnn-frontend==1.33.0"]
    )
    by_version.uv(
        "pip", "install", "--no-index", "-p", user.python, wheel, other, "packaging"
    )
    assert user.evaluate(REPORT) == ["1.33.0", []]
    by_version.uv(
        "pip",
        "install",
        "--no-deps",
        "-p",
        user.python,
        downloads.frontend_wheel("1.26.0"),
    )
    error, (logged,) = user.evaluate(REPORT)
    assert error == "VersionMismatchError"
    assert "1.26.0" in logged and "does not match" in logged
    doctor = by_version.tool(
        "doctor", "--python", user.python, cwd=user.folder, code=1
    ).stdout
    assert (
        "problem pin: mine pins 1.35.1, and the installed 1.26.0 is not the pinned"
        in doctor
    )


@pytest.fixture
def recorded(by_version):
    write(
        by_version.root / "mine/__init__.py",
        "from cudnn_vendor import Frontend\nfrontend = Frontend(__file__)\n",
    )
    by_version.advice = by_version.tool(
        "init", "--offline", "--record-in", "mine"
    ).stdout
    return by_version


def test_a_stale_record_fails_check_and_loses_to_the_project_that_lists_it(recorded):
    assert '"*" = ["cudnn-frontend.json"]' in recorded.advice
    recorded.tool("check", "--no-installed")
    replace(recorded.root / "mine/cudnn-frontend.json", "1.23.0", "1.22.0")
    assert "is stale" in recorded.tool("check", "--no-installed", code=1).stdout
    shutil.copytree(recorded.root / "mine", recorded.root / "unlisted")
    code = "import mine, unlisted\n[each.frontend.info()['pin']['version'] for each in (mine, unlisted)]"
    assert recorded.evaluate(code) == ["1.23.0", "1.22.0"]
    recorded.tool("pin", "--offline")
    recorded.tool("check", "--no-installed")


def test_verify_reports_a_wheel_with_no_record_or_another_one(recorded):
    files, lines = {"mine/__init__.py": b""}, ["nvidia-cudnn-frontend==1.23.0"]
    assert (
        "holds no cudnn-frontend.json"
        in recorded.tool(
            "verify", tiny_wheel(recorded.base, "mine", "1", lines, files), code=1
        ).stdout
    )
    record = cudnn_vendor_build.write_record(
        recorded.base / "staged", recorded.root
    ).read_bytes()
    assert record == (recorded.root / "mine/cudnn-frontend.json").read_bytes()
    for data, code in ((record, 0), (record.replace(b"1.23.0", b"1.22.0"), 1)):
        wheel = tiny_wheel(
            recorded.base,
            "mine",
            "1",
            lines,
            {**files, "mine/cudnn-frontend.json": data},
        )
        recorded.tool("verify", wheel, code=code)


def test_the_cmake_example_builds_under_uv_with_no_flags(
    by_version, our_wheels, warm_cache
):
    host = by_version.with_cached(warm_cache, "headers").finding_wheels_in(our_wheels)
    host.reusing_objects()
    downloads.frontend_wheel("1.35.1")
    ignore = shutil.ignore_patterns("__pycache__", ".venv")
    shutil.copytree(
        REPOSITORY / "examples/tinycmake", host.root, dirs_exist_ok=True, ignore=ignore
    )
    host.tool("init")
    host.tool("check", "--no-installed")
    refer_to_our_wheel(host.root / "pyproject.toml", our_wheels)
    replace(
        host.root / "pyproject.toml",
        '">=3.10"',
        '"=={}.{}.*"'.format(*sys.version_info),
    )
    code = "import tinycmake as t; print(t.CUDNN_FRONTEND_VERSION, t.volume(3, 4), t.frontend.cudnn_frontend_version(), t.backend_version())"
    variables = {"SKBUILD_CMAKE_BUILD_TYPE": "None", "PYTHONPATH": downloads.backend()}
    assert (
        host.uv("run", "python", "-c", code, **variables).stdout
        == "13501 12 1.35.1 92400\n"
    )
