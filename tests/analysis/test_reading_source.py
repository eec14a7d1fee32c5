"""What a table says of the ways in which a package can bind a name."""

import textwrap

import pytest

from cudnn_vendor_build._analysis import api_tables, signatures
from cudnn_vendor_build._analysis.symbols import Absent, Symbol, Unknown
from cudnn_vendor_build._pin import trees

KERNELS = "def launch(a, *, b=1): ...\n"
LAZY = """
    import importlib
    _LAZY = {"launch": (".kernels", "launch"), "stale": (".kernels", "renamed")}
    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(name)
        module, attribute = _LAZY[name]
        return getattr(importlib.import_module(module, __name__), attribute)
"""
OPTIONAL = """
    from . import _compiled_module
    for name in ["conv1d"]:
        if hasattr(_compiled_module, name):
            globals()[name] = getattr(_compiled_module, name)
"""
CLASSES = """
    import torch
    class Base(dict):
        def __init__(self, size):
            self.size = size
    class Plan(Base):
        def run(self, stream=None): ...
        def count(mask, rows): ...
    class Layer(torch.nn.Module): ...
    def plan() -> "Plan": ...
"""


def table_of(init):
    if isinstance(init, str):
        init = textwrap.dedent(init).encode()
    files = {
        "python/cudnn/__init__.py": init,
        "python/cudnn/kernels.py": KERNELS.encode(),
    }
    return api_tables.of_source("1.0", trees.of_files(files))


@pytest.mark.parametrize(
    ("init", "name", "answer"),
    [
        ("", "launch", Absent),
        ("", "kernels.launch", Symbol),
        ("", "_compiled_module.pygraph", Unknown),
        ("from .kernels import *", "launch", Symbol),
        ("from .kernels import launch\ndel launch", "launch", Absent),
        ("if TYPE_CHECKING:\n from .kernels import launch", "launch", Absent),
        ("try:\n from .gone import x\nexcept ImportError:\n x = None", "x", Unknown),
        ("def load():\n global x\n x = 1", "x", Unknown),
        ("def __getattr__(name):\n return anything(name)", "x", Unknown),
        ("def (", "x", Unknown),
        (LAZY, "launch", Symbol),
        (LAZY, "stale", Absent),
        (LAZY, "other", Absent),
        (OPTIONAL, "conv1d", Unknown),
        (OPTIONAL, "other", Absent),
        (CLASSES, "Plan.size", Symbol),
        (CLASSES, "Plan.keys", Symbol),
        (CLASSES, "Plan.other", Absent),
        (CLASSES, "Layer.other", Unknown),
        (CLASSES, "plan().run", Symbol),
        (CLASSES, "plan().other", Absent),
    ],
)
def test_a_name_is_there_if_code_would_get_it(init, name, answer):
    assert type(table_of(init).look_up(f"cudnn.{name}")) is answer


@pytest.mark.parametrize(
    ("init", "name", "keyword", "is_taken"),
    [
        (LAZY, "launch", "b", True),
        (LAZY, "launch", "c", False),
        (CLASSES, "Plan", "size", True),
        (CLASSES, "Plan.run", "self", False),
        (CLASSES, "Plan.count", "mask", None),
        ("def f(a, /): ...", "f", "a", False),
        ("def f(**options): ...", "f", "a", None),
        ("@wrapped\ndef f(): ...", "f", "a", None),
        ("@dataclass\nclass C:\n a: int = 1", "C", "a", True),
    ],
)
def test_the_keywords_of_a_call(init, name, keyword, is_taken):
    assert table_of(init).look_up(f"cudnn.{name}").takes(keyword) is is_taken


def test_a_lazy_attribute_cannot_be_imported_but_an_alias_in_sys_modules_can():
    table = table_of("""
        import importlib, sys
        sys.modules[__name__ + ".old"] = importlib.import_module("cudnn.kernels")
        def __getattr__(name):
            if name == "lazy":
                return importlib.import_module(".kernels", __name__)
            raise AttributeError(name)
    """)
    assert table.can_import("cudnn.old") and not table.can_import("cudnn.lazy")
    for module in ("old", "lazy"):
        assert table.look_up(f"cudnn.{module}.launch").takes("b")


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbfdef f(a): ...\n",
        b"def f(\r\n    a,\r\n): ...\r\n",
        b"# coding: latin-1\n# caf\xe9\ndef f(a): ...\n",
    ],
)
def test_a_file_is_read_however_it_was_saved(source):
    assert table_of(source).look_up("cudnn.f").takes("a")


def test_a_compiled_signature_may_hold_cpp_and_reprs():
    line = (
        "f(a: std::map<int, long>, b: str = ', )', *, "
        "c: data_type = <data_type.HALF: 2>) -> cudnn.tensor"
    )
    signature, returns = signatures.of_text(line)
    defaults = {each.name: each.default for each in signature.parameters}
    assert defaults == {"a": None, "b": "', )'", "c": "data_type.HALF"}
    assert (signature.positional, returns) == (["a", "b"], "cudnn.tensor")
    assert signatures.of_text("f(a: list[int") is None
