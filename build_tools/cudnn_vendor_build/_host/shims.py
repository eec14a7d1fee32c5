"""Our files that a framework keeps: the shim, as one file or as a package, and the forwarder.

A copy is compared by its syntax tree, so a formatter or an added notice is no edit.
"""

import ast
import json
import re
from pathlib import Path
from typing import Any

from cudnn_vendor import _core, _files
from cudnn_vendor._files import UnreadableError

from .._source.trees import sha256
from .._system import disk, formats, own, report, versions
from .._system.errors import COMMAND, SettingsError
from .._system.formats import BuildRecord

FOLDER = "_cudnn_vendor"
CURRENT = "this release"
CORE = Path(_core.__file__)
# The `digest` of each earlier release's package, and of its one file.
_RELEASED = {
    "6189add9c5efec4c59c43f28491f99fdc0e550192e3b466bd601ed1b3634f5dd": "0.1.0",
    "679c6ba75ffc4df6fd7329e7e546ce9a962e8da627c33faf3b54874e79dcadd0": "0.2.0",
}
_FORWARDER_0_1_0 = "525f15817f232700c712ad9b577b2fd377db884806a14cac925bd758c0b12442"
_OUR_HEADER = (
    rb"(?m)^# SPDX-License-Identifier: MIT\r?\n.*cudnn-vendor contributors\r?\n.*\n"
)


def package(folder: Path = CORE.parent) -> dict[str, bytes]:
    return {path.name: _files.read_bytes(path) for path in sorted(folder.glob("*.py"))}


def release_of(copy: Path) -> str | None:
    """Whose shim a file or a package is: CURRENT, or an earlier release. None if it was edited."""
    ours, found = (digest(at) for at in (CORE.parent if copy.is_dir() else CORE, copy))
    return CURRENT if found == ours else _RELEASED.get(found)


def digest(copy: Path) -> str:
    """It is the same on every Python, and never changes, since `_RELEASED` holds its results."""
    files = package(copy) if copy.is_dir() else {"": _files.read_bytes(copy)}
    shapes = {}
    for name, data in files.items():
        body = [node for node in _parse(data) if not _is_pin(node)]
        found = [
            node for node in body if isinstance(node, (ast.Import, ast.ImportFrom))
        ]
        imports = [
            [getattr(n, "module", ""), _shape(alias)]
            for n in found
            for alias in n.names
        ]
        rest = [node for node in body if node not in found]
        shapes[name] = [sorted(map(str, imports)), _shape(rest)]
    return disk.digest_of(shapes)


def _parse(data: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(data).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def _shape(node: Any) -> Any:
    """A syntax tree as plain data, without its docstrings, or what differs between Pythons."""
    if isinstance(node, list):
        return [_shape(each) for each in node if not _says_nothing(each)]
    if isinstance(node, ast.AST):
        fields = {
            name: it for name, it in ast.iter_fields(node) if it not in (None, [])
        }
        return [
            type(node).__name__,
            {n: _shape(it) for n, it in fields.items() if n != "kind"},
        ]
    return repr(node)


def _says_nothing(node: object) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Constant) and node.value == ""


def _is_pin(node: ast.stmt) -> bool:
    return isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == "PIN"


def _pin_statement(data: bytes, where: object) -> ast.AnnAssign:
    found = [
        node
        for node in _parse(data)
        if isinstance(node, ast.AnnAssign) and _is_pin(node)
    ]
    if len(found) != 1:
        raise UnreadableError(
            f"{where} is not the shim of cudnn-vendor: it has no PIN statement"
        )
    return found[0]


def record_in(data: bytes, where: object) -> BuildRecord:
    """A build record, from its own file or from the one-file shim. Nothing is run."""
    if not str(where).endswith(".py"):
        return formats.parse(BuildRecord, data, where)
    try:
        value = json.dumps(ast.literal_eval(_pin_statement(data, where).value or "0"))
    except (ValueError, TypeError) as error:
        raise UnreadableError(f"{where} has a malformed PIN") from error
    return formats.parse(BuildRecord, value.encode(), where)


def with_pin(data: bytes, record: BuildRecord, where: object) -> bytes:
    """The one file with another record. Every other line keeps its bytes."""
    statement, value = _pin_statement(data, where), json.loads(formats.to_bytes(record))
    if ast.dump(statement.value or statement) == ast.dump(
        ast.parse(repr(value), mode="eval").body
    ):
        return data
    lines = data.splitlines(keepends=True)
    end = "\r\n" if lines[statement.lineno - 1].endswith(b"\r\n") else "\n"
    text = f"PIN: Record = {_literal(value)}\n".replace("\n", end)
    lines[statement.lineno - 1 : statement.end_lineno] = [
        text.encode("utf-8", "backslashreplace")
    ]
    return b"".join(lines)


def _literal(value: object, indent: str = "") -> str:
    """Python's spelling of JSON data, laid out as formatters leave it."""
    inner = indent + "    "
    if isinstance(value, dict):
        rows = (
            f'{inner}"{key}": {_literal(item, inner)},\n' for key, item in value.items()
        )
        return f"{{\n{''.join(rows)}{indent}}}"
    if isinstance(value, list) and value:
        rows = (f"{inner}{_literal(item, inner)},\n" for item in value)
        return f"[\n{''.join(rows)}{indent}]"
    return (
        json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    )


def one_file(path: Path) -> bytes:
    """This release's core, below any notice that the file at `path` starts with."""
    if not path.exists():
        return CORE.read_bytes()
    data = path.read_bytes() if path.is_file() else b""
    if not (release := path.is_file() and release_of(path)):
        fault = (
            "has been edited"
            if b"cudnn-vendor" in data
            else "is not the shim of cudnn-vendor"
        )
        raise SettingsError(
            f"{path} {fault}", "Move it away, and run the command again."
        )
    if release == CURRENT:
        return data
    first = next(
        node for node in _parse(data) if isinstance(node, (ast.Import, ast.ImportFrom))
    )
    head = b"".join(data.splitlines(keepends=True)[: first.lineno - 1])
    notice = re.split(
        rb'(?m)^"""Import the cuDNN frontend', re.sub(_OUR_HEADER, b"", head)
    )[0]
    return notice + CORE.read_bytes()


def forwarder(root: Path) -> dict[Path, bytes]:
    """The host's own `build_tools` hides the one that we ship, so it needs the entry point too."""
    name, site = "build_tools/cudnn_frontend.py", Path(__file__).parents[2]
    ours = (
        site / name if (site / name).exists() else site.parent / name
    )  # in our repository
    path, data = root / name, ours.read_bytes()
    theirs = _files.read_bytes(path) if path.exists() else None
    if path.parent.is_dir() and (theirs is None or sha256(theirs) == _FORWARDER_0_1_0):
        return {path: data}
    if theirs and _shape(_parse(theirs)) != _shape(_parse(data)):
        report.warn(
            f"{path} is not ours, and is kept. Use the `{own.NAME}` command instead."
        )
    return {}


def rejected(specifier: str, record: BuildRecord) -> str | None:
    """How a requirement is wider than a shim with this record allows, if it is."""
    allowed = record.accept or (f"=={record.version}" if not record.patches else "<0")
    others = versions.beyond(specifier, allowed) if record.requirement else ()
    return next(
        (f"admits {version}, which the shim rejects" for version in others), None
    )


def narrowing(record: BuildRecord) -> str:
    wider = "" if record.patches else f", or widen `accept` and run `{COMMAND} pin`"
    return f"Require {record.requirement}{wider}."
