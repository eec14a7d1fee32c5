"""Install a copy of the module, beside a stub that runs the package from a source folder."""

from __future__ import annotations

from pathlib import Path

from cudnn_vendor import _live, _project

from .._archive.wheelfile import Wheel
from .._settings import Settings
from .._source import trees
from .._source.pins import Pin
from .._system import formats
from .._system.formats import Editable
from .._system.interpreter import Interpreter
from . import ensure
from .inspection import Installed
from .unpack import Payload

_STUB = Path(__file__).parent / "data" / "editable.txt"


def staleness(installed: Installed) -> str | None:
    """Why an editable install's module is not that of its source folder, if it is not."""
    if not installed.editable or not installed.provenance:
        return "it is not an editable install"
    folder, read = installed.editable.folder, installed.provenance.module.read
    if not Path(folder, _project.CHECKOUT_FILES[1]).is_file():
        return f"its source {folder} is gone"
    newer = _live.newer_native_source(
        folder, installed.editable.built_ns, tuple(f.name for f in read)
    )
    return newer and f"its module was built before {newer} changed"


def run(
    settings: Settings, pin: Pin, python: Interpreter, options: ensure.Options, record: Editable
) -> ensure.Outcome:
    """`pin` holds what the record's folder held at the record's time."""

    def objection(installed: Installed) -> str | None:
        if installed.editable and installed.editable.folder != record.folder:
            return f"it runs {installed.editable.folder}"
        reason = installed.damage or staleness(installed)
        return reason or ensure.other_build(settings, installed, pin, python)

    def select(wheel: Wheel) -> Payload:
        built = wheel.provenance()
        made = built.module.generated if built else ()
        live = {
            n.removeprefix("python/")
            for n in trees.of_wheel(wheel)
            if trees.in_package(n) and n not in made
        }
        extra = {
            "cudnn/__init__.py": _STUB.read_bytes().replace(b"@VERSION@", pin.version.encode()),
            f"cudnn/{_live.EDITABLE}": formats.to_bytes(record),
        }
        return Payload(
            wheel, [name for name in wheel.hashes if name not in live and name not in extra], extra
        )

    return ensure.replace_if(settings, pin, python, options, objection, select)
