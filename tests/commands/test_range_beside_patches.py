"""`accept` says what users may have, and `patches` what the project builds."""

import shutil
from pathlib import Path

import pytest

import downloads
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    REPOSITORY,
    Project,
    Venv,
    metadata_of,
    refer_to_our_wheel,
    replace,
    run,
    write,
)

NAME = "nvidia-cudnn-frontend"
STORED = REPOSITORY / "tests/samples/1"
NEW_FILE = "--- /dev/null\n+++ b/python/cudnn/ours.py\n@@ -0,0 +1 @@\n+VALUE = 5\n"
FRAMEWORK = f"""\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "mine"
version = "1"
dependencies = ["packaging", "{NAME}>=1.25"]
"""
MINE = "from ._cudnn_vendor import Frontend\nfrontend = Frontend(__file__)\n"
SHOW_VERSION = "import mine; print(mine.frontend.import_cudnn_frontend().__version__)"


def user_with(base, version):
    """Return an environment with a published frontend, and what the shim needs."""
    user = Venv(base / "user").link(downloads.frontend(version))
    return user.link(downloads.unpacked("packaging")).link(downloads.unpacked("tomli"))


def require(host, specifier):
    dependencies = f'version = "1"\ndependencies = ["{NAME}{specifier}"]\n'
    replace(host.root / "pyproject.toml", 'version = "1"\n', dependencies)


def test_a_framework_tests_with_a_patch_ships_its_range_and_drops_it(
    by_version, our_wheels
):
    downloads.frontend_wheel("1.26.0")
    host = by_version.finding_wheels_in(our_wheels)
    pyproject = write(host.root / "pyproject.toml", FRAMEWORK)
    write(host.root / "mine/__init__.py", MINE)
    host.tool("init", "1.26.0", "--shim", "mine")
    assert host.settings()["accept"] == ">=1.25"
    ask = "from mine import frontend\nfrontend.get_symbol('ours.VALUE', None)"

    host.tool("install")
    folder = Path(host.tool("patch", "edit", "fix").stdout.strip())
    write(folder / "python/cudnn/ours.py", "VALUE = 5\n")
    host.tool("patch", "save", "fix")
    assert "lacks patches of the pin: patches/fix.patch" in host.tool("check").stdout
    host.tool("install")
    host.tool("check")
    assert host.evaluate(ask) == 5

    host.uv("build", "--wheel", "-o", host.base / "dist")
    (wheel,) = host.base.glob("dist/*.whl")
    assert f"{NAME}>=1.25" in metadata_of(wheel, "Requires-Dist")
    host.tool("verify", wheel)
    user = user_with(host.base, "1.28.0")
    shutil.unpack_archive(wheel, user.site, "zip")
    assert run(user.python, "-c", SHOW_VERSION, cwd=user.folder).output == "1.28.0\n"

    assert "accept" not in host.tool("patch", "drop", "fix").stderr
    host.tool("install")
    host.tool("check")
    assert host.evaluate(ask) is None
    assert pyproject.read_text().startswith(FRAMEWORK)
    assert (host.settings()["accept"], host.settings()["patches"]) == (">=1.25", [])


def test_the_hooks_require_the_range_and_record_the_patches(by_version, our_wheels):
    host = by_version.finding_wheels_in(our_wheels)
    host.patch(NEW_FILE, version="1.23.0", accept=">=1.23")
    build_system = '[build-system]\nrequires = ["setuptools", "cudnn-vendor @ here"]\n'
    dynamic = f'{build_system}[project]\ndynamic = ["dependencies"]\n'
    replace(host.root / "pyproject.toml", "[project]\n", dynamic)
    refer_to_our_wheel(host.root / "pyproject.toml", our_wheels)
    write(host.root / "mine/__init__.py", "")
    script = """
        import setuptools
        from cudnn_vendor_build.hooks import setup_kwargs
        setuptools.setup(packages=["mine"], **setup_kwargs())
    """
    write(host.root / "setup.py", script)
    host.tool("pin")
    host.uv("build", "--wheel", "-o", host.base / "dist")
    (wheel,) = host.base.glob("dist/*.whl")
    assert metadata_of(wheel, "Requires-Dist") == [f"{NAME}>=1.23"]
    assert "accepts" not in host.tool("verify", wheel).stdout


def test_a_narrower_requirement_never_comes_to_name_the_patched_version(project):
    project.configure(accept=">=1.22")
    project.tool("pin", "--offline")
    require(project, "==1.23.0")
    project.tool("patch", "add", write(project.base / "a.patch", NEW_FILE), "--offline")
    assert "+vendored" not in (project.root / "pyproject.toml").read_text()


def test_setting_and_deleting_accept_moves_a_patched_requirement(project):
    pyproject = project.root / "pyproject.toml"
    project.patch(GREETING_PATCH)
    require(project, project.json("version")["requirement"].removeprefix(NAME))
    project.tool("pin", "--offline")
    exact = pyproject.read_text()
    write(pyproject, exact + 'accept = ">=1.22"\n')
    project.tool("pin", "--offline")
    assert f"{NAME}>=1.22" in pyproject.read_text()
    replace(pyproject, 'accept = ">=1.22"\n', "")
    project.tool("pin", "--offline")
    assert pyproject.read_text() == exact


def test_release_ships_the_patched_pin_and_verify_refuses_an_older_build(warm):
    warm.patch(GREETING_PATCH, accept=">=1.22")
    warm.tool("release", warm.base / "out")
    (wheel,) = warm.base.glob("out/*.whl")
    assert "+vendored" in wheel.name
    warm.patch(GREETING_PATCH, NEW_FILE, accept=">=1.22")
    assert "lacks patches" in warm.tool("verify", wheel, code=1).stdout


def test_installed_headers_that_lack_a_patch_are_named(warm):
    warm.tool("install")
    warm.patch(ANSWER_PATCH, accept=">=1.22", compile_against="installed")
    assert warm.tool("headers").stderr.count("lack the patches patches/0.patch") == 1


@pytest.mark.parametrize(
    "sample", ["0.2.0/project.zip", "0.3.0/copied-runtime.zip", "0.3.0/project.zip"]
)
def test_an_old_shim_accepts_the_range_for_a_user(by_version, sample):
    stored = by_version.base / "stored"
    shutil.unpack_archive(STORED / sample, stored)
    package = shutil.copytree(stored / "mine", by_version.root / "mine")
    write(package / "__init__.py", MINE)
    is_one_file = (package / "_cudnn_vendor.py").exists()
    place = {"shim": "mine"} if is_one_file else {"record_in": ["mine"]}
    by_version.patch(NEW_FILE, version="1.23.0", accept=">=1.23", **place)
    by_version.tool("pin")
    for version in ("1.23.0", "1.28.0"):
        user = user_with(by_version.base / version, version)
        shutil.copytree(package, user.site / "mine")
        done = run(user.python, "-c", SHOW_VERSION, cwd=user.folder)
        assert done.output == f"{version}\n"


@pytest.mark.slow
def test_pin_mends_a_project_of_0_2_0_that_requires_the_release(tmp_path):
    host = Project(tmp_path)
    shutil.unpack_archive(STORED / "0.2.0/project.zip", host.root)
    pyproject = host.root / "pyproject.toml"
    patched = pyproject.read_text()
    replace(pyproject, "+vendored.g41347d11bf1e", "")
    said = host.tool("check", "--no-installed", code=1).stdout
    assert " pin`, which changes it" in said
    host.tool("pin", "--offline")
    host.tool("check", "--no-installed")
    assert pyproject.read_text() == patched
