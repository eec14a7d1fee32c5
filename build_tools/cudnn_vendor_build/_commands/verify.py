"""Check a wheelhouse, or one wheel, as its users will meet it."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from cudnn_vendor import _defects, _records, _versions
from cudnn_vendor._project import COMMAND, DISTRIBUTION
from cudnn_vendor._records import UnreadableError

from .._compile import buildenv
from .._install import deploy
from .._settings import Settings
from .._source import trees
from .._source.pinned import Source
from .._store import pip, wheelfile
from .._store.cache import Cache
from .._system import disk, interpreter
from .._system.errors import SettingsError, SourceError
from .._system.interpreter import Interpreter, canonical
from . import wheelhouse
from .results import Finding, not_run, note, ok, problem
from .wheelhouse import MANIFEST, Wheel

_REMAKE = f"Fetch it again, or make it again with `{COMMAND} release DIR`."


def run(
    settings: Settings, source: Source | None, path: Path, pythons: list[Interpreter]
) -> list[Finding]:
    """With no `source`, everything is checked except the pin."""
    if not path.exists():
        raise SettingsError(f"{path} does not exist", "Name a wheelhouse or a wheel.")
    try:
        wheels = wheelhouse.wheels_in(path) if path.is_dir() else [wheelhouse.describe(path)]
        findings = list(_index(path, wheels)) if path.is_dir() else []
        for wheel in wheels:
            wheelfile.check_record(wheel.path)
        findings.append(ok("RECORD", f"every file of {len(wheels)} wheels matches"))
        frontends = [wheel for wheel in wheels if wheel.name == DISTRIBUTION]
        if len({wheel.version for wheel in frontends}) != 1:
            found = ", ".join(wheel.version for wheel in frontends) or "none"
            return [*findings, problem("frontend", f"one version is needed: {found}", _REMAKE)]
        for wheel in frontends:
            faults = list(_frontend_faults(wheel, source, released=path.is_dir()))
            findings += [problem(wheel.path.name, fault, _REMAKE) for fault in faults]
            findings += (
                [] if faults else [ok(wheel.path.name, "tags, licence, versions and origin")]
            )
        findings += _backend_floor(frontends[0])
        for wheel in wheels:
            findings += _dependencies(wheel, frontends[0], wheels)
    except _records.NewerFormatError as error:
        return [problem("format", str(error), "")]
    except (UnreadableError, InvalidRequirement) as error:
        return [problem("files", str(error), _REMAKE)]
    if source is None:
        findings.append(note("pin", "not compared: no project was found", "Pass --root."))
    if not any(finding.exit_code for finding in findings):  # never run code that failed a check
        findings += [_trial(Cache(settings), wheel, wheels, pythons) for wheel in frontends]
    return findings


def _index(folder: Path, wheels: list[Wheel]) -> Iterator[Finding]:
    data = _records.read_bytes(folder / MANIFEST)
    manifest = _records.parse_record(data, str(folder / MANIFEST), wheelhouse.MANIFEST_SHAPE)
    listed = {entry["file"]: entry["sha256"] for entry in manifest["wheels"]}
    present = {wheel.path.name: wheel.sha256 for wheel in wheels}
    expected = wheelhouse.index_files(wheels)
    wrong = [name for name in {**listed, **present} if listed.get(name) != present.get(name)]
    wrong = wrong or [n for n in expected if _records.read_bytes(folder / n) != expected[n]]
    if wrong:
        yield problem("hashes", f"altered, missing or unlisted: {', '.join(wrong)}", _REMAKE)
    else:
        yield ok("hashes", "the manifest and the requirements file match the wheels")


def _frontend_faults(wheel: Wheel, source: Source | None, released: bool) -> Iterator[str]:
    files = wheelfile.read(wheel.path)
    if set(wheelfile.fields(files[wheelfile.info_name(files, "WHEEL")], "Tag")) != wheel.tags:
        yield "its name and its WHEEL file give different tags"
    if wheelfile.metadata(wheel.path, "Version") != [wheel.version]:
        yield "its name and its METADATA give different versions"
    if released and not all("-manylinux" in tag for tag in wheel.tags):
        yield "it is not tagged manylinux"
    python = _python_tag(wheel)
    if not any(re.match(rf"cudnn/_compiled_module\.(cpython-{python}-|abi3\.)", n) for n in files):
        yield "it has no compiled module for the Python that it is tagged for"
    if grafted := [name for name in files if re.search(r"(^|/)lib(cu|nv)[^/]*\.so", name)]:
        yield f"it bundles the CUDA library {grafted[0]}"
    if not any(re.search(r"\.dist-info/.*(LICEN[CS]E|COPYING)", name) for name in files):
        yield "it has no licence file"
    try:
        version = trees.version(trees.from_wheel(files), "wheel")
    except SourceError as error:
        yield error.cause.replace("wheel/python/", "").replace("wheel/", "")
        return
    if not _versions.same(version, wheel.version):
        yield f"its files are those of {version}"
    built = wheelfile.provenance(wheel.path)
    if built is None and "+" in wheel.version:
        yield "it has a local version, but no provenance"
    elif built and built["edited"]:
        yield "it was built from uncommitted edits"
    if source and (fault := _pin_fault(wheel, built, source, files)):
        yield fault


def _pin_fault(
    wheel: Wheel, built: dict[str, Any] | None, source: Source, files: trees.Files
) -> str | None:
    if built:
        if wheel.version != source.local_version or built["source"] != source.digest:
            return f"it is not built from the pinned source and patches, {source.requirement()}"
        if built["commit"] and source.commit and built["commit"] != source.commit:
            return f"it is built from commit {built['commit']}, not the pinned {source.commit}"
    elif source.requirement() != f"{DISTRIBUTION}=={wheel.version}":
        return f"the pin is {source.requirement()}"
    elif source.lock and source.lock.wheels and wheel.sha256 not in source.lock.hashes().values():
        return "its hash is not that of a published wheel in the lock"
    for name, data in trees.from_wheel(files).items() if source.checkout else ():
        if source.files.get(name, data) != data:
            return f"its {name} is not the pinned one"
    return None


def _backend_floor(wheel: Wheel) -> Iterator[Finding]:
    """A release meets other backends than the one that it was built beside."""
    for defect in _defects.affecting(wheel.version, wheelfile.provenance(wheel.path)):
        if defect["id"] == _defects.NEEDS_NEW_BACKEND:
            yield note("backend", defect["effect"], f"Users must {defect['remedy']}.")


def _dependencies(wheel: Wheel, frontend: Wheel, wheels: list[Wheel]) -> Iterator[Finding]:
    lines = wheelfile.metadata(wheel.path, "Requires-Dist")
    needs = [
        r for r in map(Requirement, lines) if r.marker is None or r.marker.evaluate({"extra": ""})
    ]
    if absent := sorted({canonical(need.name) for need in needs} - {each.name for each in wheels}):
        yield note(
            "requirements",
            f"{wheel.name} needs {', '.join(absent)}, which the wheelhouse lacks",
            "Add them with --add. Otherwise users must install them first, and pass --no-deps.",
        )
    pins = [need.specifier for need in needs if canonical(need.name) == DISTRIBUTION]
    records = wheelfile.read(wheel.path, rf"/{re.escape(_records.BUILD_RECORD)}$")
    rebuild = 'Build it again from this pin, with delivery = "depend".'
    if records and not pins:
        yield problem(wheel.path.name, "its metadata does not pin the frontend", rebuild)
    for name, data in records.items():
        record = _records.parse_record(data, name, _records.SHAPES[_records.BUILD_RECORD])
        built = wheelfile.provenance(frontend.path) or {"patches": []}
        if record["version"] != _versions.public(frontend.version) or [
            patch["sha256"] for patch in record["patches"]
        ] != [patch["sha256"] for patch in built["patches"]]:
            yield problem(
                wheel.path.name, f"{name} records another frontend than this one", rebuild
            )
    for pin in pins:
        text = f"it requires {DISTRIBUTION}{pin}, beside {frontend.version}"
        if pin.contains(frontend.version, prereleases=True):
            yield ok(wheel.path.name, text)
        else:
            yield problem(wheel.path.name, text, rebuild)


def _python_tag(wheel: Wheel) -> str:
    """Such as 311, or 314t."""
    interpreter, abi, _ = min(wheel.tags).split("-")
    return (abi if abi.startswith("cp") else interpreter).removeprefix("cp")


def _find_python(wheel: Wheel, pythons: list[Interpreter]) -> Interpreter | None:
    tag = _python_tag(wheel)
    candidates = [*pythons, interpreter.inspect()]
    if program := shutil.which(f"python3.{tag[1:]}"):
        with suppress(SettingsError):
            candidates.append(interpreter.inspect(program))
    suited = (
        p for p in candidates if f"-{tag}-" in p.suffix and min(wheel.tags).endswith(p.machine)
    )
    return next(suited, None)


def _trial(cache: Cache, wheel: Wheel, wheels: list[Wheel], pythons: list[Interpreter]) -> Finding:
    python = _find_python(wheel, pythons)
    if python is None:
        return not_run(
            "install", f"no Python here suits {wheel.path.name}", "Name one with --python."
        )
    with cache.scratch() as scratch:
        inside = buildenv.make_venv(scratch / "venv", python)
        requirements = wheelhouse.index_files(wheels)[wheelhouse.REQUIREMENTS]
        disk.write_tree(scratch, {"requirements.txt": requirements})
        links = wheel.path.parent.absolute().as_uri()
        options = ("--no-index", "--no-deps", "--no-compile", "--require-hashes", "-f", links)
        result = pip.install(cache, inside, *options, f"-r{scratch}/requirements.txt", private=True)
        if result.code == 0:
            result = deploy.try_import(inside, Path(inside.site), "-I")
    if result.code:
        return problem("install", f"on Python {python.version}:{result.tail(4)}", _REMAKE)
    return ok("install", f"installs offline and imports in a clean Python {python.version}")
