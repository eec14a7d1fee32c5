"""`diff --used-by`: only the changes that some code meets."""

import pytest

import downloads
from auditing.frontends import table
from cudnn_vendor_build._auditing import impact
from projects import replace, write

OLD = {
    "__init__.py": "from .ops import run, gone, Op\n",
    "ops.py": "def run(a, b=1, c=2, *, d=3): ...\ndef gone(): ...\nclass Op:\n def go(self, x=0): ...\n def old(self): ...\ndef strict(a=1): ...\n",
    "deep/er/kernel.py": "def launch(): ...\n",
}
NEW = {
    "__init__.py": "from .ops import run, Op\n",
    "ops.py": "def run(a, c=2, *, d=4): ...\nclass Op:\n def go(self): ...\ndef strict(a): ...\n",
}


def impacts(path):
    found, _ = impact.of_paths([str(path)], table("1.1.0", OLD), table("1.2.0", NEW))
    return found


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import cudnn\ncudnn.run(1, c=2, d=3)", []),
        ("import other\nother.cudnn.gone()\ncudnn = other\ncudnn.gone()", []),
        ("import cudnn as fe\nfe.run(1,\n b=2, d=3)", [(3, "lost b", True)]),
        (
            "from cudnn import run as r\nr(1, 2, d=3)",
            [(2, "argument 2 was b, and is c", True)],
        ),
        ("from cudnn import run\nrun(1)", [(2, "default of d: 3 -> 4", False)]),
        ("from cudnn import (\n run,\n gone)", [(3, "removed", True)]),
        ("from cudnn.deep.er.kernel import launch", [(1, "removed", True)]),
        ("from cudnn import ops\nops.strict()", [(2, "now requires a", True)]),
        ("fe = frontend.import_cudnn_frontend()\nfe.gone", [(2, "removed", True)]),
        (
            "def f():\n op = require().Op()\n op.go(x=1)\n op.old()  # cudnn",
            [(3, "lost x", True), (4, "removed", True)],
        ),
        (
            "get_symbol('gone')\nget_symbol('gone', None)",
            [(1, "removed", True), (2, "removed", False)],
        ),
        (
            "supports(symbols=['gone'])\nsupports(parameters={'run': ['b', 'd']})",
            [(1, "removed", False), (2, "lost b", False)],
        ),
        ("import cudnn\nhasattr(cudnn, 'gone')", [(2, "removed", False)]),
        (
            "def kernel():\n from cudnn import run\n return run\ndef f(self):\n kw = {'d': 1}\n kw['b'] = 2\n self.kernel()(1, **kw)",
            [(6, "lost b", True)],
        ),
        ("import cudnn\nif cudnn.__version__ < '1.2':\n cudnn.gone()", []),
        (
            "import cudnn\nif cudnn.__version__ < '1.3':\n cudnn.gone()",
            [(3, "removed", True)],
        ),
        (
            "try:\n from cudnn import gone\nexcept ImportError:\n gone = None",
            [(2, "removed", False)],
        ),
        ("import cudnn\ncudnn.gone()  # cudnn-vendor: ignore", []),
    ],
)
def test_each_way_of_using_a_name(tmp_path, code, expected):
    found = impacts(write(tmp_path / "code.py", code))
    assert [(each.line, each.change, each.breaks) for each in found] == expected


def test_on_real_releases(by_version):
    downloads.frontend_wheel("1.22.1")
    by_version.configure(version="1.22.1")
    source = write(
        by_version.root / "src/a.py",
        "import cudnn\n\ncudnn.grouped_gemm_quant_wrapper_sm100(a, b, c_dtype=x, **more)\n",
    )
    write(by_version.root / "src/broken.py", "cudnn (")
    text = by_version.tool("diff", "1.23.0", "--used-by", "src", code=1).stdout
    assert (
        "Breaks your code:\n  src/a.py:3: cudnn.grouped_gemm_quant_wrapper_sm100: lost c_dtype"
        in text
    )
    assert "src/broken.py:1: this file does not parse" in text and "Added" not in text
    replace(source, "c_dtype=x, ", "")
    by_version.tool("diff", "1.22.1", "1.23.0", "--used-by", "src")
    by_version.tool("diff", "1.23.0", "--used-by", "absent", code=2)


def test_a_new_licence_is_reported(by_version):
    wheels = map(downloads.frontend_wheel, ("1.26.0", "1.28.0"))
    assert (
        "Licence:\n  MIT -> Apache-2.0 AND MIT"
        in by_version.tool("diff", *wheels, "--used-by", ".").stdout
    )


@pytest.mark.parametrize(
    "code",
    [
        "from . import fe\nfe.gone()",
        "import mine\nmine.fe.gone()",
        "from mine import fe as x\nx.gone()",
    ],
)
def test_the_module_is_followed_from_another_files_variable(tmp_path, code):
    write(tmp_path / "mine/__init__.py", "fe = frontend.import_cudnn_frontend()")
    path = write(tmp_path / "mine/use.py", code)
    (found,) = impacts(tmp_path)
    assert found == (str(path), 2, "cudnn.gone", "removed", True)


def test_a_variable_that_is_assigned_its_own_attributes_stays_small(tmp_path):
    steps = (f"if flag{n}:\n x = x.a{n}" for n in range(40))
    lines = ["import cudnn", "x = cudnn.Op()", *steps, "x.old()"]
    (found,) = impacts(write(tmp_path / "code.py", "\n".join(lines)))
    assert (found.name, found.change) == ("cudnn.Op.old", "removed")
