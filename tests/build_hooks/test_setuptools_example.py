"""The example framework, built and installed the ways that people do."""

import json
import re
import shutil
import sys
import tarfile

import pytest

import downloads
from cudnn_vendor_build._system import own
from projects import (
    GREETING_PATCH,
    REPOSITORY,
    SUBMODULE,
    Venv,
    commit,
    git,
    metadata_of,
    refer_to_our_wheel,
    replace,
    run,
    write,
)

REPORT = """
import importlib.metadata, numpy, tinynn
frontend = tinynn.frontend
cudnn = frontend.get_symbol("__name__", None) and frontend.import_cudnn_frontend()
if cudnn: frontend.check_cudnn_frontend_version_match(cudnn, tinynn._native.CUDNN_FRONTEND_VERSION)
report = {**frontend.info(), "cpp": tinynn._native.CUDNN_FRONTEND_VERSION, "own": tinynn._native.VERSION}
report["requires"] = importlib.metadata.requires("tinynn")
report["result"] = tinynn.linear_relu(numpy.array([[1, -2]]), numpy.eye(2)).tolist()
report["fused"] = tinynn.can_fuse().reason
report
"""
PIN = "nvidia-cudnn-frontend==1.23.0"


def adopt(host, our_wheels, **settings):
    """Make the host project the example, with an exact pin. A host with a checkout keeps that."""
    ignore = shutil.ignore_patterns("__pycache__", "build", "*.egg-info", "*.so")
    shutil.copytree(
        REPOSITORY / "examples/tinynn", host.root, dirs_exist_ok=True, ignore=ignore
    )
    replace(host.root / "pyproject.toml", 'accept = ">=1.23"\n', "")
    replace(
        host.root / "tinynn/_cudnn_vendor.py", '"accept": ">=1.23"', '"accept": None'
    )
    if host.checkout.exists():
        replace(host.root / "pyproject.toml", 'version = "1.23.0"\n', "")
        host.lock.unlink()
    with open(host.root / "pyproject.toml", "a") as file:
        file.writelines(
            f"{key} = {json.dumps(value)}\n" for key, value in settings.items()
        )
    refer_to_our_wheel(host.root / "pyproject.toml", our_wheels)
    host.finding_wheels_in(our_wheels).reusing_objects()
    host.variables["CFLAGS"] = "-O0 -g0"
    # This one is part of the key of a checkout's build.
    if not host.checkout.exists():
        host.variables["CXXFLAGS"] = "-O0 -g0"
    return host


def install(host, *arguments, venv=None, code=0):
    python = (venv or host.venv).python
    command = ("-m", "pip", "install", "-v", *arguments)
    return run(python, *command, env=host.env(), cwd=host.base, code=code)


def egg_info(host, code=0):
    done = run(
        host.venv.python,
        "setup.py",
        "egg_info",
        cwd=host.root,
        env=host.env(),
        code=code,
    )
    assert "Traceback" not in done.stderr
    return done.stderr if code else (host.root / "tinynn.egg-info/PKG-INFO").read_text()


@pytest.mark.parametrize("way", ["pip", "no isolation", "editable", "uv"])
def test_it_installs_and_imports_the_right_frontend(by_version, our_wheels, way):
    host = adopt(by_version, our_wheels)
    downloads.frontend_wheel("1.28.0")
    if way == "uv":
        host.venv = Venv(host.base / "bare")
        run(
            "uv",
            "pip",
            "install",
            "-p",
            host.venv.python,
            host.root,
            "numpy",
            env=host.env(),
        )
    else:
        options = {
            "pip": [],
            "no isolation": ["--no-build-isolation"],
            "editable": ["-e"],
        }[way]
        install(host, *options, host.root)
    if way != "editable":
        shutil.rmtree(host.root)
    report = host.venv.evaluate(REPORT)
    assert (report["version"], report["cpp"], report["own"]) == (
        "1.23.0",
        12300,
        "0.1.0",
    )
    assert PIN in report["requires"] and report["pin"]["version"] == "1.23.0"

    host.venv.pip(
        "install", "--no-compile", "--no-deps", downloads.frontend_wheel("1.28.0")
    )
    report = host.venv.evaluate(REPORT)
    assert (report["available"], report["result"]) == (False, [[1, 0]])
    remedy = "cudnn-vendor install" if way == "editable" else f"--no-deps '{PIN}'"
    assert remedy in report["fused"]


def test_an_sdist_builds_with_no_git_and_a_patched_pin_needs_the_patched_wheel(
    warm, our_wheels
):
    warm.patch(GREETING_PATCH)
    host = adopt(warm, our_wheels, patches=["patches/0.patch"])
    run(
        sys.executable,
        "-m",
        "build",
        "-o",
        host.base / "out",
        host.root,
        env=host.env(),
    )
    assert host.compiles() == [] and not host.lock.exists()
    with tarfile.open(next(host.base.glob("out/*.tar.gz"))) as sdist:
        names = sdist.getnames()
    for name in (
        "cudnn-frontend.lock",
        "patches/0.patch",
        f"{SUBMODULE}/python/plain.cpp",
    ):
        assert f"tinynn-0.1.0/{name}" in names

    wheel = next(host.base.glob("out/*.whl"))
    assert host.json("version")["requirement"] in metadata_of(wheel, "Requires-Dist")
    assert "+vendored" in install(host, wheel, code=1).stderr
    install(host, wheel, host.wheel())
    shutil.rmtree(host.root)
    report = host.venv.evaluate(REPORT)
    assert (report["available"], report["warning"]) == (True, None)

    host.venv.pip(
        "install",
        "--no-compile",
        "--force-reinstall",
        downloads.frontend_wheel("1.23.0"),
    )
    reason = host.venv.evaluate(REPORT)["reason"]
    assert "lacks patches" in reason and "authors ship that wheel" in reason
    doctor = host.tool(
        "doctor", "--root", host.venv.site / "tinynn", cwd=host.base, code=1
    ).stdout
    assert "pin: 1.23.0, from" in doctor and "lacks patches" in doctor


@pytest.mark.parametrize("editable", [[], ["-e"]])
def test_delivery_install_installs_the_vendored_build(warm, our_wheels, editable):
    host = adopt(warm, our_wheels, delivery="install")
    egg_info(host)
    assert not (host.venv.site / "cudnn").exists()
    install(host, "--no-build-isolation", *editable, host.root)
    report = host.venv.evaluate(REPORT)
    assert (
        report["provenance"]["module"]["origin"] == "compiled" and report["available"]
    )


def test_delivery_install_under_isolation_says_what_to_run_first(warm, our_wheels):
    host = adopt(warm, our_wheels, delivery="install")
    host.tool("install")
    assert " install` first" in install(host, host.root).output
    report = host.venv.evaluate(REPORT)
    assert report["provenance"] and PIN in report["requires"]


def test_delivery_none_fetches_and_pins_nothing(by_version, our_wheels):
    host = adopt(by_version, our_wheels)
    host.venv.link(downloads.frontend("1.28.0"))
    host.variables.update(CUDNN_VENDOR_DELIVERY="none", PIP_FIND_LINKS=None)
    install(host, "--no-build-isolation", host.root)
    report = host.venv.evaluate(REPORT)
    assert (report["cpp"], report["pin"], report["requires"]) == (
        12800,
        None,
        ["packaging"],
    )
    assert not host.cache.exists()


def test_a_moved_pin_recompiles_the_extension(project, our_wheels):
    host = adopt(project, our_wheels)
    write(host.root / "csrc/native.cpp", "#include <cudnn_frontend_version.h>\n")

    def compiles():
        command = (host.venv.python, "setup.py", "build_ext")
        return "csrc/native.cpp" in run(*command, cwd=host.root, env=host.env()).output

    assert [compiles(), compiles()] == [True, False]
    host.tool("pin", "1.22.0", "--offline")
    assert compiles()

    host.tool("pin", "1.23.0", "--offline")
    run(
        host.venv.python,
        "setup.py",
        "build_ext",
        cwd=host.root,
        env=host.env(CXX="false", CC="false"),
        code=1,
    )
    host.tool("pin", "1.22.0", "--offline")
    assert compiles()  # the failed build may have left objects of the other pin


def test_static_dependencies_must_hold_the_pin(by_version, our_wheels):
    host = adopt(by_version, our_wheels)
    path = host.root / "pyproject.toml"
    replace(
        path,
        'dynamic = ["dependencies"]',
        'dependencies = ["nvidia-cudnn-frontend>=1.2"]',
    )
    assert f'\n  "{PIN}",\n' in egg_info(host, code=1)
    replace(path, ">=1.2", " == 1.23.0")
    assert PIN in egg_info(host)
    host.variables["CUDNN_VENDOR_DELIVERY"] = "install"
    assert 'Put "dependencies" in `dynamic`' in egg_info(host, code=1)


def test_delivery_install_refuses_a_requirement_that_would_undo_it(
    by_version, our_wheels
):
    host = adopt(by_version, our_wheels, delivery="install")
    replace(host.root / "setup.py", '["packaging"]', f'["{PIN}"]')
    assert "replace the build" in egg_info(host, code=1)


@pytest.mark.parametrize("value", ["\n  six>=1\n  idna", "file: needs.txt"])
def test_requirements_in_setup_cfg_are_kept(by_version, our_wheels, value):
    host = adopt(by_version, our_wheels)
    replace(host.root / "setup.py", 'install_requires=["packaging"],', "")
    write(host.root / "setup.cfg", f"[options]\ninstall_requires = {value}\n")
    write(host.root / "needs.txt", "six>=1\nidna\n")
    assert re.findall("Requires-Dist: (.*)", egg_info(host)) == ["six>=1", "idna", PIN]


@pytest.mark.parametrize(
    ("prefix", "isolated"),
    [
        ("/tmp/build-env-k3_x9q1z", True),
        ("/c/uv/builds-v0/.tmpA", True),
        ("/opt/build-env-cu12", False),
    ],
)
def test_only_a_throwaway_environment_counts_as_isolation(
    monkeypatch, prefix, isolated
):
    monkeypatch.setattr(sys, "prefix", prefix)
    assert own.is_isolated() is isolated


def test_a_requirement_that_contradicts_the_pin_is_refused(by_version, our_wheels):
    host = adopt(by_version, our_wheels)
    replace(host.root / "setup.py", '["packaging"]', '["nvidia_cudnn_frontend>=1.25"]')
    assert "contradicts the pin" in egg_info(host, code=1)


def test_the_hooks_render_a_source_error_without_a_traceback(project, our_wheels):
    host = adopt(project, our_wheels)
    commit(host.root)
    git(host.checkout, "checkout", "-q", "v1.22.0")
    assert "CUDNN_VENDOR_ALLOW_UNPINNED=1" in egg_info(host, code=1)
    host.variables["CUDNN_VENDOR_DELIVERY"] = (
        "none"  # a packager's own frontend is no error
    )
    run(host.venv.python, "setup.py", "build_ext", cwd=host.root, env=host.env())
