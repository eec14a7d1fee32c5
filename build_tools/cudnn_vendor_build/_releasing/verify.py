"""Check a wheelhouse, or one wheel, as its users will meet it."""

from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement

from cudnn_vendor._defects import NEEDS_NEW_BACKEND
from cudnn_vendor._files import UnreadableError
from cudnn_vendor._records import DISTRIBUTION

from .._checks.findings import Finding, note, ok, problem
from .._context import Context
from .._formats import identity
from .._formats.wheel_reader import Wheel
from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system.errors import NewerFormatError, SettingsError
from .._system.interpreter import Interpreter
from . import artifacts, framework_checks, frontend_checks, trial_install, wheelhouse
from .artifacts import Artifact
from .wheelhouse import FRONTEND_PREFIX, REMAKE, Described


def run(
    context: Context, pin: ResolvedPin | None, path: Path, pythons: list[Interpreter]
) -> list[Finding]:
    """Return the findings. With no pin, everything else is still checked."""
    if not path.exists():
        remedy = "Name a wheelhouse, a wheel or an sdist."
        raise SettingsError(f"{path} does not exist", remedy)
    try:
        if _is_framework_file(path):
            artifact = artifacts.read(path)
            return framework_checks.against_pin(context.settings, pin, artifact)

        wheels = _wheels_at(path)
        findings = list(_check_index(path, wheels))
        packages = _read_packages(path, wheels)
        findings.append(ok("RECORD", "every file of each wheel matches"))

        frontends = [wheel for wheel in wheels if wheel.name == DISTRIBUTION]
        if not_one_version := _check_one_version(frontends):
            return [*findings, not_one_version]
        for frontend in frontends:
            findings += frontend_checks.check(
                context, pin, frontend, in_wheelhouse=path.is_dir()
            )
        findings += _check_together(context.settings, frontends[0], wheels, packages)
    except NewerFormatError as error:
        return [problem("format", str(error), "")]
    except (UnreadableError, InvalidRequirement) as error:
        return [problem("files", str(error), REMAKE)]

    if pin is None:
        text = "not compared: no project was found"
        findings.append(note("pin", text, "Pass --root."))
    # Code that failed a check is never run.
    if not any(finding.exit_code for finding in findings):
        for frontend in frontends:
            findings.append(trial_install.run(context, frontend, wheels, pythons))
    return findings


def _is_framework_file(path: Path) -> bool:
    return path.is_file() and not path.name.lower().startswith(FRONTEND_PREFIX)


def _wheels_at(path: Path) -> list[Described]:
    if path.is_dir():
        return wheelhouse.wheels_in(path)
    return [wheelhouse.describe(path)]


def _check_index(path: Path, wheels: list[Described]) -> Iterator[Finding]:
    """Check the manifest and the requirements file, which a lone wheel lacks."""
    if not path.is_dir():
        return
    if altered := wheelhouse.altered_files(path, wheels):
        text = f"altered, missing or unlisted: {', '.join(altered)}"
        yield problem("hashes", text, REMAKE)
    else:
        yield ok("hashes", "the manifest and the requirements file match the wheels")


def _read_packages(path: Path, wheels: list[Described]) -> list[Artifact]:
    """Read every wheel and sdist. A wheel that does not match its RECORD raises."""
    files = [wheel.path for wheel in wheels] + wheelhouse.sdist_paths(path)
    return [artifacts.read(file) for file in files]


def _check_one_version(frontends: list[Described]) -> Finding | None:
    versions = [wheel.version for wheel in frontends]
    if len(set(versions)) == 1:
        return None
    found = ", ".join(versions) or "none"
    return problem("frontend", f"one version is needed: {found}", REMAKE)


def _check_together(
    settings: Settings,
    frontend: Described,
    wheels: list[Described],
    packages: list[Artifact],
) -> Iterator[Finding]:
    """Check the frontend against its users' backends, and each package against it."""
    build = identity.of_copy(frontend.version, Wheel(frontend.path).provenance())
    # A release meets other backends than the one that it was built beside.
    if identity.needs_new_backend(build):
        remedy = f"To avoid it, {NEEDS_NEW_BACKEND.remedy}."
        yield note("backend", NEEDS_NEW_BACKEND.effect, remedy)

    present = {wheel.name for wheel in wheels}
    for package in packages:
        yield from framework_checks.missing_requirements(package, present)
        yield from framework_checks.against(settings, package, frontend.version, build)
