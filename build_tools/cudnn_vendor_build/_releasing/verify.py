"""Check a wheelhouse, or one wheel, as its users will meet it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement

from cudnn_vendor import _files
from cudnn_vendor._comparison import Match, compare
from cudnn_vendor._defects import NEEDS_NEW_BACKEND
from cudnn_vendor._files import UnreadableError
from cudnn_vendor._records import DISTRIBUTION

from .._checks.findings import Finding, not_run, note, ok, problem
from .._compiling import build_environment
from .._context import Context
from .._formats import identity, records
from .._formats.wheel_reader import Wheel
from .._installing import replace_installed
from .._pin import content, trees
from .._pin.pins import ResolvedPin
from .._system import disk, interpreter, versions
from .._system.errors import COMMAND, NewerFormatError, SettingsError, SourceError
from .._system.interpreter import Interpreter
from . import artifacts, wheelhouse
from .wheelhouse import MANIFEST, Described

_REMAKE = f"Fetch it again, or make it again with `{COMMAND} release DIR`."


def run(
    context: Context, pin: ResolvedPin | None, path: Path, pythons: list[Interpreter]
) -> list[Finding]:
    """With no `source`, everything is checked except the pin."""
    if not path.exists():
        raise SettingsError(
            f"{path} does not exist", "Name a wheelhouse, a wheel or an sdist."
        )
    try:
        if path.is_file() and not path.name.lower().startswith(
            "nvidia_cudnn_frontend-"
        ):
            return artifacts.against_pin(context.settings, pin, artifacts.read(path))
        wheels = (
            wheelhouse.wheels_in(path) if path.is_dir() else [wheelhouse.describe(path)]
        )
        findings = list(_index(path, wheels)) if path.is_dir() else []
        sdists = sorted(path.glob(f"*{wheelhouse.SDIST}"))
        read = [
            artifacts.read(each)
            for each in (*(wheel.path for wheel in wheels), *sdists)
        ]
        findings.append(ok("RECORD", f"every file of {len(wheels)} wheels matches"))
        frontends = [wheel for wheel in wheels if wheel.name == DISTRIBUTION]
        if len({wheel.version for wheel in frontends}) != 1:
            found = ", ".join(wheel.version for wheel in frontends) or "none"
            return [
                *findings,
                problem("frontend", f"one version is needed: {found}", _REMAKE),
            ]
        for wheel in frontends:
            name, opened = wheel.path.name, Wheel(wheel.path)
            faults = [
                problem(name, it, _REMAKE)
                for it in _faults(wheel, opened, path.is_dir())
            ]
            faults += _against_pin(context, wheel, opened, pin) if pin else ()
            findings += faults or [ok(name, "tags, licence, versions and origin")]
        version, built = frontends[0].version, Wheel(frontends[0].path).provenance()
        # A release meets other backends than the one that it was built beside.
        copy = identity.of_copy(version, built)
        if identity.needs_new_backend(copy):
            remedy = f"To avoid it, {NEEDS_NEW_BACKEND.remedy}."
            findings.append(note("backend", NEEDS_NEW_BACKEND.effect, remedy))
        for each in read:
            findings += artifacts.missing_requirements(
                each, {wheel.name for wheel in wheels}
            )
            findings += artifacts.against(context.settings, each, version, copy)
    except NewerFormatError as error:
        return [problem("format", str(error), "")]
    except (UnreadableError, InvalidRequirement) as error:
        return [problem("files", str(error), _REMAKE)]
    if pin is None:
        findings.append(
            note("pin", "not compared: no project was found", "Pass --root.")
        )
    if not any(
        finding.exit_code for finding in findings
    ):  # never run code that failed a check
        pythons = [*pythons, context.python]
        findings += [_trial(context, wheel, wheels, pythons) for wheel in frontends]
    return findings


def _index(folder: Path, wheels: list[Described]) -> Iterator[Finding]:
    manifest = records.read(wheelhouse.Manifest, folder / MANIFEST)
    sdists = wheelhouse.sdists_in(folder)
    listed = {each.file: each.sha256 for each in manifest.wheels} | dict(
        manifest.sdists
    )
    present = {each.path.name: each.sha256 for each in wheels} | dict(sdists)
    expected = wheelhouse.index_files(wheels, sdists)
    wrong = [
        name for name in {**listed, **present} if listed.get(name) != present.get(name)
    ]
    wrong = wrong or [
        n for n in expected if _files.read_bytes(folder / n) != expected[n]
    ]
    if wrong:
        yield problem(
            "hashes", f"altered, missing or unlisted: {', '.join(wrong)}", _REMAKE
        )
    else:
        yield ok("hashes", "the manifest and the requirements file match the wheels")


def _faults(named: Described, wheel: Wheel, released: bool) -> Iterator[str]:
    names = wheel.members
    if (
        set(message_from_bytes(wheel.read(f"{wheel.info}/WHEEL")).get_all("Tag", []))
        != named.tags
    ):
        yield "its name and its WHEEL file give different tags"
    if parse_email(wheel.metadata())[0].get("version") != named.version:
        yield "its name and its METADATA give different versions"
    if released and not all("-manylinux" in tag for tag in named.tags):
        yield "it is not tagged manylinux"
    python = _python_tag(named)
    if not any(
        re.match(rf"cudnn/_compiled_module\.(cpython-{python}-|abi3\.)", n)
        for n in names
    ):
        yield "it has no compiled module for the Python that it is tagged for"
    if grafted := [
        name for name in names if re.search(r"(^|/)lib(cu|nv)[^/]*\.so", name)
    ]:
        yield f"it bundles the CUDA library {grafted[0]}"
    if not any(
        re.search(r"\.dist-info/.*(LICEN[CS]E|COPYING)", name) for name in names
    ):
        yield "it has no licence file"
    try:
        version = trees.version(trees.of_wheel(wheel), "wheel")
        if not versions.same(version, named.version):
            yield f"its files are those of {version}"
    except SourceError as error:
        yield error.cause.replace("wheel/python/", "").replace("wheel/", "")
    built = wheel.provenance()
    if built is None and "+" in named.version:
        yield "it has a local version, but no provenance"
    elif built and built.edited:
        yield "it was built from uncommitted edits"
    for file in (built.own_files or ()) if built else ():
        if wheel.hashes.get(file.name) != file.sha256:
            yield f"its {file.name} changed after it was built, so the shim would refuse it"


def _against_pin(
    context: Context, named: Described, wheel: Wheel, pin: ResolvedPin
) -> Iterator[Finding]:
    topic, built = named.path.name, wheel.provenance()
    copy = identity.of_copy(named.version, built)
    result, reason = compare(copy, pin.build(), pin.accept)
    hashes = [each.sha256 for each in pin.lock.wheels] if pin.lock else []
    if result is Match.ACCEPTED:
        yield note(topic, f"it {reason}")
    elif result is not Match.SAME or (built and named.version != pin.local_version):
        text = "it is not built from the pinned source and patches: it "
        yield problem(topic, text + (reason or "has another local version"), _REMAKE)
    elif not built and hashes and named.sha256 not in hashes:
        yield problem(
            topic, "its hash is not that of a published wheel in the lock", _REMAKE
        )
    elif pin.has_source:
        made = built.module.generated if built else ()
        theirs = trees.of_wheel(wheel).only(lambda name: name not in made)
        if name := trees.first_conflict(content.patched(context, pin), theirs):
            yield problem(topic, f"its {name} is not the pinned one", _REMAKE)


def _python_tag(wheel: Described) -> str:
    """Such as 311, or 314t."""
    interpreter, abi, _ = min(wheel.tags).split("-")
    return (abi if abi.startswith("cp") else interpreter).removeprefix("cp")


def _find_python(wheel: Described, pythons: list[Interpreter]) -> Interpreter | None:
    candidates = [*pythons, interpreter.inspect()]
    with suppress(SettingsError):  # there is none of that name
        candidates.append(interpreter.inspect(f"3.{_python_tag(wheel)[1:]}"))
    return next(
        (python for python in candidates if python.suits(wheel.path.name)), None
    )


def _trial(
    context: Context,
    wheel: Described,
    wheels: list[Described],
    pythons: list[Interpreter],
) -> Finding:
    if not (python := _find_python(wheel, pythons)):
        return not_run(
            "install", f"no Python here suits {wheel.path.name}", "Give --python."
        )
    with context.cache.scratch() as scratch:
        inside = build_environment.make_venv(scratch / "venv", python)
        requirements = wheelhouse.index_files(wheels)[wheelhouse.REQUIREMENTS]
        disk.write_tree(scratch, {"requirements.txt": requirements})
        options = ("--no-deps", "--require-hashes", f"-r{scratch}/requirements.txt")
        installer = context.with_python(python).installer_for_local_files
        result = installer.install_local(inside, wheel.path.parent, *options)
        if result.code == 0:
            result = replace_installed.try_import(inside, Path(inside.site), "-I")
    if result.code:
        return problem(
            "install", f"on Python {python.version}:{result.tail(4)}", _REMAKE
        )
    return ok(
        "install", f"installs offline and imports in a clean Python {python.version}"
    )
