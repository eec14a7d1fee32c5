"""The ways in which people guard a use. Each line that must be reported ends in `# bad`."""

from textwrap import dedent

import pytest

from auditing.frontends import Audit, lines_of

IMPORTS = """
import contextlib, functools, importlib, importlib.metadata, importlib.util, inspect
import operator, re, sys, unittest
import cudnn, pytest
from packaging import version
from packaging.specifiers import SpecifierSet
from packaging.version import Version
"""


def check(folder, code):
    audit = Audit(folder, IMPORTS + dedent(code))
    assert lines_of(audit.problems) == audit.marked("bad"), audit.problems
    return audit


# Each is true from the release that MINOR names. It is tried with 27, and with 26.
VERSION_CHECKS = [
    "cudnn.__version__ >= '1.MINOR'",
    "'1.MINOR' <= cudnn.__version__",
    "not cudnn.__version__ < '1.MINOR'",
    "Version(cudnn.__version__) >= Version('1.MINOR.0')",
    "version.parse(cudnn.__version__) >= version.parse('1.MINOR')",
    "Version(cudnn.__version__).release >= (1, MINOR)",
    "Version(cudnn.__version__).release[:2] >= (1, MINOR)",
    "Version(cudnn.__version__).minor >= MINOR",
    "Version(Version(cudnn.__version__).base_version) >= Version('1.MINOR')",
    "Version('1.MINOR') <= Version(cudnn.__version__) < Version('2')",
    "tuple(map(int, cudnn.__version__.split('.')[:2])) >= (1, MINOR)",
    "tuple(int(x) for x in cudnn.__version__.split('+')[0].split('.')) >= (1, MINOR, 0)",
    "[int(x) for x in cudnn.__version__.split('.') if x.isdigit()] >= [1, MINOR]",
    "tuple(map(int, re.findall(r'\\d+', cudnn.__version__))) >= (1, MINOR)",
    "int(re.match(r'(\\d+)\\.(\\d+)', cudnn.__version__).group(2)) >= MINOR",
    "int(cudnn.__version__.split('.')[1]) >= MINOR",
    "cudnn.__version__ in SpecifierSet('>=1.MINOR')",
    "SpecifierSet('>=1.MINOR').contains(cudnn.__version__, prereleases=True)",
    "operator.ge(Version(cudnn.__version__), Version('1.MINOR'))",
    "Version(getattr(cudnn, '__version__', '0')) >= Version('1.MINOR')",
    "Version(importlib.metadata.version('nvidia-cudnn-frontend')) >= Version('1.MINOR')",
    "importlib.metadata.version('nvidia_cudnn_frontend') >= '1.MINOR'",
    "importlib.metadata.distribution('nvidia-cudnn-frontend').version >= '1.MINOR'",
    "(found := Version(cudnn.__version__)) >= Version('1.MINOR')",
    "bool(cudnn.__version__ >= '1.MINOR') is True",
    "all([cudnn is not None, cudnn.__version__ >= '1.MINOR'])",
    "shim.cudnn_frontend_version_at_least('1.MINOR')",
    "shim.cudnn_frontend_version_at_least((1, MINOR))",
    "shim.cudnn_frontend_version_at_least(1MINOR00)",
    "shim.cudnn_frontend_version() >= Version('1.MINOR')",
    "shim.supports('>=1.MINOR')",
    "shim.Frontend(__file__).supports(frontend='>=1.MINOR')",
]


@pytest.mark.parametrize("condition", VERSION_CHECKS)
def test_a_version_check_covers_only_the_releases_that_it_keeps_out(
    tmp_path, condition
):
    code = f"""
        import cudnn_vendor as shim
        if {condition.replace("MINOR", "27")}:
            cudnn.new()
            cudnn.newest()  # bad
            cudnn.old()  # bad
        else:
            cudnn.old()
            cudnn.new()  # bad
        if {condition.replace("MINOR", "26")}:
            cudnn.new()  # bad
    """
    audit = check(tmp_path, code)
    assert audit.unseen == audit.dead == []


# Each is true on the releases that have `new`, `rope`, `scale`, `FP4` and `extra`.
PROBES = [
    ("hasattr(cudnn, 'new')", "cudnn.new()"),
    ("getattr(cudnn, 'new', None) is not None", "cudnn.new()"),
    ("callable(getattr(cudnn, 'new', None))", "cudnn.new()"),
    ("'new' in dir(cudnn)", "cudnn.new()"),
    ("'new' in vars(cudnn)", "cudnn.new()"),
    ("'new' in cudnn.__dict__", "from cudnn import new"),
    ("all(hasattr(cudnn, n) for n in ('run', 'new'))", "cudnn.new()"),
    ("not any(not hasattr(cudnn, n) for n in ['run', 'new'])", "cudnn.new()"),
    ("not [n for n in ('run', 'new') if not hasattr(cudnn, n)]", "cudnn.new()"),
    ("hasattr(cudnn.pygraph, 'rope')", "cudnn.pygraph().rope()"),
    ("hasattr(cudnn.pygraph(), 'rope')", "cudnn.pygraph().rope()"),
    ("'FP4' in cudnn.data_type.__members__", "cudnn.data_type.FP4"),
    ("importlib.util.find_spec('cudnn.extra')", "import cudnn.extra"),
    ("importlib.util.find_spec('cudnn.extra') is not None", "import cudnn.extra"),
    ("'scale' in inspect.signature(cudnn.run).parameters", "cudnn.run(scale=2)"),
    ("'scale' in set(inspect.signature(cudnn.run).parameters)", "cudnn.run(scale=2)"),
    ("'scale' in inspect.signature(cudnn.run).parameters.keys()", "cudnn.run(scale=2)"),
    ("'scale' in inspect.getfullargspec(cudnn.run).args", "cudnn.run(scale=2)"),
    ("'scale' in cudnn.run.__code__.co_varnames", "cudnn.run(scale=2)"),
    ("'scale:' in (cudnn.run.__doc__ or '')", "cudnn.run(scale=2)"),
    ("shim.supports(symbols=['new'])", "cudnn.new()"),
    ("shim.supports(symbols='pygraph.rope')", "cudnn.pygraph().rope()"),
    ("shim.supports(parameters={'run': ['scale']})", "cudnn.run(scale=2)"),
]


@pytest.mark.parametrize(("probe", "use"), PROBES)
def test_a_probe_covers_its_name_anywhere_and_other_names_under_it(
    tmp_path, probe, use
):
    code = f"""
        from . import _cudnn_vendor as shim
        def far_away():
            {use}
        def under_it():
            if {probe}:
                cudnn.strict(1, 2)
                cudnn.newest()  # bad
            else:
                cudnn.old()
    """
    check(tmp_path, code)


NEW = "NEW = Version(cudnn.__version__) >= Version('1.27')\n"
# These may use NEW.
FLOWS = {
    "no gate": """
        cudnn.new()  # bad
        cudnn.old()  # bad
        cudnn.run(1,
                  scale=2)  # bad
        cudnn.data_type.FP4  # bad
        import cudnn.extra  # bad
        from cudnn.extra import kernel  # bad
        from cudnn import (
            run,
            new,  # bad
        )
        new()
        cudnn.misspelt()  # bad
        cudnn.strict(1)  # bad
        cudnn.strict(1, 2)  # bad
        getattr(cudnn, "new")  # bad
        importlib.import_module("cudnn.extra")  # bad
    """,
    "early return, raise, assert, continue and exit": """
        def a():
            if not NEW:
                return None
            cudnn.new()
        def b():
            cudnn.new()  # bad
            if not NEW:
                raise RuntimeError
            cudnn.new()
        def c():
            assert NEW, "too old"
            cudnn.new()
        def d(items):
            for item in items:
                if not NEW:
                    continue
                cudnn.new()
            cudnn.new()  # bad
        def e():
            if not NEW:
                sys.exit("too old")
            cudnn.new()
    """,
    "a warning keeps nobody out": """
        def f():
            if not NEW:
                print("too old")
            cudnn.new()  # bad
    """,
    "and, or, and a conditional expression": """
        def f(wanted):
            NEW and cudnn.new()
            not NEW or cudnn.new()
            cudnn.new() if NEW else cudnn.old()
            if wanted and NEW:
                cudnn.new()
            if wanted or NEW:
                cudnn.new()  # bad
            if not wanted or not NEW:
                return
            cudnn.new()
    """,
    "a variable": """
        def f(wanted):
            fast = wanted and NEW
            mode = "fast" if NEW else "slow"
            plan = None
            if NEW:
                plan = make_plan()
            if fast:
                cudnn.new()
            if mode == "fast":
                cudnn.new()
            if plan is not None:
                cudnn.new()
            match mode:
                case "fast":
                    cudnn.new()
                case _:
                    cudnn.old()
    """,
    "a request that is refused or dropped earlier": """
        def refused(scale, mode):
            if scale is not None and not NEW:
                raise ValueError
            if mode == "rope":
                assert NEW
            if scale is not None:
                cudnn.run(scale=scale)
            if mode == "rope":
                cudnn.new()
            cudnn.new()  # bad
        def dropped(fast):
            if not NEW:
                fast = False
            if fast:
                cudnn.new()
        def validate(fast):
            if fast and not NEW:
                raise ValueError
        def _inner(go):
            if go:
                cudnn.new()
        def validated(fast):
            validate(fast)
            if fast:
                cudnn.new()
            _inner(fast)
    """,
    "wrappers": """
        LEAST = "1.27"
        def _parse(text):
            parts = []
            for part in text.split("+")[0].split("."):
                parts.append(int(part))
            return tuple(parts)
        @functools.lru_cache(maxsize=None)
        def at_least(least):
            try:
                found = importlib.metadata.version("nvidia-cudnn-frontend")
            except importlib.metadata.PackageNotFoundError:
                return False
            return _parse(found) >= _parse(least)
        def has_rope():
            return at_least(LEAST)
        def need(least, feature="this"):
            if not at_least(least):
                raise RuntimeError(feature)
        def f():
            if has_rope():
                cudnn.new()
            else:
                cudnn.old()
            if at_least("1.26"):
                cudnn.new()  # bad
            need(least="1.28")
            cudnn.newest()
    """,
    "numbers as arguments, and a table of features": """
        FEATURES = {"rope": (1, 27), "newest": (1, 28)}
        def number():
            major, minor, patch = (int(x) for x in cudnn.__version__.split("."))
            return major * 10000 + minor * 100 + patch
        def at_least(*wanted):
            return Version(cudnn.__version__).release >= wanted
        def has(feature):
            return at_least(*FEATURES[feature])
        if number() >= 12700:
            cudnn.new()
        if has("rope"):
            cudnn.new()
            cudnn.newest()  # bad
    """,
    "a reason in place of an answer": """
        def why_not(x):
            if x.is_sparse:
                return "sparse"
            if not NEW:
                return f"{cudnn.__version__} is too old"
            return None
        def verdict(x):
            if not NEW:
                return False, "too old"
            return x.is_dense, ""
        def f(x):
            if why_not(x) is None:
                cudnn.new()
            ok, _ = verdict(x)
            if ok:
                cudnn.new()
            if reason := why_not(x):
                raise ValueError(reason)
            cudnn.new()
    """,
    "a helper runs where its callers do": """
        def _deep():
            cudnn.new()
        def guarded():
            _deep()
        def _sometimes():
            cudnn.new()  # bad
        def _handed_on():
            cudnn.new()
        def _recursive(n):
            cudnn.new()  # bad
            _recursive(n - 1)
        def ping():
            cudnn.new()  # bad
            pong()
        def pong():
            ping()
        def f():
            if NEW:
                guarded()
                _sometimes()
                register(_handed_on)
            _sometimes()
    """,
    "definitions under a check": """
        if NEW:
            def f():
                cudnn.new()
            class Op:
                def run(self):
                    cudnn.new()
        else:
            def f():
                cudnn.old()
        def g():
            return f()
        def _fast():
            cudnn.new()
        def _slow():
            cudnn.old()
        implementation = _fast if NEW else _slow
    """,
    "a global that is set on first use": """
        _has_new = None
        _module = None
        def has_new():
            global _has_new
            if _has_new is None:
                _has_new = cudnn.__version__ >= "1.27"
            return _has_new
        def load():
            global _module
            import cudnn as frontend
            _module = frontend
        def f():
            if has_new():
                _module.new()
            else:
                _module.old()
            _module.newest()  # bad
    """,
    "attributes": """
        class Op:
            CAN = NEW
            def run(self):
                if self.can_rope:
                    self.graph.rope()
                if self.CAN and Op.CAN:
                    cudnn.new()
                if self.is_new:
                    cudnn.new()
                if self._flag:
                    cudnn.new()
                else:
                    cudnn.old()
                self.graph.rope()  # bad
            def __init__(self):
                self.can_rope = NEW
                self.graph = cudnn.pygraph()
                self._flag = False
                if NEW:
                    self._flag = True
            @property
            def is_new(self):
                return NEW
        def f(op):
            if op.can_rope:
                cudnn.new()
    """,
    "a dataclass of features": """
        @dataclass
        class Features:
            rope: bool
        @functools.cache
        def features():
            return Features(rope=NEW)
        if features().rope:
            cudnn.new()
    """,
    "a constructor that raises": """
        class Base:
            def __init__(self):
                if not self.is_supported():
                    raise RuntimeError
            @classmethod
            def is_supported(cls):
                return NEW
            def run(self):
                cudnn.new()
                cudnn.newest()  # bad
        class Derived(Base):
            def __init__(self):
                super().__init__()
            def more(self):
                cudnn.new()
            @staticmethod
            def anywhere():
                cudnn.new()  # bad
    """,
    "a class that is used only under a check": """
        class Fast:
            def forward(self):
                cudnn.new()
        class Fused(Function):
            @staticmethod
            def forward(ctx):
                cudnn.new()
        def make(x):
            if isinstance(x, Fast) or not NEW:
                return None
            return Fused.apply(Fast())
    """,
    "decorators": """
        def needs(least):
            def decorate(function):
                @functools.wraps(function)
                def wrapper(*args, **kwargs):
                    if Version(cudnn.__version__) < Version(least):
                        raise RuntimeError
                    return function(*args, **kwargs)
                return wrapper
            return decorate
        def if_new(function):
            def stub(*args):
                return None
            return function if NEW else stub
        def logged(function):
            def wrapper(*args):
                return function(*args)
            return wrapper
        @needs("1.27")
        def a():
            cudnn.new()
            cudnn.newest()  # bad
        @if_new
        def b():
            cudnn.new()
        @logged
        def c():
            cudnn.new()  # bad
    """,
    "skipped tests": """
        from cudnn_vendor.testing import requires_frontend
        needs_new = pytest.mark.skipif(not NEW, reason="old")
        @pytest.mark.skipif(cudnn.__version__ < "1.27", reason="old")
        def test_a():
            cudnn.new()
            cudnn.newest()  # bad
        @needs_new
        class TestB:
            def test_b(self):
                cudnn.new()
        @unittest.skipUnless(NEW, "old")
        def test_c():
            cudnn.new()
        def test_d():
            if not NEW:
                pytest.skip("old")
            cudnn.new()
        def test_e():
            pytest.importorskip("cudnn", minversion="1.27").new()
        def test_f():
            pytest.importorskip("cudnn.extra").kernel()
        @requires_frontend(frontend=">=1.27")
        def test_g():
            cudnn.new()
        class TestH(unittest.TestCase):
            def setUp(self):
                if not NEW:
                    self.skipTest("old")
            def test_h(self):
                cudnn.new()
        def test_i():
            with pytest.raises(AttributeError):
                cudnn.misspelt
    """,
    "a skipped module": """
        pytestmark = [pytest.mark.skipif(not NEW, reason="old")]
        def test_a():
            cudnn.new()
    """,
    "a fixture that skips": """
        --- conftest.py
        import pytest
        from main import NEW
        @pytest.fixture
        def recent():
            if not NEW:
                pytest.skip("old")
        --- test_it.py
        import cudnn
        def test_a(recent):
            cudnn.new()
        def test_b():
            cudnn.new()  # bad
    """,
    "annotations": """
        from typing import TYPE_CHECKING, Optional
        if TYPE_CHECKING:
            from cudnn import new
            import cudnn.extra
        def a(graph: cudnn.pygraph, other: "cudnn.pygraph", third: Optional[cudnn.pygraph]):
            graph.rope()  # bad
            other.rope()  # bad
            third.rope()  # bad
        def b(x: "cudnn.extra.Thing"): ...
        def c(x: cudnn.extra.Thing): ...  # bad
    """,
    "try around an import": """
        try:
            from cudnn import new
            HAS_NEW = True
        except ImportError:
            from cudnn import old
            new, HAS_NEW = None, False
        with contextlib.suppress(ImportError):
            import cudnn.extra
        def f():
            from cudnn.extra import kernel
            if HAS_NEW:
                cudnn.run(scale=2)
            if new is not None:
                cudnn.data_type.FP4
            cudnn.newest()  # bad
    """,
    "a handler catches only its own exception": """
        try:
            cudnn.new()  # bad
        except ImportError:
            pass
        try:
            from cudnn import newest  # bad
        except ModuleNotFoundError:
            pass
        try:
            cudnn.run(scale=2)
        except TypeError:
            cudnn.old()
        try:
            cudnn.data_type.FP4
        except (AttributeError, KeyError):
            pass
        try:
            cudnn.run()
        except cudnn.NotSupported:
            cudnn.new()  # bad
        finally:
            cudnn.old()  # bad
    """,
    "a keyword that is tried": """
        def takes_scale():
            try:
                cudnn.run(scale=1)
            except TypeError:
                return False
            return True
        def far_away(options):
            if options.is_scaled:
                cudnn.run(scale=2)
    """,
    "try around a call": """
        def _kernel():
            return cudnn.new
        def is_supported():
            try:
                _kernel()
            except Exception:
                return False
            return True
        def f():
            if is_supported():
                _kernel()()
                cudnn.run(scale=2)
    """,
    "a probe of the package covers nothing in it": """
        try:
            import cudnn as frontend
        except ImportError:
            frontend = None
        if frontend is not None and hasattr(frontend, "data_type"):
            frontend.data_type.FP4  # bad
        from cudnn import extra  # bad
        hasattr(extra, "kernel")
    """,
    "a probe in a helper": """
        def takes(function, name):
            return name in inspect.signature(function).parameters
        def optional(name):
            return getattr(cudnn, name, None)
        def f():
            if takes(cudnn.run, "scale"):
                cudnn.run(scale=2)
            if optional("new"):
                cudnn.data_type.FP4
            missing = []
            for name in ("run", "newest"):
                if not hasattr(cudnn, name):
                    missing.append(name)
            if missing:
                raise ImportError(missing)
            import cudnn.extra
    """,
    "keywords in a dictionary": """
        def a():
            options = {"a": 1}
            options["scale"] = 2  # bad
            cudnn.run(**options)
        def b():
            options = dict(a=1)
            if NEW:
                options.update(scale=2)
            cudnn.run(**options)
        def c():
            options = {"scale": 2}
            if not NEW:
                options.pop("scale")
            cudnn.run(**options)
        def d():
            cudnn.run(**({"scale": 2} if NEW else {}))
        def _options():
            return {"scale": 2}  # bad
        def _forward(**options):
            cudnn.run(**options)
        def e():
            cudnn.run(**_options())
            _forward(scale=2)  # bad
            functools.partial(cudnn.run, scale=2)  # bad
        def f(is_wide):
            options = {}
            if is_wide:
                options["wide"] = 1
            (cudnn.other if is_wide else cudnn.run)(**options)
    """,
    "keywords for one of several functions": """
        def f(mode):
            options = {}
            if mode == "fast":
                assert NEW
            if mode == "scaled":
                options["scale"] = 2
            if mode == "plain":
                cudnn.run(**options)
    """,
    "keywords that are filtered": """
        def _supported(function, options):
            known = inspect.signature(function).parameters
            return {key: value for key, value in options.items() if key in known}
        def _drop(options):
            for key in unsupported():
                del options[key]
        def f():
            cudnn.run(**_supported(cudnn.run, {"a": 1, "scale": 2}))
            options = {"unheard_of": 2}
            _drop(options)
            cudnn.run(**options)
    """,
    "objects that are handed on": """
        def _add_rope(graph):
            graph.rope()  # bad
        def _build():
            return cudnn.pygraph(), 1
        def f(handle):
            _add_rope(cudnn.pygraph())
            graph, _ = _build()
            graph.rope()  # bad
            with cudnn.graph(handle) as (inner, _):
                inner.rope()  # bad
            graph._mine = 1
        def g():
            return cudnn.pygraph()._mine
    """,
    "things that only look like the frontend": """
        import torch
        def f(cudnn, graph):
            cudnn.benchmark = True
            cudnn.version()
            graph.rope()
            torch.backends.cudnn.is_available()
        def g():
            from torch.backends import cudnn
            from . import cudnn as ours
            cudnn.version(), ours.prefill()
    """,
    "the backend's version is no gate": """
        if cudnn.backend_version() >= 92400:
            cudnn.new()  # bad
    """,
    "a release that is not out": """
        def _later():
            cudnn.to_come()
        if Version(cudnn.__version__) >= Version("1.40"):
            _later()
    """,
    "the shim's require": """
        from ._cudnn_vendor import get_symbol, import_cudnn_frontend, require
        def a():
            require(">=1.27").new()
            import_cudnn_frontend().newest()  # bad
        def b():
            get_symbol("new")  # bad
        def c():
            try:
                require(">=1.27")
            except RuntimeError:
                return cudnn.old()
            return get_symbol("new")
        def d():
            if get_symbol("new", None):
                cudnn.data_type.FP4
    """,
    "ignored lines": """
        cudnn.new()  # cudnn-vendor: ignore
        cudnn.old()  # noqa: B018  # cudnn-vendor: ignore
        cudnn.new("# cudnn-vendor: ignore")  # bad
    """,
    "helpers in other modules": """
        --- mine/__init__.py
        from .compat import *
        --- mine/floors.py
        ROPE = "1.27"
        --- mine/versions.py
        from importlib.metadata import version
        def at_least(package, least):
            return version(package) >= least
        --- mine/compat.py
        import cudnn as frontend
        from . import floors
        from .versions import at_least
        HAS_ROPE = at_least("nvidia-cudnn-frontend", floors.ROPE)
        --- mine/derived.py
        from mine import HAS_ROPE
        def can_fuse(x):
            return x.is_dense and HAS_ROPE
        --- mine/use.py
        import mine.derived
        from . import frontend
        def f(x):
            if mine.derived.can_fuse(x):
                frontend.new()
            frontend.newest()  # bad
    """,
    "a module that is imported behind a gate": """
        if NEW:
            from mine import middle
        try:
            import mine.tried
        except ImportError:
            pass
        --- mine/__init__.py
        --- mine/middle.py
        from .fast import go
        def run():
            go()
        --- mine/fast.py
        import cudnn
        cudnn.data_type.FP4
        def go():
            cudnn.run(scale=2)
        --- mine/tried.py
        from cudnn import new
        def go():
            import cudnn.extra
        --- mine/refusing.py
        import cudnn
        if cudnn.__version__ < "1.27":
            raise ImportError
        def go():
            cudnn.new()
        --- mine/plain.py
        from cudnn import newest  # bad
    """,
    "a caller in another module has no gate": """
        from kernels import go
        if NEW:
            go()
        --- kernels.py
        import cudnn
        def go():
            cudnn.new()  # bad
        --- careless.py
        import kernels
        kernels.go()
    """,
    "the reason of the shim's verdict": """
        from ._cudnn_vendor import supports
        def go():
            verdict = supports(frontend=">=1.27")
            if verdict.reason:
                return verdict.reason
            cudnn.new()
            cudnn.newest()  # bad
    """,
    "a version that the caller may supply": """
        def go(found=None):
            if Version(found or cudnn.__version__) >= Version("1.27"):
                cudnn.new()
            cudnn.new()  # bad
    """,
    "a list of complaints": """
        def complaints(name):
            found = []
            if not NEW:
                found.append(f"{name} needs a newer frontend")
            return found
        def go(name):
            if not complaints(name):
                cudnn.new()
                cudnn.newest()  # bad
    """,
    "a decorator that is an object": """
        class needs_new:
            def __call__(self, function):
                def wrapper():
                    assert NEW
                    return function()
                return wrapper
        @needs_new()
        def go():
            cudnn.new()
            cudnn.newest()  # bad
    """,
    "an object with a truth value": """
        class Feature:
            def __bool__(self):
                return NEW
        FEATURE = Feature()
        if FEATURE:
            cudnn.new()
            cudnn.newest()  # bad
    """,
    "another library's assertion": """
        import library
        def go():
            library.log(NEW)
            cudnn.new()  # bad
            library._check(NEW, "too old")
            cudnn.new()
            cudnn.newest()  # bad
    """,
    "a use inside a pattern": """
        def go(kind):
            match kind:
                case cudnn.data_type.HALF | cudnn.data_type.FP4:  # bad
                    pass
    """,
    "a handler that only logs and raises again is no gate": """
        def go():
            try:
                cudnn.new()  # bad
            except Exception:
                print("failed")
                raise
        def lenient(strict):
            try:
                cudnn.new()
            except Exception:
                if not strict:
                    return
                raise
    """,
    "a test's gate does nothing for the users": """
        def go():
            cudnn.new()  # bad
        --- tests/test_go.py
        import cudnn, main
        def test_go():
            if hasattr(cudnn, "new"):
                main.go()
    """,
}


@pytest.mark.parametrize("name", FLOWS)
def test_a_gate_is_followed_to_the_uses_behind_it(tmp_path, name):
    check(tmp_path, NEW + dedent(FLOWS[name]))


@pytest.mark.parametrize(
    "condition",
    [
        "library.is_newer(cudnn.__version__, '1.27')",
        "Version(cudnn.__version__) >= settings.least",
        "library.RequirementCache('nvidia-cudnn-frontend>=1.27')",
        "hasattr(cudnn, settings.name)",
    ],
)
def test_a_check_that_is_not_understood_covers_its_code_and_is_listed(
    tmp_path, condition
):
    code = f"""
        import library, settings
        if {condition}:  # unseen
            cudnn.new()
        cudnn.new()  # bad
    """
    audit = check(tmp_path, code)
    assert lines_of(audit.unseen) == audit.marked("unseen")
