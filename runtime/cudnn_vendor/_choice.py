"""Choose which copy of the frontend to import, from the files alone."""

import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ._checkouts import (
    CHECKOUT_PACKAGE,
    PRIVATE,
    compiled_module_in,
    newer_native_source,
    private_package,
)
from ._copies import Copy, Origin, copy_in_files
from ._errors import Failure, FrontendUnavailableError, warn_once
from ._memory import modified_ns
from ._pins import Pin
from ._remedies import frontend_remedy


class OwnBuild(NamedTuple):
    """A build inside the project, and why it cannot be used, if it cannot."""

    origin: Origin
    folder: Path
    fault: str | None


def choose_copy(pin: Pin) -> Copy | None:
    """Return the project's own build if it has one, and else the environment's copy.

    Return None if only an import can tell what the copy is, as in a frozen program.
    """
    if own := usable_own_build(pin):
        return own
    spec = importlib.util.find_spec("cudnn")
    if spec and spec.origin:
        init_file = Path(spec.origin)
        if init_file.suffix == ".py" and init_file.is_file():
            return copy_in_files("environment", init_file)
        return None

    cause = f"the cuDNN frontend is not installed for {sys.executable}"
    ignored = passed_over(pin)
    if spec:  # Python takes any folder named `cudnn` for an empty package.
        folders = spec.submodule_search_locations or []
        ignored += [f"{folder} is a bare folder" for folder in folders]
    for line in ignored:
        cause += f". Passed over: {line}"
    raise FrontendUnavailableError(cause, frontend_remedy(pin), Failure.NOT_INSTALLED)


def usable_own_build(pin: Pin) -> Copy | None:
    """Return the first build inside the project that can be used."""
    for build in _own_builds(pin):
        if not build.fault:
            return copy_in_files(build.origin, build.folder / "__init__.py")
    return None


def passed_over(pin: Pin) -> list[str]:
    """Say of each build inside the project that cannot be used why that is."""
    return [build.fault for build in _own_builds(pin) if build.fault]


def state_of_own_builds(pin: Pin) -> tuple[int | None, ...]:
    """Return a value that changes whenever the project gets a new build of its own."""
    paths = []
    if pin.root:
        paths.append(private_package(pin.root))
    if pin.checkout:
        paths.append(compiled_module_in(pin.checkout / CHECKOUT_PACKAGE))
    return tuple(map(modified_ns, paths))


def _own_builds(pin: Pin) -> Iterator[OwnBuild]:
    """Yield the private builds, and then the checkout if it was built in place."""
    if pin.root:
        for folder in sorted(pin.root.glob(f"{PRIVATE}/[!.]*/cudnn")):
            if folder == private_package(pin.root):
                yield OwnBuild("private", folder, _ownership_fault(pin, folder))
            else:
                fault = f"the private build {folder.parent} is for another Python"
                yield OwnBuild("private", folder, fault)
    if pin.checkout:
        folder = pin.checkout / CHECKOUT_PACKAGE
        if compiled_module_in(folder).is_file():
            yield OwnBuild("in-place", folder, _in_place_fault(pin, pin.checkout))


def _in_place_fault(pin: Pin, checkout: Path) -> str | None:
    module = compiled_module_in(checkout / CHECKOUT_PACKAGE)
    if pin.build and pin.build.patches:
        return f"{module} was built in place, so without the project's patches"
    if newer := newer_native_source(checkout, module.stat().st_mtime_ns):
        return f"{module} is stale: it was built before {newer} changed"
    return _ownership_fault(pin, module.parent)


def _ownership_fault(pin: Pin, folder: Path) -> str | None:
    """Refuse a build that another user could have planted for us to run."""
    owners = {folder.lstat().st_uid, folder.parent.lstat().st_uid}
    if pin.trusted_users is None or owners <= pin.trusted_users:
        return None
    fault = f"{folder} belongs to another user"
    warn_once(f"{fault}. To run it, set CUDNN_VENDOR_ROOT.")
    return fault
