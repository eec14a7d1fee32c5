"""An editable install: a copy of the module, beside a stub that runs the package from a folder."""

from pathlib import Path

from cudnn_vendor._checkouts import CHECKOUT_INIT, newer_native_source
from cudnn_vendor._copies import EDITABLE

from .._cache.cache import Cache
from .._formats import records
from .._formats.records import Editable
from .._formats.wheel_reader import Wheel
from .._pin import trees
from .._pin.checkouts import Checkout
from .inspection import Installed

_STUB = Path(__file__).parent / "data" / "editable.txt"


def staleness(installed: Installed, cache: Cache) -> str | None:
    """Why an editable install's module is not that of its source folder, if it is not."""
    if not installed.editable or not installed.provenance:
        return "it is not an editable install"
    folder, read = Path(installed.editable.folder), installed.provenance.module.read
    if not (folder / CHECKOUT_INIT).is_file():
        return f"its source {folder} is gone"
    tree = Checkout(folder, cache).tree
    changed = [file.name for file in read if tree.hashes.get(file.name) != file.sha256]
    if not installed.editable.native:  # 0.2.0 recorded only a time
        newer = newer_native_source(folder, installed.editable.built_ns)
        changed += [str(newer)] if newer else []
    elif installed.editable.native != trees.native(tree):
        changed.append(f"the C++ or CMake in {folder}")
    return f"its module was built before {changed[0]} changed" if changed else None


def changes(wheel: Wheel, version: str, record: Editable) -> dict[str, bytes | None]:
    """The wheel's files that are left out, as None, and our own."""
    built = wheel.provenance()
    made = built.module.generated if built else ()
    live = (
        name
        for name in trees.of_wheel(wheel)
        if trees.in_package(name) and name not in made
    )
    return {
        **{name.removeprefix("python/"): None for name in live},
        "cudnn/__init__.py": _STUB.read_bytes().replace(b"@VERSION@", version.encode()),
        f"cudnn/{EDITABLE}": records.to_bytes(record),
    }
