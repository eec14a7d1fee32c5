"""Check a framework's own wheels and sdists against a frontend."""

from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from cudnn_vendor._comparison import Match, compare
from cudnn_vendor._records import BUILD_RECORD, DISTRIBUTION, Build

from .._checks.findings import Finding, note, ok, problem
from .._formats import identity
from .._formats.records import BuildRecord
from .._pin.pins import ResolvedPin
from .._project import shims
from .._settings import SHIM, Settings
from .._system.errors import SettingsError
from .._system.interpreter import canonical
from .artifacts import Artifact

_REBUILD = 'Build it again from this pin, with delivery = "depend".'


def against(
    settings: Settings, artifact: Artifact, version: str, frontend: Build
) -> Iterator[Finding]:
    """Check an artifact's requirement and its records against a frontend.

    `version` is the frontend's whole version, with any local part.
    """
    if artifact.is_wheel:
        yield from _check_pins_and_records(settings, artifact)
    for name, record in artifact.records.items():
        yield from _check_record(artifact, name, version, frontend)
        if isinstance(record, BuildRecord):
            yield from _check_requirement_fits_record(artifact, record)
    yield from _check_requirement(artifact, version)


def against_pin(
    settings: Settings, pin: ResolvedPin | None, artifact: Artifact
) -> list[Finding]:
    """Check a lone wheel or sdist of the framework against the project's pin."""
    if pin is None:
        raise SettingsError(
            f"{artifact.path} is not the frontend, "
            "and no project was found to compare it with",
            "Give the project's folder as --root.",
        )
    if findings := list(against(settings, artifact, pin.wanted_version, pin.build())):
        return findings
    topic = artifact.path.name
    if artifact.records:
        return [ok(topic, "it records the pin")]
    return [problem(topic, "it neither requires nor records the frontend", _REBUILD)]


def missing_requirements(artifact: Artifact, present: set[str]) -> Iterator[Finding]:
    """Note a wheel's requirements that are not among the `present` distributions."""
    if not artifact.is_wheel:
        return
    needed = set()
    for requirement in artifact.requirements:
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            needed.add(canonical(requirement.name))
    if absent := ", ".join(sorted(needed - present)):
        yield note(
            "requirements",
            f"{artifact.path.name} needs {absent}, which the wheelhouse lacks",
            "Add them with --add. "
            "Otherwise users must install them first, and pass --no-deps.",
        )


def _check_pins_and_records(settings: Settings, wheel: Artifact) -> Iterator[Finding]:
    """Check that a wheel both requires the frontend and records it, or does neither."""
    topic = wheel.path.name
    requires_frontend = bool(_frontend_specifiers(wheel))
    if wheel.records:
        if not requires_frontend:
            yield problem(topic, "its metadata does not pin the frontend", _REBUILD)
        return

    text = f"it holds no {BUILD_RECORD} or {SHIM}, so nothing checks the frontend"
    if wheel.packages & _packages_with_a_record(settings):
        yield problem(topic, text, "Have your build backend ship that file.")
    elif requires_frontend:
        yield note(topic, text, "If it is yours, use `init --shim`.")


def _packages_with_a_record(settings: Settings) -> set[str]:
    """Name the project's packages that should hold a build record or the shim."""
    names = {folder.name for folder in settings.record_in}
    if settings.shim:
        names.add(settings.shim.parent.name)
    return names


def _check_record(
    artifact: Artifact, name: str, version: str, frontend: Build
) -> Iterator[Finding]:
    """Check that the shim would take this frontend, given one record."""
    topic = artifact.path.name
    record = artifact.records[name]
    recorded = identity.of_record(record)
    match, reason = compare(frontend, recorded, record.accept, in_project=False)
    if match is Match.ACCEPTED:
        yield note(topic, f"{name} records {record.version}, and accepts {version}")
    elif match is not Match.SAME:
        text = f"{name} records another frontend: this one {reason}"
        yield problem(topic, text, _REBUILD)


def _check_requirement_fits_record(
    artifact: Artifact, record: BuildRecord
) -> Iterator[Finding]:
    """Check that the requirement admits no frontend that the shim would refuse."""
    for specifier in _frontend_specifiers(artifact):
        if reason := shims.rejected(str(specifier), record):
            text = f"its requirement {reason}"
            remedy = shims.narrowing(str(specifier), record)
            yield problem(artifact.path.name, text, f"{remedy} Then build it again.")


def _check_requirement(artifact: Artifact, version: str) -> Iterator[Finding]:
    """Check that an installer would take this frontend."""
    topic = artifact.path.name
    for specifier in _frontend_specifiers(artifact):
        text = f"it requires {DISTRIBUTION}{specifier}, beside {version}"
        if specifier.contains(version, prereleases=True):
            yield ok(topic, text)
        else:
            yield problem(topic, text, _REBUILD)


def _frontend_specifiers(artifact: Artifact) -> list[SpecifierSet]:
    return [
        requirement.specifier
        for requirement in artifact.requirements
        if canonical(requirement.name) == DISTRIBUTION
    ]
