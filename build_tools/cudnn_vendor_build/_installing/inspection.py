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

STAGE = ".cudnn-vendor-stage"  # in site-packages, while we install
# While it replaces a package, pip keeps the old folders under names that start with "~".
PIP_LEFTOVER = "~*_cudnn_frontend-*.dist-info"
_INIT = "cudnn/__init__.py"


class Installed(NamedTuple):
    version: str
    site: Path
    metadata: Path | None  # the .dist-info folder, which some distributions leave out
    files: dict[str, str]  # as RECORD lists them, each with its SHA-256
    provenance: Provenance | None = None
    editable: Editable | None = None
    damage: str | None = None

    @property
    def folder(self) -> Path:
        return self.site / "cudnn"


def private_site(root: Path, python: Interpreter) -> Path:
    return root / PRIVATE / python.suffix.removesuffix(".so").lstrip(".")


def frontends(distributions: list[Distribution]) -> list[Distribution]:
    return [found for found in distributions if found.name == DISTRIBUTION]


def in_private(context: Context) -> Installed | None:
    return first_in(
        [private_site(context.settings.root, context.python)], context.cache
    )


def listed_files(metadata: Path) -> dict[str, str]:
    return wheel_reader.parse_record(
        _files.read_bytes(metadata / "RECORD", 64 << 20).decode()
    )


def first_in(
    sites: Iterable[str | Path], cache: Cache | None = None
) -> Installed | None:
    """The frontend that would be imported. With no `cache`, its files are not checked."""
    for site in map(Path, sites):
        if found := frontends(interpreter.distributions_in(site)):
            installed = _inspect(
                Installed(found[0].version, site, found[0].metadata, {}), cache
            )
            if cache and found[1:]:
                damage = f"{found[0].version} and {found[1].version} are installed over each other"
                return installed._replace(damage=damage)
            return installed
        is_there = (
            any(site.glob("cudnn/_compiled_module*")) and (site / _INIT).is_file()
        )
        if is_there and (version := versions.in_source(_files.read_text(site / _INIT))):
            return _inspect(Installed(version, site, None, {}), cache)
    return None


def _inspect(installed: Installed, cache: Cache | None) -> Installed:
    site, damage = installed.site, None
    try:
        if (path := installed.folder / PROVENANCE).exists():
            installed = installed._replace(provenance=records.read(Provenance, path))
        if (path := installed.folder / EDITABLE).exists():
            installed = installed._replace(editable=records.read(Editable, path))
        if cache and installed.metadata:
            installed = installed._replace(files=listed_files(installed.metadata))
            damage = _damage(cache, site, installed.files)
    except (_files.UnreadableError, OSError, ValueError, csv.Error) as error:
        damage = str(error)
    if cache and ((site / STAGE).exists() or any(site.glob(PIP_LEFTOVER))):
        damage = "an install was interrupted"
    return installed._replace(damage=damage)


def _damage(cache: Cache, site: Path, files: dict[str, str]) -> str | None:
    if _INIT not in files:
        return "its RECORD does not list the package"
    digests = cache.digests(site)
    for name, expected in files.items():
        try:
            if expected and not name.endswith(".pyc") and digests.get(name) != expected:
                return f"{name} was altered"
        except FileNotFoundError:
            return f"{name} was deleted"
    digests.save()
    return None


def build_of(installed: Installed, pin: ResolvedPin | None = None) -> Build:
    """Unlike the shim, we may see that a copy with no provenance is someone's own build."""
    found = identity.of_copy(installed.version, installed.provenance)
    if installed.editable:
        source = Path(installed.editable.folder)
        return build_of_editable(
            found, source, is_pinned=not pin or source == pin.folder
        )
    if installed.provenance or _looks_published(installed, pin):
        return found
    return found._replace(release=False)


def compare(installed: Installed, pin: ResolvedPin) -> Comparison:
    """Compare an installed copy with the pin, whoever compiled it."""
    copy = build_of(installed, pin)
    pinned = pin.build(with_release=not (copy.source and pin.digest))
    return _comparison.compare(copy, pinned, pin.accept)


def _looks_published(installed: Installed, pin: ResolvedPin | None) -> bool:
    if not installed.metadata:
        return True  # as the shim takes it, since nothing says otherwise
    try:
        origin = json.loads(_files.read_bytes(installed.metadata / "direct_url.json"))
        digest = origin["archive_info"].get("hashes", {}).get("sha256")
    except _files.UnreadableError:
        return "+" not in installed.version  # installed from an index
    except (ValueError, KeyError, TypeError, AttributeError):
        return False  # built from a folder or a repository
    known = [wheel.sha256 for wheel in pin.lock.wheels] if pin and pin.lock else []
    return "+" not in installed.version and (not digest or not known or digest in known)
