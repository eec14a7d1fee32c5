"""Describe the frontend that the test process imported, or say why it has none."""

import re
from collections.abc import Iterator

from cudnn_vendor._defects import defects_of
from cudnn_vendor._records import Build

from .._installers.interface import Installer
from .._system import versions
from .._system.errors import COMMAND
from .findings import Finding, note, ok, problem
from .probe import FrontendInfo, ReportedProvenance

_DIGESTS = ("key", "data_names")  # These fields of a module tell a reader nothing.


def findings(info: FrontendInfo, installer: Installer) -> Iterator[Finding]:
    """Say which copy it is, what it was built from, and which defects it has."""
    if info.available:
        yield ok("frontend", f"{info.version} from {info.path} ({info.origin})")
    else:
        yield problem("frontend", _with_whole_commands(info.reason, installer), "")
    if info.warning:
        yield note("frontend", _with_whole_commands(info.warning, installer))
    for reason in info.passed_over:
        remedy = f"Run `{COMMAND} install --private`, or move that build elsewhere."
        yield note("passed over", reason, remedy)
    if not info.version:
        return

    if info.provenance:
        yield ok("provenance", _summary(info.provenance))
        build = info.provenance.build
    else:
        text = "none, as is normal for a wheel that cudnn-vendor did not build"
        yield note("provenance", text)
        build = Build(info.version)
    for defect in defects_of(build, info.backend_version):
        text = f"{defect.id}: {defect.effect}"
        remedy = f"To avoid it, {defect.remedy}."
        if build.patches:
            remedy += (
                " If your patch fixes it, add the line "
                f"`Fixes-Defect: {defect.id}` at the top of that patch."
            )
        yield note("known defect", text, remedy)
    if info.available and versions.satisfies(info.version, ">=1.27"):
        text = "NVIDIA asks for the output of `python -m cudnn.collect_env`"
        yield note("bug reports", text)


def _with_whole_commands(text: str, installer: Installer) -> str:
    """Make the shim's advice name its interpreter, which need not be the active one."""
    command = installer.typed("install")
    return re.sub(r"`(uv )?pip install ", lambda _: f"`{command} ", text)


def _summary(provenance: ReportedProvenance) -> str:
    """Return the facts of a build that fit on one line."""
    build = provenance.build
    patches = ", ".join(patch.name for patch in build.patches)
    facts = [f"patches {patches or 'none'}"]
    if build.commit:
        facts.append(f"commit {build.commit}")
    if build.edited:
        facts.append("with uncommitted edits")
    for name, value in provenance.module.items():
        if value and name not in _DIGESTS and not isinstance(value, (dict, list)):
            facts.append(f"{name} {value}")
    return "; ".join(facts)
