"""Look at an installed frontend, without importing it."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _comparison, _files
from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._comparison import Comparison
from cudnn_vendor._copies import EDITABLE, build_of_editable
from cudnn_vendor._records import DISTRIBUTION, PROVENANCE, Build

from .._cache.cache import Cache
from .._context import Context
from .._formats import identity, records, wheel_reader
from .._formats.records import Editable, Provenance
from .._pin.pins import ResolvedPin
from .._system import interpreter, versions
from .._system.interpreter import Distribution, Interpreter

# This folder is in site-packages while we install.
STAGE = ".cudnn-vendor-stage"
# While pip replaces a package, it keeps the old folders under names with a "~".
PIP_LEFTOVER = "~*_cudnn_frontend-*.dist-info"

INIT = "cudnn/__init__.py"
_RECORD_SIZE_LIMIT = 64 * 2**20
_READ_ERRORS = (_files.UnreadableError, OSError, ValueError, csv.Error)


class Installed(NamedTuple):
    """A copy of the frontend in a folder such as site-packages."""

    version: str
    site: Path
    # The .dist-info folder, which some distributions leave out.
    metadata: Path | None
    # Each file in RECORD, with its SHA-256. It is read only to check for damage.
    files: dict[str, str]
    provenance: Provenance | None = None
    editable: Editable | None = None
    damage: str | None = None

    @property
    def folder(self) -> Path:
        """The folder of the package."""
        return self.site / "cudnn"


def first_in(sites: Iterable[str | Path]) -> Installed | None:
    """Return the frontend that would be imported from a list of folders."""
    for site in map(Path, sites):
        if installed := _copy_in(site):
            return _with_records(installed)
    return None


def verified_first_in(sites: Iterable[str | Path], cache: Cache) -> Installed | None:
    """Do as `first_in` does, and check the copy's files for damage."""
    installed = first_in(sites)
    if not installed:
        return None
    installed = _with_files_checked(cache, installed)
    if damage := _damage_to_site(installed.site):
        return installed._replace(damage=damage)
    return installed


def in_private(context: Context) -> Installed | None:
    """Return the project's private build for this interpreter, if it has one."""
    site = private_site(context.settings.root, context.python)
    return verified_first_in([site], context.cache)


def private_site(root: Path, python: Interpreter) -> Path:
    """Return the folder in which a project keeps its private build for a Python."""
    abi = python.suffix.removesuffix(".so").lstrip(".")
    return root / PRIVATE / abi


def frontends(distributions: list[Distribution]) -> list[Distribution]:
    """Return those of some distributions that are the frontend."""
    return [found for found in distributions if found.name == DISTRIBUTION]


def frontends_in(site: Path) -> list[Distribution]:
    """Return the frontends that have metadata in one folder."""
    return frontends(interpreter.distributions_in(site))


def listed_files(metadata: Path) -> dict[str, str]:
    """Return the files in the RECORD of a .dist-info folder, each with its SHA-256."""
    record = _files.read_bytes(metadata / "RECORD", _RECORD_SIZE_LIMIT)
    return wheel_reader.parse_record(record.decode())


def build_of(installed: Installed, pin: ResolvedPin | None = None) -> Build:
    """Return what a copy was built from.

    The shim takes a copy with no provenance for the published release. Here, its
    metadata may show that someone built it by other means.
    """
    build = identity.of_copy(installed.version, installed.provenance)
    if installed.editable:
        source = Path(installed.editable.folder)
        is_pinned = pin is None or source == pin.folder
        return build_of_editable(build, source, is_pinned=is_pinned)
    if installed.provenance or looks_published(installed, pin):
        return build
    return build._replace(release=False)


def compare(installed: Installed, pin: ResolvedPin) -> Comparison:
    """Compare an installed copy with the pin, whoever compiled it."""
    copy = build_of(installed, pin)
    # Two digests settle the matter, and asking whether the pin is a release runs git.
    both_have_digests = bool(copy.source and pin.digest)
    pinned = pin.build(with_release=not both_have_digests)
    return _comparison.compare(copy, pinned, pin.accept)


def _copy_in(site: Path) -> Installed | None:
    """Return the copy that a site's metadata names, or else one that has none."""
    if distributions := frontends_in(site):
        first = distributions[0]
        return Installed(first.version, site, first.metadata, files={})
    has_module = any(site.glob("cudnn/_compiled_module*"))
    if not has_module or not (site / INIT).is_file():
        return None
    if version := versions.in_source(_files.read_text(site / INIT)):
        return Installed(version, site, metadata=None, files={})
    return None


def _with_records(installed: Installed) -> Installed:
    """Add what our records in the package say. One that cannot be read is damage."""
    provenance_file = installed.folder / PROVENANCE
    editable_file = installed.folder / EDITABLE
    provenance = None
    editable = None
    damage = None
    try:
        if provenance_file.exists():
            provenance = records.read(Provenance, provenance_file)
        if editable_file.exists():
            editable = records.read(Editable, editable_file)
    except _READ_ERRORS as error:
        damage = str(error)
    return installed._replace(provenance=provenance, editable=editable, damage=damage)


def _with_files_checked(cache: Cache, installed: Installed) -> Installed:
    """Add the files that RECORD lists. One that is not as listed is damage."""
    if installed.damage or not installed.metadata:
        return installed
    files: dict[str, str] = {}
    try:
        files = listed_files(installed.metadata)
        damage = _difference_from_record(cache, installed.site, files)
    except _READ_ERRORS as error:
        damage = str(error)
    return installed._replace(files=files, damage=damage)


def _damage_to_site(site: Path) -> str | None:
    """Say what an earlier install has left wrong in a site, if anything."""
    distributions = frontends_in(site)
    if len(distributions) > 1:
        one, other = distributions[:2]
        return f"{one.version} and {other.version} are installed over each other"
    if (site / STAGE).exists() or any(site.glob(PIP_LEFTOVER)):
        return "an install was interrupted"
    return None


def _difference_from_record(
    cache: Cache, site: Path, listed: dict[str, str]
) -> str | None:
    if INIT not in listed:
        return "its RECORD does not list the package"
    digests = cache.digests(site)
    for name, expected in listed.items():
        if not expected or name.endswith(".pyc"):
            continue
        try:
            if digests.get(name) != expected:
                return f"{name} was altered"
        except FileNotFoundError:
            return f"{name} was deleted"
    digests.save()
    return None


def looks_published(installed: Installed, pin: ResolvedPin | None) -> bool:
    """Return whether a copy with no provenance seems to be NVIDIA's own wheel."""
    if not installed.metadata:
        # The shim takes it for that too, since nothing says otherwise.
        return True
    has_local_version = "+" in installed.version
    if has_local_version:
        return False

    try:
        origin = json.loads(_files.read_bytes(installed.metadata / "direct_url.json"))
        digest = origin["archive_info"].get("hashes", {}).get("sha256")
    except _files.UnreadableError:
        # Only an install from an index has no such file.
        return True
    except (ValueError, KeyError, TypeError, AttributeError):
        # It was built from a folder or a repository.
        return False

    locked_wheels = pin.lock.wheels if pin and pin.lock else ()
    if digest and locked_wheels:
        return any(wheel.sha256 == digest for wheel in locked_wheels)
    # It came from a wheel, and there are no hashes to tell whose.
    return True
