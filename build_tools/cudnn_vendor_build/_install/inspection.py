"""Look at an installed frontend, without importing it."""

from __future__ import annotations

import base64
import csv
import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from cudnn_vendor import _project, _records, _versions

from .._source.pinned import Source
from .._system import interpreter
from .._system.interpreter import Distribution, Interpreter

# While it replaces a package, pip keeps the old folders under names that start with "~".
PIP_LEFTOVER = "~*_cudnn_frontend-*.dist-info"


class Installed(NamedTuple):
    version: str
    metadata: Path
    provenance: dict[str, Any] | None
    damage: str | None

    @property
    def folder(self) -> Path:
        return self.metadata.parent / "cudnn"


def private_site(root: Path, python: Interpreter) -> Path:
    return Path(_project.private_folder(str(root), python.suffix))


def frontends(distributions: list[Distribution]) -> list[Distribution]:
    return [found for found in distributions if found.name == _project.DISTRIBUTION]


def in_environment(python: Interpreter) -> Installed | None:
    return _inspect(frontends(python.distributions()))


def in_private(root: Path, python: Interpreter) -> Installed | None:
    return _inspect(frontends(interpreter.distributions_in(private_site(root, python))))


def _inspect(found: list[Distribution]) -> Installed | None:
    if not found:
        return None
    first = found[0]
    site = first.metadata.parent
    path = site / "cudnn" / _records.PROVENANCE
    provenance, damage = None, None
    try:
        provenance = _records.read_record(str(path)) if path.exists() else None
        damage = _damage(first.metadata)
    except (_records.UnreadableError, OSError, ValueError, csv.Error) as error:
        damage = str(error)
    if found[1:] and found[1].metadata.parent == site:
        damage = f"{first.version} and {found[1].version} are installed over each other"
    if any(site.glob(PIP_LEFTOVER)):
        damage = "an install was interrupted"
    return Installed(first.version, first.metadata, provenance, damage)


def _damage(metadata: Path) -> str | None:
    rows = list(csv.reader(_records.read_text(metadata / "RECORD").splitlines()))
    if not any(row and row[0] == "cudnn/__init__.py" for row in rows):
        return "its RECORD does not list the package"
    for name, recorded, _ in filter(None, rows):
        algorithm, _, expected = recorded.partition("=")
        if not expected or name.endswith(".pyc"):
            continue
        try:
            with open(os.path.join(metadata.parent, name), "rb") as file:
                digest = hashlib.new(algorithm, file.read()).digest()
        except FileNotFoundError:
            return f"{name} was deleted"
        if base64.urlsafe_b64encode(digest).decode().rstrip("=") != expected:
            return f"{name} was altered"
    return None


def mismatch(installed: Installed, source: Source) -> str | None:
    """How the installed files differ from the pinned ones, whoever compiled them."""
    built = installed.provenance
    if installed.damage:
        return installed.damage
    if not _versions.is_valid(installed.version) or not _versions.same(
        installed.version, source.version
    ):
        return f"it is not the pinned {source.version}"
    if built is None:
        if source.patches:
            return "it lacks the patches"
        if not source.is_release:
            return "it is not a build of the checkout, which is not provably a release"
        return None if _looks_published(installed, source) else "it is someone else's build"
    if [p["sha256"] for p in built["patches"]] != [p.sha256 for p in source.patches]:
        return "it has other patches"
    if built["commit"] and source.commit and built["commit"] != source.commit:
        return f"it was built from commit {built['commit'][:12]}, not {source.commit[:12]}"
    if installed.version != source.local_version:
        return "it was built from other source files"
    return None


def _looks_published(installed: Installed, source: Source) -> bool:
    """direct_url.json is only a hint: it can show that a copy is not the published one."""
    try:
        origin = json.loads(_records.read_bytes(installed.metadata / "direct_url.json"))
        digest = origin["archive_info"].get("hashes", {}).get("sha256")
    except _records.UnreadableError:
        return "+" not in installed.version  # installed from an index
    except (ValueError, KeyError, TypeError, AttributeError):
        return False  # built from a folder or a repository
    known = source.lock.hashes().values() if source.lock else ()
    return "+" not in installed.version and (not digest or not known or digest in known)


def unmet_requirements(lines: list[str], python: Interpreter) -> list[str]:
    """Those of a wheel's Requires-Dist lines that apply, and are not satisfied."""
    lines = [line for line in lines if "extra ==" not in line]
    if not lines:
        return []
    from packaging.requirements import Requirement

    have, unmet = python.versions(), []
    for requirement in map(Requirement, lines):
        if requirement.marker and not requirement.marker.evaluate(python.markers()):
            continue
        version = have.get(interpreter.canonical(requirement.name), "")
        if not (_versions.is_valid(version) and requirement.specifier.contains(version, True)):
            requirement.marker = None
            unmet.append(str(requirement))
    return unmet


def requirements(metadata: Path) -> list[str]:
    head = _records.read_text(metadata / "METADATA").partition("\n\n")[0]
    return [line[14:].strip() for line in head.split("\n") if line.startswith("Requires-Dist:")]


def backends(python: Interpreter) -> list[Distribution]:
    prefixes = ("nvidia-cudnn-cu", "nvidia-cudnn-jit-cu")
    return [found for found in python.distributions() if found.name.startswith(prefixes)]
