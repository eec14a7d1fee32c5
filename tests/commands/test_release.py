"""Assembling a wheelhouse, and verifying one."""

import json
import os
import random
import shutil

import pytest

from cudnn_vendor_build._releasing import wheelhouse
from projects import (
    GREETING_PATCH,
    Project,
    Venv,
    git,
    pack,
    replace,
    rezip,
    tiny_wheel,
    unzip,
    write,
)
from shown_output import assert_shown


def framework_wheel(folder, requirement):
    return tiny_wheel(folder, "mine", "1", [requirement], {"mine/__init__.py": b""})


@pytest.fixture(scope="session")
def released(shared, upstream, warm_cache):
    def fill(folder):
        host = Project(folder, upstream)
        shutil.copytree(warm_cache / "v1/wheels", host.cache / "v1/wheels")
        added = framework_wheel(folder / "mine", "nvidia-cudnn-frontend==1.23.0")
        host.tool(
            "release", folder / "out", "--python", host.venv.python, "--add", added
        )

    return shared("released", fill) / "out"


@pytest.fixture
def house(tmp_path, released):
    return shutil.copytree(released, tmp_path / "the house")


def frontend_of(folder):
    return next(folder.glob("nvidia*.whl"))


def reindex(folder):
    for name, data in wheelhouse.index_files(wheelhouse.wheels_in(folder)).items():
        (folder / name).write_bytes(data)


def test_a_release_verifies_and_installs_offline_with_hashes(project, house):
    assert "manylinux" in frontend_of(house).name
    assert len(json.loads((house / "manifest.json").read_text())["wheels"]) == 2
    verified = project.tool("verify", house).stdout
    assert_shown("docs/releasing.md", "installs offline and imports", verified)
    user = Venv(project.base / "user")
    user.pip(
        "install",
        "--no-index",
        "--require-hashes",
        "-f",
        house,
        "-r",
        house / "requirements.txt",
    )
    assert user.evaluate("import cudnn, mine\ncudnn.facts()['answer']") == 42


def test_one_altered_byte_in_any_file_fails(project, house):
    generator = random.Random(0)
    for path in sorted(house.iterdir()):
        original = path.read_bytes()
        for at in generator.sample(range(len(original)), 3):
            path.write_bytes(
                original[:at] + bytes([original[at] ^ 1]) + original[at + 1 :]
            )
            project.tool("verify", house, code=1)
        path.write_bytes(original)


def test_record_is_checked_in_a_lone_wheel(project, house):
    wheel = frontend_of(house)
    project.tool("verify", wheel)
    rezip(wheel, wheel, lambda files: files.update({"cudnn/greeting.py": b"other"}))
    assert "greeting.py" in project.tool("verify", wheel, code=1).stdout


def _drop(files, part):
    del files[next(name for name in files if part in name)]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda files: _drop(files, "LICENSE"), "no licence"),
        (lambda files: _drop(files, "cudnn-vendor.json"), "no provenance"),
        (lambda files: _drop(files, "_compiled_module"), "no compiled module"),
        (
            lambda files: files.update({"x.libs/libcudart-1.so.13": b""}),
            "bundles the CUDA library",
        ),
        (
            lambda files: files.update({"cudnn/greeting.py": b""}),
            "is not the pinned one",
        ),
        (
            lambda files: files.update({"cudnn/__init__.py": b"__version__ = '1.2.3'"}),
            "versions disagree",
        ),
        (
            lambda files: files.update(
                {next(n for n in files if n.endswith(".so")): b"x"}
            ),
            "on Python 3",
        ),
    ],
)
def test_a_well_formed_but_wrong_wheel_fails(project, house, change, complaint):
    files = unzip(frontend_of(house))
    change(files)
    frontend_of(house).unlink()
    pack(files, house)
    reindex(house)
    assert complaint in project.tool("verify", house, code=1).stdout


def test_a_wheel_for_an_absent_python_is_not_a_pass(project, house):
    tag = frontend_of(house).name.split("-")[2][2:]
    files = unzip(frontend_of(house))
    info = next(name for name in files if name.endswith("/WHEEL"))
    files[info] = files[info].replace(f"cp{tag}".encode(), b"cp399")
    frontend_of(house).unlink()
    pack({n.replace(f"-{tag}-", "-399-"): d for n, d in files.items()}, house)
    reindex(house)
    assert "--python" in project.tool("verify", house, code=4).stdout


def test_provenance_is_compared_with_the_pin(project, house):
    project.patch(GREETING_PATCH)
    assert (
        "not built from the pinned source"
        in project.tool("verify", house, code=1).stdout
    )


def test_a_framework_that_pins_another_frontend_stops_the_release(warm):
    added = framework_wheel(warm.base / "mine", "nvidia-cudnn-frontend==1.22.0")
    error = warm.tool("release", warm.base / "a/out", "--add", added, code=1).stderr
    assert "requires nvidia-cudnn-frontend==1.22.0" in error
    assert os.listdir(warm.base / "a") == []


def test_an_edited_or_unpinned_checkout_and_a_used_folder_are_refused(warm):
    mine = write(warm.base / "out/mine.txt", "mine")
    assert "not empty" in warm.tool("release", mine.parent, code=2).stderr
    assert mine.exists()
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    assert "uncommitted edits" in warm.tool("release", warm.base / "new", code=3).stderr
    git(warm.checkout, "checkout", "-qf", "v1.22.0")
    warm.tool("release", warm.base / "new", code=3)
    assert not (warm.base / "new").exists()


def test_a_version_pin_releases_the_published_wheel(by_version):
    by_version.tool("release", by_version.base / "out")
    assert "frontend-1.23.0-cp" in frontend_of(by_version.base / "out").name
