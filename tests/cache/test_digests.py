"""Remembered digests: an unchanged file is not read again, and no edit is missed."""

import os
import time
from pathlib import Path

import pytest

from cudnn_vendor_build import CudnnVendorError
from cudnn_vendor_build._cache import digests
from cudnn_vendor_build._cache.digests import Digests
from projects import git, read_tree, write


@pytest.fixture
def ask(tmp_path):
    """A file's text, as a new process would get it, and whether it had to be read."""

    def ask():
        memo, reads = Digests(tmp_path / "memos", tmp_path), []
        text = memo.get(
            "file", lambda path: reads.append(path) or Path(path).read_text()
        )
        memo.save()
        return text, bool(reads)

    return ask


def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(
    tmp_path, ask, monkeypatch
):
    path = write(tmp_path / "file", "one")
    later = time.time_ns() + 10**10
    monkeypatch.setattr(digests.time, "time_ns", lambda: later)
    assert [ask(), ask()] == [("one", True), ("one", False)]
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ask() == ("two", True)


def test_a_file_that_has_only_just_changed_is_not_remembered(
    tmp_path, ask, monkeypatch
):
    changed = write(tmp_path / "file", "one").stat().st_ctime_ns
    monkeypatch.setattr(digests.time, "time_ns", lambda: changed + 1000)
    assert [ask(), ask()] == [("one", True)] * 2


@pytest.mark.parametrize("junk", ["", "[1]", '{"file": 1}', "null"])
def test_a_damaged_memo_is_passed_over(tmp_path, ask, monkeypatch, junk):
    monkeypatch.setattr(digests, "_TICK_NS", 0)
    monkeypatch.setattr(digests, "_COARSE_TICK_NS", 0)
    write(tmp_path / "file", "one")
    ask()
    next(tmp_path.glob("memos/*")).write_text(junk)
    assert ask() == ("one", True)


def test_a_file_that_changes_after_it_was_hashed_is_never_handed_out(tmp_path):
    write(tmp_path / "file", "one")
    tree = read_tree(tmp_path)
    write(tmp_path / "file", "two")
    with pytest.raises(CudnnVendorError, match="changed while it was in use"):
        tree["file"]


def test_an_edit_during_a_build_does_not_poison_the_cache(cold):
    header, greeting = (
        cold.checkout / "include/cudnn_frontend.h",
        cold.checkout / "python/cudnn/greeting.py",
    )
    script = f'#!/bin/sh\nsed -i "s/42/77/; s/hello/later/" "{header}" "{greeting}"\nexec "$@"\n'
    cold.wheel(CMAKE_CXX_COMPILER_LAUNCHER=write(cold.base / "editor", script, 0o755))
    assert "77" in header.read_text()
    git(cold.checkout, "restore", ".")
    cold.tool("install")
    assert (cold.facts()["answer"], cold.facts()["greeting"], cold.compiles()) == (
        42,
        "hello",
        [],
    )
