"""cudnn_vendor.testing, and the gates' arguments against its fake."""

import copy
import logging
import pickle
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

import downloads
from cudnn_vendor.testing import fake_frontend, requires_frontend
from cudnn_vendor_build._project import shim_joiner
from projects import REPOSITORY, write


def test_both_sides_of_a_gate(shim):
    needs = {
        "frontend": ">=1.23",
        "backend": ">=9.12",
        "parameters": {"DSA.run": ["scale"]},
    }
    with fake_frontend("1.28.0", symbols={"DSA.run": lambda scale: 1}) as fake:
        assert shim.require(**needs) is fake is sys.modules["cudnn"]
        with shim.handle(0, 5) as handle:
            assert fake.get_stream(handle) == 5
        with fake_frontend("1.22.0"):
            assert "does not satisfy >=1.23" in shim.supports(**needs).reason
        assert shim.supports(**needs)
    with fake_frontend(backend=None):
        assert (
            shim.is_cudnn_frontend_available()
            and not shim.cudnn_backend_version_at_least("1")
        )
    with fake_frontend(None):
        assert not shim.is_cudnn_frontend_available()
    assert "cudnn" not in sys.modules


def test_the_skip_mark_carries_the_reason():
    with fake_frontend("1.22.0"):
        skip, keep = (
            requires_frontend(frontend=">=1.23"),
            requires_frontend(frontend=">=1"),
        )
    assert (skip.args, keep.args) == ((True,), (False,))
    assert "1.22.0 does not satisfy" in skip.kwargs["reason"]


def test_faking_around_a_real_nanobind_build_does_not_abort(user):
    assert (
        user.link(downloads.frontend("1.35.1")).evaluate("""
        from cudnn_vendor import *
        from whole_cudnn_vendor.testing import *
        seen = []
        for _ in range(2):
            with fake_frontend("1.0.0"): seen.append(cudnn_frontend_version())
            seen.append(cudnn_frontend_version())
            reset()
        seen
    """)
        == ["1.0.0", "1.35.1"] * 2
    )


def test_the_ways_to_write_a_version(shim):
    with fake_frontend("1.23.0+mine", backend="9.12.0"):
        for version in (
            "1.23",
            " v1.23.0 ",
            Version("1.23.0+other"),
            (1, 23),
            12300,
            "12300",
            "1.23.0rc1",
        ):
            assert shim.cudnn_frontend_version_at_least(version) is True
        assert [
            shim.cudnn_backend_version_at_least(v) for v in (8907, 91200, 91201)
        ] == [
            True,
            True,
            False,
        ]
        assert shim.supports(frontend=SpecifierSet("==1.23.0"), backend="~=9.1")
        assert shim.cudnn_backend_version() == Version("9.12.0")
    assert [
        shim.encode_cudnn_frontend_version(v) for v in ("1.23.4", "1.9", "1.23.0rc1+x")
    ] == [
        12304,
        10900,
        12300,
    ]


@pytest.mark.parametrize(
    "needs",
    [
        {"frontend": "1.23"},
        {"frontend": []},
        {"frontend": "==1.23.0+mine"},
        {"backend": 9.1},
        {"symbols": ["a b"]},
        {"without_defects": "typo"},
    ],
)
def test_a_malformed_argument_is_false_and_logged_once(shim, caplog, needs):
    with fake_frontend(), caplog.at_level(logging.WARNING, "cudnn_vendor"):
        assert not shim.supports(**needs)
        assert [record.getMessage() for record in caplog.records] == [
            shim.supports(**needs).reason
        ]
        assert "malformed" in caplog.text


def test_a_frontend_can_be_pickled_with_what_holds_it(shim):
    frontend = shim.Frontend(__file__)
    with fake_frontend():
        frontend.import_cudnn_frontend()
        assert (
            pickle.loads(pickle.dumps(frontend)).supports()
            and copy.deepcopy(frontend).supports()
        )


class Hostile:
    def _raise(self, *arguments):
        raise RuntimeError("from an argument")

    __hash__ = __eq__ = __iter__ = __bool__ = __str__ = __repr__ = __getattr__ = _raise


LEAVES = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.binary(), st.text()),
    st.text("0123456789.<>=!~,* rcv+"),
    st.sampled_from(
        ["__class__", "backend_version", "__dict__.keys", "1" * 5000, "hostile"]
    ),
)
ANYTHING = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | st.dictionaries(LEAVES, inner, max_size=2)
    ),
    max_leaves=4,
)


@given(
    st.sampled_from(
        ["frontend", "backend", "symbols", "parameters", "without_defects"]
    ),
    ANYTHING,
)
def test_no_argument_makes_a_gate_raise(shim, name, value):
    with fake_frontend():
        for argument in (value, Hostile(), [Hostile()], {"Graph": Hostile()}):
            verdict = shim.supports(**{name: argument})
            assert bool(verdict) != bool(verdict.reason)
            assert shim.cudnn_frontend_version_at_least(argument) in (True, False)
            assert shim.cudnn_backend_version_at_least(argument) in (True, False)
            shim.get_symbol(argument, None)


@pytest.mark.package_only
def test_a_fake_acts_on_a_frameworks_copy_of_the_shim(user):
    """The copy lies beside a record that the fake does not match."""
    mine = user.link(downloads.frontend("1.23.0")).site / "mine"
    write(mine / "__init__.py", "from ._cudnn_vendor import *")
    (mine / "_cudnn_vendor.py").write_bytes(shim_joiner.joined())
    shutil.copy(REPOSITORY / "tests/samples/1/cudnn-frontend.json", mine)
    assert user.evaluate("""
        import mine
        from cudnn_vendor.testing import fake_frontend
        seen = [mine.cudnn_frontend_version()]
        with fake_frontend("1.28.0"): seen.append(mine.cudnn_frontend_version())
        with fake_frontend(None): seen.append(bool(mine.supports()))
        seen + [mine.cudnn_frontend_version()]
    """) == ["1.23.0", "1.28.0", False, "1.23.0"]
