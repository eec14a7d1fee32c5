"""Four tiny frontends, and an audit of some code against them that needs no process."""

import re
from functools import cache
from pathlib import Path
from textwrap import dedent

from cudnn_vendor_build._analysis import api_tables
from cudnn_vendor_build._auditing import analysis, files, findings
from cudnn_vendor_build._auditing.api import Api
from cudnn_vendor_build._auditing.promises import Promise
from cudnn_vendor_build._pin import trees
from folders import write

VERSIONS = ["1.25.0", "1.26.0", "1.27.0", "1.28.0"]


def table(version, sources):
    """Return the table of a frontend, given the text of each file in its package."""
    data = {f"python/cudnn/{name}": text.encode() for name, text in sources.items()}
    return api_tables.of_source(version, trees.of_files(data))


def _frontend(version):
    """`new`, `rope`, `scale`, `FP4` and `extra` come in 1.27.0, when `old` goes."""
    is_new = version >= "1.27.0"
    package = f"""
        __version__ = "{version}"
        def backend_version(): ...
        def _private(): ...
        def run(a=0, b=0{", scale=1" if is_new else ""}): ...
        def other(a=0, wide=0): ...
        def {"new" if is_new else "old"}(a=0): ...
        def {"newest" if version == "1.28.0" else "_placeholder"}(): ...
        def strict(a{", b" if is_new else ""}): ...
        class data_type:
            HALF = 1
            {"FP4 = 2" if is_new else ""}
        class pygraph:
            def matmul(self): ...
            {"def rope(self): ..." if is_new else ""}
        def graph(handle): ...
        class NotSupported(Exception): ...
    """
    sources = {"__init__.py": dedent(package)}
    if is_new:
        sources["extra.py"] = "def kernel(): ..."
    return table(version, sources)


@cache
def _api():
    return Api([_frontend(version) for version in VERSIONS])


class Audit:
    """The findings for some code. A line `--- NAME` in it starts another file."""

    def __init__(self, folder, code, backends=None, named=(".",)):
        parts = re.split(r"(?m)^--- (\S+)\n", f"--- main.py\n{dedent(code).strip()}\n")
        self.sources = dict(zip(parts[1::2], parts[2::2], strict=True))
        for name, text in self.sources.items():
            write(folder / name, text)
        self.folder = folder

        api = _api()
        promise = Promise(">=1.25", VERSIONS, VERSIONS[-1], backends, False)
        paths = [folder / name for name in named]
        result = analysis.of_files(paths, files.of_paths(paths), api)
        self.problems, self.floor = findings.unguarded(result, api, promise)
        self.dead = list(findings.dead_gates(result, promise))
        self.private = list(findings.private_names(result, api, promise))
        self.unseen = list(findings.unseen_in_code(result))

    def marked(self, mark):
        """Return the lines that end in a comment."""
        return {
            ((self.folder / name).resolve(), number)
            for name, text in self.sources.items()
            for number, line in enumerate(text.splitlines(), start=1)
            if line.endswith(f"# {mark}")
        }


def lines_of(found):
    """Return the lines of some findings, as `Audit.marked` gives them."""
    return {(Path(each.path).resolve(), each.line) for each in found}
