"""Combine `PIN` with what lies around the framework."""

from pathlib import Path

from ._checkouts import DEFAULT_CHECKOUT, PRIVATE, version_of_checkout
from ._embedded_pin import PIN
from ._pins import Pin, pin_in, recorded_pin
from ._records import BUILD_RECORD, LOCK, Build
from ._versions import as_version


def find_pin(folders: list[Path]) -> Pin:
    """Return the pin, given the folders to look in, nearest first."""
    pin = pin_in(PIN, __file__)
    for folder in folders:
        # A build may have been told to use another frontend, so its record wins.
        if (folder / BUILD_RECORD).is_file():
            pin = recorded_pin(folder)
            break
    for folder in folders:
        if (folder / LOCK).exists() or (folder / PRIVATE).exists():
            return _in_project(pin, folder)
    return pin


def _in_project(pin: Pin, root: Path) -> Pin:
    """Add the project and its checkout to a pin. A checkout that has moved wins."""
    checkout = root / PIN.get("checkout", DEFAULT_CHECKOUT)
    pin = pin._replace(root=root)
    if "checkout" in PIN or checkout.is_dir():
        pin = pin._replace(checkout=checkout)
    if not pin.build or not pin.has_source:
        return pin
    version = version_of_checkout(checkout)
    if as_version(version) == as_version(pin.build.version):
        return pin
    moved = Build(version, patches=pin.build.patches)
    return pin._replace(build=moved, place=str(checkout), source_moved=True)
