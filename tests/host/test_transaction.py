"""A project's files change all together or not at all, and undoing loses no later edit."""

import pytest

from cudnn_vendor_build import _settings
from cudnn_vendor_build._host.transaction import Transaction, recover, transaction
from projects import snapshot, write


@pytest.fixture
def settings(tmp_path):
    root = write(tmp_path / "project/old", "old").parent
    return _settings.load(root, {"cache_dir": tmp_path / "cache"})


def change(step):
    step.write({step.root / "old": b"first", step.root / "new": b"new"})
    step.write({step.root / "old": b"second"})


def test_a_change_stays_and_leaves_no_journal(settings):
    with transaction(settings) as step:
        change(step)
    assert snapshot(step.root) == {"old": b"second", "new": b"new"}
    assert not recover(settings)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_error_undoes_every_step(settings, error):
    with pytest.raises(error), transaction(settings) as step:
        change(step)
        raise error
    assert snapshot(step.root) == {"old": b"old"}


@pytest.mark.parametrize("edits", [{}, {"old": b"mine"}, {"new": b"mine"}])
def test_after_a_kill_the_steps_are_undone_but_a_later_edit_stays(settings, edits):
    root = settings.root
    change(Transaction(root))  # never finished, as after a kill
    for name, data in edits.items():
        (root / name).write_bytes(data)
    assert recover(settings)
    assert snapshot(root) == {"old": b"old", **edits}
