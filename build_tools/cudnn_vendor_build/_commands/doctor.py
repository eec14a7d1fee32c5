"""Which frontend and backend load, from where, and what is wrong. The import runs in a child."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cudnn_vendor import _files
from cudnn_vendor._comparison import Match, compare
from cudnn_vendor._defects import defects_of
from cudnn_vendor._records import BUILD_RECORD, Build, build_of_provenance

from .._checks import backend, frontend_requirements, probe
from .._checks.findings import Finding, note, of_error, ok, problem
from .._compiling import toolchain
from .._context import Context
from .._formats import identity
from .._installers.interface import Installer
from .._installing import inspection
from .._installing.inspection import Installed
from .._pin import resolve
from .._project import shims
from .._settings import SHIM
from .._system import versions
from .._system.errors import COMMAND, SettingsError, SourceError
from .._system.interpreter import Interpreter
from ._front import Output, context_of, findings_output

_TOLERANCE = 5e-3  # of the largest value; half precision rounds at about 5e-4


def run(context: Context, gpu: bool) -> list[Finding]:
    alone = probe.run(context.settings, context.python, *["gpu"] * gpu)
    cache, info = context.cache, alone.facts.get("info", {})
    installer = context.installer_for_advice
    installed = inspection.in_private(
        context,
    ) or inspection.first_in(context.python.path, cache)
    findings = list(_pin(context, installed, info))
    findings += _frameworks(context.python, inspection.first_in(context.python.path))
    if not findings:
        findings.append(
            note("pin", f"none in {context.settings.root}, so any version is accepted")
        )
    if info:
        findings += [*_frontend(info), *backend.findings(alone, installer)]
    if "torch" in context.python.versions() and info.get("available"):
        findings += _after_torch(
            probe.run(context.settings, context.python, "torch"), installer, findings
        )
    findings += _environment(context, installer, installed)
    if gpu and info:
        findings += _graphs(alone.facts)
    return [*findings, *_ending(alone, gpu)]


def main(arguments: Namespace) -> Output:
    return findings_output(run(context_of(arguments), arguments.gpu))


def _after_torch(
    second: probe.Probe, installer: Installer, known: list[Finding]
) -> list[Finding]:
    """torch loads a cuDNN, a cuBLAS and an NVRTC of its own choice. Only what differs is shown."""
    if "info" not in second.facts:
        kind = problem if second.facts.get("torch") else note
        text = f"with torch imported first, the process {second.result.ending()}"
        return [
            kind(
                "torch", f"{text}:{second.result.tail(4)}", "Check that torch imports."
            )
        ]
    found = [*_frontend(second.facts["info"]), *backend.findings(second, installer)]
    new = [
        each._replace(topic=f"{each.topic}, after torch")
        for each in found
        if each not in known
    ]
    return new or [ok("torch", "importing it first changes nothing")]


def _ending(child: probe.Probe, gpu: bool) -> Iterator[Finding]:
    in_graph = (
        "step" in child.facts and "error" not in child.facts
    )  # the graph's finding says so
    if child.result.code and not in_graph:
        when = f"{'after' if 'info' in child.facts else 'while'} importing the frontend"
        yield problem(
            "process",
            f"a test process {child.result.ending()} {when}:{child.result.tail(12)}",
            f"See the known defects. Or reinstall cuDNN, and run `{COMMAND} install --force`.",
        )
    elif gpu and not child.result.code:
        yield ok("process", "the test process exited cleanly")


def _pin(
    context: Context, installed: Installed | None, info: dict[str, Any]
) -> Iterator[Finding]:
    try:
        pin = resolve.resolve(context, describe=True)
    except SettingsError:
        if recorded := info.get("pin"):
            patches = "".join(f", {name}" for name in recorded["patches"])
            yield ok("pin", f"{recorded['version']}, from {recorded['place']}{patches}")
        return
    except SourceError as error:
        yield of_error("pin", error)._replace(exit_code=1)
        return
    patches = "".join(f", {patch.name}" for patch in pin.patch_records)
    yield ok("pin", f"{pin.version}, commit {pin.commit or 'unknown'}{patches}")
    # We can hash the checkout, which the shim cannot, so we may see a difference that it misses.
    if (
        installed
        and not installed.editable
        and info.get("path") == str(installed.folder)
    ):
        result, reason = inspection.compare(installed, pin)
        if result is not Match.SAME and info["available"] and not info["warning"]:
            loss = identity.loss(inspection.build_of(installed), pin.build())
            yield note("frontend", f"it {reason}", f"Run `{COMMAND} install`.{loss}")


def _frameworks(python: Interpreter, installed: Installed | None) -> Iterator[Finding]:
    """Each installed framework's pin, against the installed frontend."""
    records = {
        (site, path.relative_to(site).parts[0]): path
        for site in map(Path, python.path)
        for name in (SHIM, BUILD_RECORD)  # a record that the build wrote wins
        for depth in (3, 2, 1)
        for path in site.glob("*/" * depth + name)
    }
    for (_, framework), path in sorted(records.items()):
        try:
            record = shims.record_in(_files.read_bytes(path), path)
        except _files.UnreadableError as error:
            yield note("pin", str(error))
            continue
        text, remedy = (
            f"{framework} pins {record.version}",
            f"Install '{record.requirement}'.",
        )
        if record.requirement and not installed:
            yield problem("pin", f"{text}, and no frontend is installed", remedy)
        elif record.requirement and installed:
            copy, pin = inspection.build_of(installed), identity.of_record(record)
            result, reason = compare(copy, pin, record.accept, in_project=False)
            if result in (Match.SAME, Match.ACCEPTED):
                yield ok("pin", f"{text}, and takes the installed {installed.version}")
            else:
                text += f", and the installed {installed.version} {reason}"
                kind = problem if result is Match.MISMATCH else note
                yield kind("pin", text, remedy + identity.loss(copy, pin))


def _frontend(info: dict[str, Any]) -> Iterator[Finding]:
    if info["available"]:
        yield ok(
            "frontend", f"{info['version']} from {info['path']} ({info['origin']})"
        )
    else:
        yield problem("frontend", info["reason"], "")
    if info["warning"]:
        yield note("frontend", info["warning"])
    for line in info["passed_over"]:
        yield note(
            "passed over", line, f"Run `{COMMAND} install --private`, or delete it."
        )
    if built := info["provenance"]:
        facts = {
            "commit": built["commit"],
            "edited": built["edited"],
            **built["module"],
        }
        facts["patches"] = (
            ", ".join(patch["name"] for patch in built["patches"]) or "none"
        )
        plain = [
            name for name, value in facts.items() if not isinstance(value, (dict, list))
        ]
        shown = (
            f"{name} {facts[name]}"
            for name in plain
            if name not in ("key", "data_names")
        )
        yield ok("provenance", "; ".join(shown))
    elif info["version"]:
        yield note(
            "provenance",
            "none: a published wheel, or a build that is not cudnn-vendor's",
        )
    if info["version"]:
        build = build_of_provenance(built) if built else Build(info["version"])
        for defect in defects_of(build, info["backend_version"]):
            text = f"{defect.id}: {defect.effect}"
            yield note("known defect", text, f"To avoid it, {defect.remedy}.")
    if info["available"] and versions.satisfies(info["version"], ">=1.27"):
        yield note(
            "bug reports", "NVIDIA asks for the output of `python -m cudnn.collect_env`"
        )


def _environment(
    context: Context, installer: Installer, installed: Installed | None
) -> Iterator[Finding]:
    python = installer.python
    frontends = inspection.frontends(python.distributions())
    for what, found in {"frontends": frontends, "backends": python.backends()}.items():
        if len(found) > 1:
            copies = ", ".join(
                f"{it.name} {it.version} in {it.metadata.parent}" for it in found
            )
            # In one folder they share files. In several, the first merely hides the rest.
            clash = len({each.metadata.parent for each in found}) < len(found)
            removal = installer.typed(
                "uninstall", *dict.fromkeys(each.name for each in found)
            )
            again = installer.advice(f"{found[-1].name}=={found[-1].version}")
            remedy = f"Keep one. For the last, run `{removal} && {again}`."
            yield (problem if clash else note)(
                "conflict", f"several {what}: {copies}", remedy
            )
    if installed and installed.damage:
        remedy = f"Run `{COMMAND} install`."
        yield problem("files", f"{installed.folder}: {installed.damage}", remedy)
    elif installed:
        yield from frontend_requirements.findings(context, installed)
    if (
        installed
        and (built := installed.provenance)
        and (headers := built.module.cudnn)
    ):
        tested = built.module.cudnn_tested
        for line in toolchain.header_warnings(built.version, headers, tested, python):
            yield note("headers", line)


def _graphs(facts: dict[str, Any]) -> Iterator[Finding]:
    remedy = "Check that the backend, the CUDA runtime and the driver belong together."
    for name in ("convolution", "attention"):
        outcome = facts.get(name, {"failure": "the test process ended first"})
        if "failure" in outcome:
            explained = outcome["failure"].startswith(
                ("FrontendUnavailable", "VersionMismatch")
            )
            yield problem(name, outcome["failure"], "" if explained else remedy)
        elif outcome["error"] <= _TOLERANCE:
            yield ok(
                name, f"agrees with a float64 reference, to {outcome['error']:.1e}"
            )
        else:
            yield problem(
                name, f"is off by {outcome['error']:.1e} of the largest value", remedy
            )
    yield note(
        "normal",
        "create_handle() returns a plain int up to 1.27.0, and build_plans() returns None when it "
        "succeeds. Neither is a sign of a broken install.",
    )
