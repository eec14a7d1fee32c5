"""What the shim remembers: never a frame, never without bound, never one answer for two questions."""

import gc
import shutil
import tracemalloc
import weakref

import pytest

import downloads
from cudnn_vendor.testing import fake_frontend
from projects import write

HOLDER = """
    import gc, weakref, cudnn_vendor
    gc.disable()
    class Tensor: pass
    def layer():
        tensor = Tensor()
        assert not cudnn_vendor.supports(symbols=["Graph"])
        return weakref.ref(tensor)
    layer()() is None
"""


class Tensor:
    pass


@pytest.mark.parametrize(
    "needs", [{"frontend": ">=2"}, {"symbols": ["absent"]}, {"backend": 1.5}]
)
def test_a_false_gate_keeps_nothing_of_its_caller(shim, needs):
    def layer():
        tensor = Tensor()
        assert not shim.supports(**needs)
        return weakref.ref(tensor)

    gc.disable()  # it must go at once, and not when the collector next runs
    try:
        with fake_frontend():
            assert layer()() is None
    finally:
        gc.enable()


def test_nor_does_a_failed_import(user):
    shutil.copytree(downloads.frontend("1.23.0") / "cudnn", user.site / "cudnn")
    write(
        user.site / "cudnn/graph.py",
        "try: import absent\nexcept ImportError as e: raise OSError from e",
    )
    assert user.evaluate(HOLDER) is True


def test_what_is_remembered_is_bounded(shim):
    def ask(first, count):
        minors = range(first, first + count)
        return sum(
            bool(shim.supports(f">=1.{minor // 100}.{minor % 100}")) for minor in minors
        )

    with fake_frontend():
        tracemalloc.start()
        try:
            assert ask(0, 10_000) == 2301
            full = tracemalloc.get_traced_memory()[0]
            assert ask(10_000, 10_000) == 0
            assert tracemalloc.get_traced_memory()[0] < 1.2 * full
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(("right", "wrong"), [(91200, 91200.0), ((9, 12), (9.0, 12))])
def test_equal_arguments_of_other_types_get_their_own_answers(shim, right, wrong):
    with fake_frontend():
        asked = [
            shim.cudnn_backend_version_at_least(each)
            for each in (wrong, right, wrong, right)
        ]
        assert asked == [False, True, False, True]
    with fake_frontend("1.35.1", backend="9.24.0"):
        assert [bool(shim.supports(without_defects=each)) for each in (True, 1)] == [
            True,
            False,
        ]


def test_require_raises_the_reason_with_its_type_every_time(shim):
    with fake_frontend("1.22.0"):
        for _ in range(2):
            with pytest.raises(shim.FrontendUnavailableError) as caught:
                shim.require(frontend=">=1.23")
            assert str(caught.value) == shim.supports(frontend=">=1.23").reason
