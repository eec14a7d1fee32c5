"""Join the shim's modules into the one file that a framework keeps.

The modules import each other only as `from ._module import name`,
and no two define the same name. So joining them takes no renaming.
"""

import ast
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import cudnn_vendor

from .._system import own

PACKAGE = Path(cudnn_vendor.__file__).parent

# Each module with its heading. A module comes after those that it imports.
SECTIONS = {
    "_embedded_pin": "The pin",
    "_errors": "Errors",
    "_versions": "Versions",
    "_records": "Records",
    "_comparison": "Comparing builds",
    "_defects": "Known defects",
    "_memory": "Remembering failures",
    "_libraries": "Shared libraries",
    "_checkouts": "Checkouts",
    "_copies": "Copies of the frontend",
    "_folders": "Where a pin may be",
    "_pins": "Pins",
    "_embedded_search": "Finding the pin",
    "_remedies": "Remedies",
    "_mismatches": "Mismatches",
    "_choice": "Choosing a copy",
    "_shadows": "Stray files",
    "_backend": "The backend",
    "_cuda": "CUDA",
    "_importing": "Importing",
    "_symbols": "Symbols",
    "_parameters": "Parameters",
    "_dsl": "The CuTe DSL",
    "_needs": "Arguments",
    "_session": "Sessions",
    "_gates": "Gates",
    "_handles": "Handles",
    "_cache_key": "The cache key",
    "_report": "The report",
    "_frontend": "Frontend",
    "_embedded_default": "The default Frontend",
    "__init__": "Functions",
}

_PREAMBLE = Path(__file__).parent / "data" / "shim_preamble.txt"
_RULE = "# " + "-" * 86

_Import = ast.Import | ast.ImportFrom


@cache
def joined() -> bytes:
    """Return the one file, with an empty pin."""
    imports: list[_Import] = []
    sections = []
    for module, heading in SECTIONS.items():
        source = (PACKAGE / f"{module}.py").read_text("utf-8")
        tree = ast.parse(source)
        own_imports = [node for node in tree.body if isinstance(node, _Import)]
        imports += own_imports
        code = source.splitlines()[own_imports[-1].end_lineno :]
        sections.append(_section(heading, ast.get_docstring(tree) or "", code))

    preamble = _PREAMBLE.read_text("utf-8").replace("@VERSION@", own.version())
    head = f"{preamble}\n{_merged_imports(imports)}\n\n"
    return (head + "\n\n\n".join(sections) + "\n").encode()


def _section(heading: str, docstring: str, code: list[str]) -> str:
    """Put a module's code under a heading, with its docstring as a comment."""
    comment = [
        f"# {line}".rstrip() for line in f"{heading}\n\n{docstring}".splitlines()
    ]
    # The code starts with the blank lines that the formatter wants there.
    return "\n".join([_RULE, *comment, _RULE, *code])


def _merged_imports(nodes: list[_Import]) -> str:
    """Write the imports from outside the package once each, in isort's order."""
    modules = set()
    names_from: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        names = {ast.unparse(alias) for alias in node.names}
        if isinstance(node, ast.Import):
            modules |= names
        elif node.module and node.level == 0:
            names_from[node.module] |= names

    standard = [f"import {module}" for module in sorted(modules)]
    third_party = []
    for module, names in sorted(names_from.items()):
        line = f"from {module} import {', '.join(sorted(names, key=_isort_order))}"
        if module.partition(".")[0] in sys.stdlib_module_names:
            standard.append(line)
        else:
            third_party.append(line)
    return "\n".join([*standard, "", *third_party])


def _isort_order(name: str) -> tuple[bool, bool, str]:
    """Sort constants first, then classes, and then the rest."""
    return not name.isupper(), not name[0].isupper(), name.lower()
