"""Ask a child process what `import cudnn` binds: the compiled names, and more.

The import also shows the methods that the frontend makes in loops.
"""

import json
from typing import Any, NamedTuple

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import trees
from .._pin.trees import Tree
from .._system import disk, process
from .._system.interpreter import PROBES
from . import signatures
from .outlines import Binding, Form, Outline, Reference

_TIMEOUT_SECONDS = 120
# These files are over half of a wheel, and only a compiler reads them.
_KERNEL_SOURCE = ".cu"


class Imported(NamedTuple):
    """The probe's description of each module that was loaded, or why there is none."""

    modules: dict[str, dict[str, Any]]
    why_not: str | None = None


def ask(context: Context, files: Tree, wheel: Wheel) -> Imported:
    """Import a frontend's Python files, around the compiled module of a wheel."""
    python = context.python
    if not python.suits(wheel.path.name):
        return Imported({}, f"it has no wheel for {python.abi} on {python.machine}")
    with context.cache.scratch() as scratch:
        site = scratch / "site"
        answer = scratch / "names.json"
        disk.write_tree(site, _importable(files, wheel))
        # With these flags no installed package can be imported, and nothing is written.
        command = [python.executable, "-I", "-S", "-B"]
        result = process.run(
            [*command, PROBES / "api.py", site, answer],
            env=process.environment(),
            cwd=scratch,
            seconds=_TIMEOUT_SECONDS,
        )
        if answer.exists() and not result.code:
            return Imported(json.loads(answer.read_bytes()))
    last_line = result.text.strip().rpartition("\n")[2].replace(f"{site}/", "")
    reason = last_line or f"Python {result.ending()}"
    return Imported({}, f"importing it failed with {reason!r}")


def _importable(files: Tree, wheel: Wheel) -> Tree:
    """Return the package and the wheel's libraries, laid out as in a wheel."""
    hashes = {
        name.removeprefix("python/"): files.hashes[name]
        for name in filter(trees.in_package, files)
        if not name.endswith(_KERNEL_SOURCE)
    }
    libraries = {name: wheel.hashes[name] for name in wheel.hashes if ".so" in name}

    def load(name: str) -> bytes:
        return wheel.read(name) if name in libraries else files[f"python/{name}"]

    return Tree(hashes | libraries, load)


def completed(written: Outline, described: dict[str, Any]) -> Outline:
    """Return the outline of some source, completed by what its import bound."""
    names = {
        name: entry
        for name, entry in written.names.items()
        if entry.form is not Form.OPTIONAL
    }
    for name, description in described.items():
        names[name] = _entry(description, written.names.get(name))
    return written._replace(names=names, binds_more=False)


def _entry(description: dict[str, Any], written: Binding | None) -> Binding:
    form = Form(description["form"])
    if form is Form.CLASS:
        return _class(description, written)
    if form is Form.FUNCTION:
        # The source spells defaults as their author did, and a repr does not.
        if written and written.signatures and description.get("is_as_written"):
            return written
        return _function(description)
    target = description.get("target")
    if form is Form.VALUE and written and written.form is Form.LINK:
        # With its requirements installed, the frontend may bind something else.
        return written
    return Binding(form, _reference(target) if target else None)


def _class(description: dict[str, Any], written: Binding | None) -> Binding:
    members = written.members if written else None
    if members is None:
        has_hook = "__getattr__" in description["names"]
        bases = tuple(map(_reference, description["bases"]))
        members = Outline({}, bases, serves_more=has_hook)
    described = dict(description["names"])
    if "__init__" in members.names:
        described.pop("__init__", None)
    return Binding(Form.CLASS, members=completed(members, described))


def _function(description: dict[str, Any]) -> Binding:
    lines = description["signatures"]
    overloads = [stated for stated in map(signatures.of_text, lines) if stated]
    if len(overloads) < len(lines):
        return Binding(Form.FUNCTION)
    found = tuple(stated.signature for stated in overloads)
    if description["is_bound"]:
        found = tuple(signature.without_self() for signature in found)
    results = {stated.returns for stated in overloads}
    returns = _named_class(results.pop()) if len(results) == 1 else None
    if "positions" not in description:
        return Binding(Form.FUNCTION, returns, found)
    if description["positions"] is None:
        # It need not take its arguments in the compiled method's order.
        return Binding(Form.FUNCTION)
    positions = tuple(description["positions"])
    return Binding(Form.FUNCTION, returns, found, positions=positions)


def _named_class(text: str) -> Reference | None:
    module, _, name = text.rpartition(".")
    is_one_name = all(part.isidentifier() for part in text.split("."))
    return Reference(module, (name,)) if module and is_one_name else None


def _reference(parts: list[str]) -> Reference:
    return Reference(parts[0], tuple(parts[1:]))
