"""The shim that each release left in a project gives way to today's."""

import shutil

import pytest

from cudnn_vendor_build._project import shim_joiner
from projects import REPOSITORY, commit, git, snapshot, write

STORED = REPOSITORY / "tests/samples/1"
NOTICE = "# Copyright (c) Someone\n# Licensed under their terms.\n\n"
SAMPLES = [
    "patched/written-by-init.zip",
    "0.2.0/project.zip",
    "0.3.0/copied-runtime.zip",
    "0.3.0/project.zip",
]


@pytest.fixture(params=SAMPLES)
def old(request, by_version):
    """A stored project whose shim has a notice, and is not yet in git."""
    root = by_version.root
    shutil.unpack_archive(STORED / request.param, root)
    shutil.rmtree(root / ".cudnn-vendor", ignore_errors=True)
    if request.param.startswith("patched"):
        for name in ("pyproject.toml", "ours.patch", "cudnn-frontend.lock"):
            shutil.copy(STORED / "patched" / name, root)
        write(root / "build_tools/__init__.py", "")
    write(root / "mine/__init__.py", "from ._cudnn_vendor import *")
    first = root / "mine/_cudnn_vendor.py"
    if not first.exists():
        first = root / "mine/_cudnn_vendor/__init__.py"
    first.write_text(NOTICE + first.read_text())
    by_version.variables["PYTHONDONTWRITEBYTECODE"] = "1"
    git(root, "init", "-q")
    return by_version


def test_check_names_the_step_and_init_takes_it(old):
    assert "init --shim mine" in old.tool("check", "--no-installed").stdout
    before = snapshot(old.root)
    assert "may hold edits" in old.tool("init", "--shim", "mine", code=2).stderr
    assert snapshot(old.root) == before

    commit(old.root)
    old.tool("init", "--shim", "mine")
    header = shim_joiner.joined().partition(b"import ")[0].decode()
    assert (old.root / "mine/_cudnn_vendor.py").read_text().startswith(NOTICE + header)
    assert not (old.root / "mine/_cudnn_vendor").exists()
    assert "runtime-copy" not in old.settings()
    said = old.tool("check", "--no-installed").stdout
    assert "is up to date" in said and "To replace it" not in said
    pin = old.evaluate("import mine\nmine.info()['pin']")
    assert (pin["version"], pin["patches"]) == ("1.23.0", old.settings()["patches"])


@pytest.mark.parametrize("sample", SAMPLES[2:])
def test_the_shim_of_0_3_0_accepts_a_new_build(by_version, sample):
    shutil.unpack_archive(STORED / sample, by_version.root)
    by_version.tool("install")
    by_version.tool("check")
    code = """
        from mine._cudnn_vendor import Frontend
        Frontend("mine").get_symbol("ours.VALUE"), Frontend("mine").info()["warning"]
    """
    assert by_version.evaluate(code) == [5, None]
