"""Check one wheel of the frontend: that it is well formed, and that it is the pin."""

import re
from collections.abc import Iterator
from email import message_from_bytes

from packaging.metadata import parse_email

from cudnn_vendor._comparison import Match, compare

from .._checks.findings import Finding, note, ok, problem
from .._context import Context
from .._formats import identity
from .._formats.wheel_reader import Wheel
from .._pin import content, frontend_version, trees
from .._pin.pins import ResolvedPin
from .._system import versions
from .._system.errors import SourceError
from .wheelhouse import REMAKE, Described

_CUDA_LIBRARY = re.compile(r"(^|/)lib(cu|nv)[^/]*\.so")
_LICENCE_FILE = re.compile(r"\.dist-info/.*(LICEN[CS]E|COPYING)")


def check(
    context: Context, pin: ResolvedPin | None, named: Described, *, in_wheelhouse: bool
) -> list[Finding]:
    """Return what is wrong with the wheel, or else one finding that nothing is."""
    wheel = Wheel(named.path)
    faults = list(_faults_of_name(named, wheel))
    if in_wheelhouse and not all("-manylinux" in tag for tag in named.tags):
        faults.append("it is not tagged manylinux")
    faults += _faults_of_files(named, wheel)
    faults += _faults_of_version(named, wheel)
    faults += _faults_of_provenance(named, wheel)

    topic = named.path.name
    findings = [problem(topic, fault, REMAKE) for fault in faults]
    if pin:
        findings += _against_pin(context, pin, named, wheel)
    return findings or [ok(topic, "tags, licence, versions and origin")]


def _faults_of_name(named: Described, wheel: Wheel) -> Iterator[str]:
    wheel_file = message_from_bytes(wheel.read(f"{wheel.info}/WHEEL"))
    if set(wheel_file.get_all("Tag", [])) != named.tags:
        yield "its name and its WHEEL file give different tags"
    fields, _unparsed = parse_email(wheel.metadata())
    if fields.get("version") != named.version:
        yield "its name and its METADATA give different versions"


def _faults_of_files(named: Described, wheel: Wheel) -> Iterator[str]:
    suitable_modules = (
        f"cudnn/_compiled_module.cpython-{named.python_tag}-",
        "cudnn/_compiled_module.abi3.",
    )
    if not any(name.startswith(suitable_modules) for name in wheel.members):
        yield "it has no compiled module for the Python that it is tagged for"
    if bundled := [name for name in wheel.members if _CUDA_LIBRARY.search(name)]:
        yield f"it bundles the CUDA library {bundled[0]}"
    if not any(_LICENCE_FILE.search(name) for name in wheel.members):
        yield "it has no licence file"


def _faults_of_version(named: Described, wheel: Wheel) -> Iterator[str]:
    try:
        version = frontend_version.read(trees.of_wheel(wheel), "wheel")
    except SourceError as error:
        # The error has the paths of a checkout, and we want those inside the wheel.
        yield error.cause.replace("wheel/python/", "").replace("wheel/", "")
        return
    if not versions.same(version, named.version):
        yield f"its files are those of {version}"


def _faults_of_provenance(named: Described, wheel: Wheel) -> Iterator[str]:
    provenance = wheel.provenance()
    if provenance is None:
        if "+" in named.version:
            yield "it has a local version, but no provenance"
        return
    if provenance.edited:
        yield "it was built from uncommitted edits"
    for file in provenance.own_files or ():
        if wheel.hashes.get(file.name) != file.sha256:
            yield (
                f"its {file.name} changed after it was built, "
                "so the shim would refuse it"
            )


def _against_pin(
    context: Context, pin: ResolvedPin, named: Described, wheel: Wheel
) -> Iterator[Finding]:
    topic = named.path.name
    provenance = wheel.provenance()
    copy = identity.of_copy(named.version, provenance)
    # A range is no excuse for a build of ours that was made before the patches were.
    accept = None if provenance and pin.patches else pin.accept
    match, reason = compare(copy, pin.build(), accept)
    not_the_pin = "it is not built from the pinned source and patches"
    is_pinned_release = not provenance and versions.same(named.version, pin.version)
    would_pass = match in (Match.SAME, Match.ACCEPTED)

    if would_pass and is_pinned_release and _lock_rules_out(pin, named):
        text = "its hash is not that of a published wheel in the lock"
        yield problem(topic, text, REMAKE)
    elif match is Match.ACCEPTED:
        yield note(topic, f"it {reason}")
    elif match is not Match.SAME:
        yield problem(topic, f"{not_the_pin}: it {reason}", REMAKE)
    elif provenance and named.version != pin.local_version:
        yield problem(topic, f"{not_the_pin}: it has another local version", REMAKE)
    elif name := _first_unpinned_file(context, pin, wheel):
        yield problem(topic, f"its {name} is not the pinned one", REMAKE)


def _lock_rules_out(pin: ResolvedPin, named: Described) -> bool:
    """Return whether the lock lists the published wheels, and this is none of them."""
    if not pin.lock or not pin.lock.wheels:
        return False
    return named.sha256 not in [locked.sha256 for locked in pin.lock.wheels]


def _first_unpinned_file(
    context: Context, pin: ResolvedPin, wheel: Wheel
) -> str | None:
    """Name a file that differs from the pinned source, if the pin has a source."""
    if not pin.has_source:
        return None
    provenance = wheel.provenance()
    generated = provenance.module.generated if provenance else ()
    shipped = trees.of_wheel(wheel).only(lambda name: name not in generated)
    return trees.first_conflict(content.patched(context, pin), shipped)
