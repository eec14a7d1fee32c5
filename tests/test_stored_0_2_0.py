"""What 0.2.0 left in a project still opens.

The samples hold the miniature with two patches, `a` and `b`. Both are open with unsaved edits, and
saving `a` has met a conflict in `b`. There is a private install, and an editable one that runs `b`.
"""

import json
import shutil
import time

import pytest

from cudnn_vendor_build._formats.wheel_reader import record_hash
from cudnn_vendor_build._system import disk
from projects import REPOSITORY, SUFFIX, Project, replace, snapshot, unzip, write

STORED = REPOSITORY / "tests/samples/1/0.2.0"
GREETING = "python/cudnn/greeting.py"


def complete(site, warm_cache):
    """The samples hold no compiled module, since that suits only one Python."""
    name = f"cudnn/_compiled_module{SUFFIX}"
    (site / name).write_bytes(unzip(next(warm_cache.glob("v1/wheels/*/*.whl")))[name])
    record = next(site.glob("nvidia*.dist-info/RECORD"))
    rows = [
        row for row in record.read_text().splitlines() if "_compiled_module" not in row
    ]
    for changed in (name, "cudnn/cudnn-vendor-editable.json"):
        if (site / changed).exists():
            rows = [row for row in rows if not row.startswith(changed)]
            rows.append(
                f"{changed},sha256={record_hash(disk.sha256(site / changed))},0"
            )
    record.write_text("\n".join(rows) + "\n")


@pytest.fixture
def old(tmp_path, warm_cache):
    host = Project(tmp_path).with_cached(warm_cache, "headers", "wheels")
    shutil.unpack_archive(STORED / "project.zip", host.root)
    private = next(host.root.glob(".cudnn-vendor/cpython*"))
    host.private = private.rename(private.with_name(SUFFIX[1:-3]))
    complete(host.private, warm_cache)
    host.edit = host.root / ".cudnn-vendor/edit"
    return host


def test_the_project_checks_unchanged_and_both_shims_import_its_private_build(old):
    before = snapshot(old.root)
    assert "init --shim mine" in old.tool("check", PYTHONDONTWRITEBYTECODE="1").stdout
    assert snapshot(old.root) == before
    code = "import mine\n[(f.info()['origin'], f.info()['warning'], f.get_symbol('GREETING')) for f in (mine.frontend, Frontend())]"
    assert old.evaluate(code) == [["private", None, "hello a b"]] * 2


def test_its_shim_and_its_forwarder_work_with_a_new_build(old):
    shutil.rmtree(old.private)
    old.tool("install")
    assert (
        old.evaluate("import mine\nmine.frontend.get_symbol('GREETING')") == "hello a b"
    )
    code = "from build_tools import cudnn_frontend as c\nc.cudnn_frontend_version(), c.cudnn_frontend_root()"
    assert old.evaluate(code) == ["1.23.0", str(old.checkout)]


def test_unsaved_edits_are_kept_and_saved(old):
    old.tool("patch", "edit", "b")
    old.tool("patch", "save", "b", "--offline")
    assert "VALUE = 'unsaved'" in (old.root / "patches/b.patch").read_text()
    assert "goodbye a" in (old.edit / "a" / GREETING).read_text()


def test_a_waiting_conflict_is_resolved_where_it_waits(old):
    (waiting,) = old.root.glob(".cudnn-vendor/conflict/*")
    assert str(waiting) in old.tool("patch", "save", "a", "--offline", code=3).stderr
    write(waiting / GREETING, 'GREETING = "goodbye a b"\n')
    old.tool("patch", "save", "a", "--offline")
    assert '+GREETING = "goodbye a b"' in (old.root / "patches/b.patch").read_text()
    assert (old.edit / "b/python/cudnn/unsaved.py").exists() and not waiting.exists()


def test_a_journal_is_undone(old):
    before = snapshot(old.root)
    shutil.unpack_archive(STORED / "interrupted.zip", old.root)
    assert "interrupted" in old.tool("version", code=3).stderr
    old.tool("pin", "--offline")
    after = snapshot(old.root)
    # `pin` also adds the cache key by which uv notices a deleted file.
    uv_project = "3rdparty/cudnn-frontend-wheel/pyproject.toml"
    assert [name for name in before if before[name] != after[name]] == [uv_project]
    assert "__pycache__/*" in (old.root / uv_project).read_text()
    # git lacks that file here, so its old content is kept.
    added = [name for name in after.keys() - before if "__pycache__" not in name]
    assert all(name.startswith(".cudnn-vendor/replaced") for name in added)


def test_an_editable_install_runs_its_folder_and_is_replaced_by_a_plain_one(
    old, warm_cache
):
    shutil.rmtree(old.private)
    shutil.unpack_archive(STORED / "editable.zip", old.venv.site)
    record = old.venv.site / "cudnn/cudnn-vendor-editable.json"
    replace(record, "/srv/sample/host", str(old.root))
    replace(
        record, str(json.loads(record.read_text())["built_ns"]), str(time.time_ns())
    )
    complete(old.venv.site, warm_cache)
    assert old.evaluate("get_symbol('unsaved.VALUE'), info()['warning']") == [
        "unsaved",
        None,
    ]
    assert f"runs {old.edit / 'b'} as it is" in old.tool("check").stdout
    old.tool("install")
    assert old.evaluate("get_symbol('unsaved.VALUE', None), info()['editable']") == [
        None,
        None,
    ]
