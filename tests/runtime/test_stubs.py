"""The shim under a framework's own tests, which stub the frontend or patch its functions."""

import enum
import logging
import sys
from types import SimpleNamespace

import pytest

import downloads
from cudnn_vendor.testing import fake_frontend
from projects import write


@pytest.fixture
def frontend(shim, tmp_path):
    """A `Frontend` that has no pin."""
    return shim.Frontend(tmp_path / "framework.py")


def test_each_stub_gets_answers_of_its_own(frontend, monkeypatch):
    seen = []
    for version, backend in (("1.22.0", 91000), ("1.28.0", 91200), ("1.22.0", 91200)):
        stub = SimpleNamespace(__version__=version, backend_version=lambda b=backend: b)
        monkeypatch.setitem(sys.modules, "cudnn", stub)
        assert frontend.import_cudnn_frontend() is stub
        seen.append(frontend.cudnn_frontend_version_at_least("1.23"))
        seen.append(frontend.cudnn_backend_version_at_least("9.12"))
    assert seen == [False, False, True, True, False, True]
    monkeypatch.setitem(sys.modules, "cudnn", None)
    assert not frontend.is_cudnn_frontend_available()


def test_a_name_that_a_stub_inherits_later_is_found(frontend, monkeypatch):
    class Stub:
        __version__ = "1.23.0"

    monkeypatch.setitem(sys.modules, "cudnn", Stub())
    assert "1.23.0 has no `Graph`" in frontend.supports(symbols="Graph").reason
    Stub.Graph = print
    assert frontend.get_symbol("Graph", None) is print


def test_what_is_patched_on_a_real_frontend_is_seen_at_once(user):
    code = """
        from cudnn_vendor import *
        def ask():
            return [
                cudnn_frontend_version_at_least("1.99"),
                cudnn_backend_version_at_least("9.12"),
                bool(supports(parameters={"Graph": ["novel"]})),
                get_symbol("GemmSwigluSm100", None) == 5,
                get_symbol("create_handle") is print,
            ]
        before, cudnn = ask(), import_cudnn_frontend()
        cudnn.backend_version, cudnn.Graph = lambda: 91200, lambda novel: None
        cudnn.GemmSwigluSm100, cudnn.create_handle = 5, print
        patched = ask()
        cudnn.__version__ = "1.99.0"
        before, patched, ask()
    """
    assert user.link(downloads.frontend("1.28.0")).evaluate(code) == [
        [False] * 5,
        [False, True, True, True, True],
        [True] * 5,
    ]


def test_a_symbol_is_found_once_its_dependency_arrives(user, tmp_path):
    write(user.site / "cudnn/__init__.py", "__version__ = '1.23.0'")
    write(
        user.site / "cudnn/kernel.py",
        "import builtins\nbuiltins.TRIES += 1\nimport needed\nrun = 5",
    )
    write(tmp_path / "later/needed.py", "")
    code = f"""
        import builtins, sys
        from cudnn_vendor import *
        builtins.TRIES = 0
        before = [get_symbol("kernel.run", None) for _ in range(50)]
        tries = TRIES
        sys.path.append("{tmp_path}/later")
        any(before), tries <= 2, get_symbol("kernel.run"), get_symbol("kernel.run", None)
    """
    assert user.evaluate(code) == [False, True, 5, 5]


def test_a_submodule_is_found_after_its_package_was_imported_anew(user):
    write(user.site / "cudnn/__init__.py", "__version__ = '1.23.0'")
    write(user.site / "cudnn/kernel.py", "run = 5")
    code = """
        import sys, cudnn.kernel, cudnn_vendor
        del sys.modules["cudnn"]
        cudnn_vendor.get_symbol("kernel.run", None)
    """
    assert user.evaluate(code) == 5


def test_reset_forgets_the_pin(shim, frontend, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cudnn", SimpleNamespace(__version__="1.28.0"))
    assert frontend.supports()
    record = '{"format": 1, "version": "1.23.0", "requirement": "x==1.23.0"}'
    write(tmp_path / "cudnn-frontend.json", record)
    assert frontend.supports()
    shim.reset()
    assert "is not the pinned 1.23.0" in frontend.supports().reason


def test_names_may_be_enum_members_or_the_keys_of_a_dict(shim):
    class Name(str, enum.Enum):
        RUN = "run"
        SCALE = "scale"
        FLOOR = ">=1.23"
        VERSION = "1.23"

    def run(scale):
        pass

    with fake_frontend(symbols={"run": run}):
        assert shim.get_symbol(Name.RUN) is run
        assert shim.supports(Name.FLOOR, symbols={"run": 1}.keys())
        assert shim.supports(parameters={Name.RUN: [Name.SCALE]})
        assert shim.supports(parameters={"run": {"scale": 1}.keys()})
        assert shim.cudnn_frontend_version_at_least(Name.VERSION)


@pytest.mark.parametrize("caught", [ImportError, RuntimeError])
def test_either_usual_except_clause_catches_our_errors(shim, caught):
    with fake_frontend(backend=None), pytest.raises(caught, match="no cuDNN backend"):
        shim.require(backend=">=9")


def test_a_mismatch_that_the_caller_swallows_is_logged(shim, caplog):
    with fake_frontend("1.23.0") as cudnn, pytest.raises(ImportError) as caught:
        shim.check_cudnn_frontend_version_match(cudnn, 12800)
    assert caplog.record_tuples == [
        ("cudnn_vendor", logging.WARNING, str(caught.value))
    ]


def test_a_float_is_quoted_in_the_warning(shim, caplog):
    with fake_frontend():
        assert shim.cudnn_frontend_version_at_least(1.2) is False
    assert "1.2 is not a version; write it as a string" in caplog.text
