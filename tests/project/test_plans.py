"""A project's files change all together or not at all, and undoing loses no later edit."""

import os
import shutil

import pytest

from cudnn_vendor_build import CudnnVendorError
from cudnn_vendor_build._project import plans
from cudnn_vendor_build._system import disk
from projects import commit as git_commit
from projects import git, snapshot, write


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "gone/last", "last")
    return write(tmp_path / "old", "old").parent


def commit(root):
    files = {"gone/last": None, "old": b"second", "a/b/new": b"new", "final": b"final"}
    return plans.commit(
        root, plans.Plan({root / name: data for name, data in files.items()})
    )


def fail_at_the_end(monkeypatch, error):
    def write(path, data, real=disk.write, **options):
        if path.name == "final":
            raise error
        real(path, data, **options)

    monkeypatch.setattr(disk, "write", write)


def test_a_change_stays_and_leaves_nothing_else(root):
    git(root, "init", "-q")
    git_commit(root)
    with plans.exclusive(root):
        assert len(commit(root)) == 4
    new = {
        "old": b"second",
        "a": None,
        "a/b": None,
        "a/b/new": b"new",
        "final": b"final",
    }
    assert snapshot(root) == new


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_error_undoes_every_step(root, monkeypatch, error):
    before = snapshot(root)
    fail_at_the_end(monkeypatch, error)
    with pytest.raises(error):
        commit(root)
    assert snapshot(root) == before


@pytest.mark.parametrize("edits", [{}, {"old": b"mine"}, {"final": b"mine"}])
def test_after_a_kill_the_steps_are_undone_but_a_later_edit_stays(
    root, monkeypatch, edits
):
    before = snapshot(root)
    with monkeypatch.context() as killed, pytest.raises(OSError):
        fail_at_the_end(killed, OSError)
        killed.setattr(plans, "_undo", print)
        commit(root)
    for name, data in {**edits, "a/b/.new.0123abcd.partial": b""}.items():
        (root / name).write_bytes(data)
    with plans.exclusive(root):
        pass
    if "old" in edits:  # git lacks its old content, so the copy of that must stay.
        (copy,) = root.glob(".cudnn-vendor/replaced/*/old")
        assert copy.read_bytes() == b"old"
        shutil.rmtree(root / ".cudnn-vendor")
    assert snapshot(root) == before | edits


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_file_keeps_its_owner(root):
    os.chown(root / "old", 1234, 4321)
    commit(root)
    assert ((root / "old").stat().st_uid, (root / "old").stat().st_gid) == (1234, 4321)


@pytest.fixture
def move(root):
    """A plan that moves a checkout from its branch, whose name looks like a commit."""
    checkout = write(root / "checkout/file", "one").parent
    git(checkout, "init", "-q", "-b", "1234")
    git_commit(checkout)
    git(checkout, "switch", "-q", "-c", "later")
    write(checkout / "file", "two")
    git_commit(checkout)
    git(checkout, "switch", "-q", "1234")
    target = git(checkout, "rev-parse", "later")
    return plans.Plan({root / "final": b""}, checkout, target)


def test_undoing_returns_to_the_branch(root, move, monkeypatch):
    fail_at_the_end(monkeypatch, OSError)
    with pytest.raises(OSError):
        plans.commit(root, move)
    assert git(move.checkout, "branch", "--show-current") == "1234"


def test_an_undo_that_git_refuses_is_reported_and_tried_again(root, move, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(OSError):
        fail_at_the_end(killed, OSError)
        killed.setattr(plans, "_undo", print)
        plans.commit(root, move)
    write(move.checkout / "file", "mine")
    with pytest.raises(CudnnVendorError, match="put back"), plans.exclusive(root):
        pass
    git(move.checkout, "restore", "file")
    with plans.exclusive(root):
        assert git(move.checkout, "branch", "--show-current") == "1234"
