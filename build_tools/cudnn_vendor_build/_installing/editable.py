"""An editable install: the module, and a stub that runs the package from a folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._checkouts import CHECKOUT_INIT, newer_native_source
from cudnn_vendor._copies import EDITABLE

from .._cache.cache import Cache
from .._formats import records
from .._formats.records import CompiledModule, Editable
from .._formats.wheel_reader import Wheel
from .._pin import trees
from .._pin.checkouts import Checkout
from .inspection import Installed

_STUB = Path(__file__).parent / "data" / "editable.txt"


class Substitutions(NamedTuple):
    """How the files that are installed differ from those of the wheel."""

    left_out: frozenset[str]
    added: Mapping[str, bytes]

    def hides(self, name: str) -> bool:
        """Return whether a file of the wheel is left out or replaced."""
        return name in self.left_out or name in self.added


NO_SUBSTITUTIONS = Substitutions(left_out=frozenset(), added={})


def substitutions(wheel: Wheel, version: str, record: Editable) -> Substitutions:
    """Return the substitutions that make the install of a wheel an editable one."""
    provenance = wheel.provenance()
    generated = provenance.module.generated if provenance else ()
    run_from_source = frozenset(
        name.removeprefix("python/")
        for name in trees.of_wheel(wheel)
        if trees.in_package(name) and name not in generated
    )
    stub = _STUB.read_bytes().replace(b"@VERSION@", version.encode())
    added = {"cudnn/__init__.py": stub, f"cudnn/{EDITABLE}": records.to_bytes(record)}
    return Substitutions(left_out=run_from_source, added=added)


def staleness(installed: Installed, cache: Cache) -> str | None:
    """Say why an editable install's module is not that of its source, if it is not."""
    if not installed.editable or not installed.provenance:
        return "it is not an editable install"
    folder = Path(installed.editable.folder)
    if not (folder / CHECKOUT_INIT).is_file():
        return f"its source {folder} is gone"
    changed = _changed_input(installed.editable, installed.provenance.module, cache)
    if changed:
        return f"its module was built before {changed} changed"
    return None


def _changed_input(
    record: Editable, module: CompiledModule, cache: Cache
) -> str | None:
    """Name something that the module was built from, and that has changed since."""
    folder = Path(record.folder)
    tree = Checkout(folder, cache).tree
    for file in module.read:
        if tree.hashes.get(file.name) != file.sha256:
            return file.name
    if not record.native:
        # Release 0.2.0 recorded only a time.
        newer = newer_native_source(folder, record.built_ns)
        return str(newer) if newer else None
    if record.native != trees.digest_outside_package(tree):
        return f"the C++ or CMake in {folder}"
    return None
