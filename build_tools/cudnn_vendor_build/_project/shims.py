"""The shim that a framework keeps: writing it, and reading and moving its pin."""

import ast
import json
import re
from pathlib import Path

from packaging.specifiers import SpecifierSet

from cudnn_vendor import _files
from cudnn_vendor._files import UnreadableError

from .._formats import records
from .._formats.records import BuildRecord
from .._settings import Settings
from .._system import versions
from .._system.errors import COMMAND, SettingsError
from . import own_files, shim_joiner

MODULE = "_cudnn_vendor"

_OUR_HEADER = re.compile(
    rb"""
    ^\#\ SPDX-License-Identifier:\ MIT\r?\n   # our licence
    .*cudnn-vendor\ contributors\r?\n         # our copyright
    (?:\#\ This\ is\ .*\n)?                   # a line that says what the file is
    """,
    re.MULTILINE | re.VERBOSE,
)
_OUR_DOCSTRING = re.compile(rb'^"""Import the .*cuDNN frontend', re.MULTILINE)


def is_current(path: Path) -> bool:
    """Return whether a file is this release's shim, whatever its pin and its layout."""
    return own_files.same_code(
        _files.read_bytes(path), shim_joiner.joined(), ignoring=_is_pin
    )


def updated(path: Path) -> bytes:
    """Return this release's shim, below any notice at the top of the old one."""
    if not path.exists():
        return shim_joiner.joined()
    if not path.is_file() or b"cudnn-vendor" not in path.read_bytes():
        raise SettingsError(
            f"{path} is not the shim of cudnn-vendor",
            "Move it away, and run the command again.",
        )
    if is_current(path):
        return path.read_bytes()
    own_files.require_restorable(path)
    return notice_of(path) + shim_joiner.joined()


def notice_of(path: Path) -> bytes:
    """Return what a framework has put above the code of a shim, such as its licence."""
    data = _files.read_bytes(path)
    statements = own_files.statements_of(data)
    code = [node for node in statements if not own_files.is_docstring(node)]
    if not code:
        return b""
    lines = data.splitlines(keepends=True)
    above_code = b"".join(lines[: code[0].lineno - 1])
    without_header = _OUR_HEADER.sub(b"", above_code)
    return _OUR_DOCSTRING.split(without_header)[0]


def record_in(data: bytes, where: object) -> BuildRecord:
    """Read a build record from its own file, or from the shim. Nothing is run."""
    if not str(where).endswith(".py"):
        return records.parse(BuildRecord, data, where)
    try:
        value = json.dumps(_value_of(_pin_statement(data, where)))
    except (ValueError, TypeError) as error:
        raise UnreadableError(f"{where} has a malformed PIN") from error
    return records.parse(BuildRecord, value.encode(), where)


def with_pin(data: bytes, record: BuildRecord, where: object) -> bytes:
    """Return the shim with another pin. Every other line keeps its bytes."""
    statement = _pin_statement(data, where)
    literal = _literal(json.loads(records.to_bytes(record)))
    text = f"PIN: {ast.unparse(statement.annotation)} = {literal}\n"
    new = text.encode("utf-8", "backslashreplace")
    if ast.dump(statement) == ast.dump(_pin_statement(new, where)):
        return data

    lines = data.splitlines(keepends=True)
    first = statement.lineno - 1
    if lines[first].endswith(b"\r\n"):
        new = new.replace(b"\n", b"\r\n")
    lines[first : statement.end_lineno] = [new]
    return b"".join(lines)


def rejected(specifier: str, record: BuildRecord) -> str | None:
    """Say how a requirement is wider than a shim with this record allows, if it is."""
    if not record.requirement:
        return None
    if record.accept:
        allowed = record.accept
    elif record.patches:
        allowed = "<0"  # No published release has the patches.
    else:
        allowed = f"=={record.version}"
    version = versions.first_beyond(specifier, allowed)
    return f"admits {version}, which the shim rejects" if version else None


def narrowing(specifier: str, record: BuildRecord) -> str:
    """Return the remedy for a requirement that is too wide."""
    pin = f"`{COMMAND} pin`"
    if record.accept or not record.patches:
        return f"Require {record.requirement}, or widen `accept` and run {pin}."
    if SpecifierSet(specifier) == SpecifierSet(f"=={record.version}"):
        return f"Run {pin}, which changes it to {record.requirement}."
    return (
        f"Require {record.requirement}. Or, to let your users go without the patches, "
        f"set `accept` to your range and run {pin}."
    )


def enforces_pin(settings: Settings) -> bool:
    """Return whether users could install a frontend that the shim then refuses."""
    script = settings.root / "setup.py"
    if script.is_file() and "setup_kwargs" in _files.read_text(script):
        return False  # The hooks narrow the requirement themselves.
    return bool(settings.shim or settings.record_in)


def _is_pin(node: ast.stmt) -> bool:
    return isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == "PIN"


def _pin_statement(data: bytes, where: object) -> ast.AnnAssign:
    found = list(filter(_is_pin, own_files.statements_of(data)))
    if len(found) != 1 or not isinstance(found[0], ast.AnnAssign):
        raise UnreadableError(
            f"{where} is not the shim of cudnn-vendor: it has no PIN statement"
        )
    return found[0]


def _value_of(statement: ast.AnnAssign) -> object:
    return ast.literal_eval(statement.value) if statement.value else None


def _literal(value: object, indent: str = "") -> str:
    """Spell JSON data in Python, laid out as formatters leave it."""
    inner = indent + "    "
    if isinstance(value, dict):
        rows = [
            f'{inner}"{key}": {_literal(item, inner)},' for key, item in value.items()
        ]
        return "\n".join(["{", *rows, indent + "}"])
    if isinstance(value, list) and value:
        rows = [f"{inner}{_literal(item, inner)}," for item in value]
        return "\n".join(["[", *rows, indent + "]"])
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return repr(value)
