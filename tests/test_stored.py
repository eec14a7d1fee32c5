"""What 0.1.0 wrote still works, and what we write is still what 0.1.0 reads."""

import hashlib
import json
import shutil

import pytest

import cudnn_vendor_build
from cudnn_vendor_build._formats import records
from cudnn_vendor_build._formats.wheel_reader import record_hash
from cudnn_vendor_build._system import disk
from projects import REPOSITORY, provenance_of, replace, snapshot, write

STORED = REPOSITORY / "tests/samples/1"
PATCHED = STORED / "patched"
KINDS = {
    "cudnn-frontend.lock": records.Lock,
    "cudnn-frontend.json": records.BuildRecord,
    "cudnn-vendor.json": records.Provenance,
}


@pytest.mark.parametrize("folder", [STORED, PATCHED], ids=["plain", "patched"])
@pytest.mark.parametrize("name", KINDS)
def test_a_stored_record_opens_whole(folder, name):
    assert (
        records.to_bytes(records.read(KINDS[name], folder / name))
        == (folder / name).read_bytes()
    )


def test_a_stored_project_gives_the_same_local_version():
    stored = json.loads((PATCHED / "cudnn-frontend.json").read_text())["requirement"]
    assert "+vendored" in stored and cudnn_vendor_build.requirement(PATCHED) == stored


@pytest.fixture
def old(by_version):
    """A project as 0.1.0 left it: a lock, a patch, a copy of the shim, and a forwarder."""
    for name in ("pyproject.toml", "ours.patch", "cudnn-frontend.lock"):
        shutil.copy(PATCHED / name, by_version.root)
    shutil.unpack_archive(PATCHED / "written-by-init.zip", by_version.root)
    write(by_version.root / "build_tools/__init__.py", "")
    write(
        by_version.root / "mine/__init__.py",
        "from ._cudnn_vendor import Frontend\nfrontend = Frontend(__file__)",
    )
    return by_version


OLD_SHIM = "import mine\nfound = mine.frontend.info()\nfound['origin'], found['warning'], mine.frontend.get_symbol('ours.VALUE')"


def test_a_stored_project_works_unchanged_and_its_shim_imports_a_new_build(old):
    before = snapshot(old.root)
    assert "init --shim mine" in old.tool("check", "--no-installed").stdout
    old.tool("install", "--private")
    assert old.evaluate(OLD_SHIM) == ["private", None, 5]
    assert before.items() <= snapshot(old.root).items()

    stored = (PATCHED / "cudnn-vendor.json").read_bytes()
    site = next(old.root.glob(".cudnn-vendor/cpython*"))
    record, path = (
        next(site.glob("*.dist-info/RECORD")),
        site / "cudnn/cudnn-vendor.json",
    )
    replace(
        record,
        record_hash(disk.sha256(path)),
        record_hash(hashlib.sha256(stored).hexdigest()),
    )
    path.write_bytes(stored)
    assert old.json("install", "--private")["changed"] is False
    assert old.evaluate("info()['origin'], info()['warning']") == ["private", None]
    old.tool("check")


def test_what_we_write_has_format_1_and_every_stored_field(old):
    old.tool("wheel")
    old.tool("pin", "--offline")
    written = {
        "cudnn-frontend.lock": json.loads(old.lock.read_text()),
        "cudnn-frontend.json": json.loads(
            cudnn_vendor_build.write_record(old.base, old.root).read_text()
        ),
        "cudnn-vendor.json": provenance_of(old.wheel()),
    }
    for name, ours in written.items():
        stored = json.loads((PATCHED / name).read_text())
        assert stored["format"] == 1 and stored.keys() <= ours.keys()
        assert [
            key for key in stored.keys() - {"key", "module"} if stored[key] != ours[key]
        ] == []


def test_a_compiled_modules_record_has_every_stored_field(warm_cache):
    stored = json.loads((STORED / "cudnn-vendor.json").read_text())["module"]
    ours = provenance_of(next(warm_cache.glob("v1/wheels/*/*.whl")))["module"]
    assert stored.keys() - ours.keys() <= {"libstdcxx"}  # the miniature may need none
