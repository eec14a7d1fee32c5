"""Which frontend and backend load, from where, and what is wrong. The import runs in a child."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import packaging

from cudnn_vendor import _core, _files

from .._compile import assemble, cudnn
from .._host import shims
from .._index import installers
from .._install import inspection, requirements
from .._install.inspection import Installed
from .._settings import SHIM, Settings
from .._source import resolve
from .._store.cache import Cache
from .._system import formats, identity, interpreter, process, versions
from .._system.errors import COMMAND, SettingsError, SourceError
from .._system.interpreter import Interpreter
from .results import Finding, note, of_error, ok, problem

_TOLERANCE = 5e-3  # of the largest value; half precision rounds at about 5e-4
_SECONDS = 300
_MARK = "cudnn-vendor:"


def run(settings: Settings, python: Interpreter, gpu: bool) -> list[Finding]:
    facts, result = _probe(settings, python, gpu)
    cache, info = Cache(settings), facts.get("info", {})
    installed = inspection.in_private(cache, python) or inspection.in_environment(cache, python)
    findings = list(_pin(settings, installed, info))
    findings += _frameworks(python, inspection.first_in(python.path))
    if not findings:
        findings.append(note("pin", f"none in {settings.root}, so any version is accepted"))
    if info:
        findings += [*_frontend(info), *_libraries(info, facts)]
    findings += _environment(settings, python, installed)
    if gpu and info:
        findings += _graphs(facts)
    if result.code:
        when = "after importing the frontend" if info else "while importing the frontend"
        findings.append(
            problem(
                "process",
                f"a test process {result.ending()} {when}:{result.tail(12)}",
                f"See the known defects. Otherwise reinstall cuDNN, and run "
                f"`{COMMAND} install --force`.",
            )
        )
    elif gpu:
        findings.append(ok("process", "the test process exited cleanly"))
    return findings


def _probe(
    settings: Settings, python: Interpreter, gpu: bool
) -> tuple[dict[str, Any], process.Result]:
    script = interpreter.PROBES / "inspection.py"
    chosen = {
        "CUDNN_VENDOR_ROOT": str(settings.root),
        "CUDNN_VENDOR_SOURCE": str(settings.source) if settings.source else None,
    }
    result = process.run(
        [
            python.executable,
            "-B",
            script,
            *packaging.__path__,
            shims.CORE.parent,
            settings.root,
            "gpu" * gpu,
        ],
        env=process.environment(**chosen),
        seconds=_SECONDS,
    )
    facts: dict[str, Any] = {}
    others = []
    for line in result.text.splitlines():
        if line.startswith(_MARK):
            facts.update(json.loads(line.removeprefix(_MARK)))
        elif not line.startswith("Extension modules:"):
            others.append(line)
    return facts, result._replace(data="\n".join(others).encode())


def _pin(
    settings: Settings, installed: Installed | None, info: dict[str, Any]
) -> Iterator[Finding]:
    try:
        source = resolve.resolve(settings, describe=True)
    except SettingsError:
        if recorded := info.get("pin"):
            yield ok("pin", f"{recorded['version']}, from {recorded['place']}")
        return
    except SourceError as error:
        yield of_error("pin", error)._replace(exit_code=1)
        return
    patches = "".join(f", {patch.name}" for patch in source.patch_records)
    yield ok("pin", f"{source.version}, commit {source.commit or 'unknown'}{patches}")
    # We can hash the checkout, which the shim cannot, so we may see a difference that it misses.
    if installed and not installed.editable and info.get("path") == str(installed.folder):
        found = inspection.compare(installed, source)
        if found.result != "same" and info["available"] and not info["warning"]:
            yield note(
                "frontend",
                f"it {found.reason}",
                f"Run `{COMMAND} install`."
                + identity.loss(inspection.record(installed), source.record()),
            )


def _frameworks(python: Interpreter, installed: Installed | None) -> Iterator[Finding]:
    """Each installed framework's pin, against the installed frontend."""
    records = {
        (site, path.relative_to(site).parts[0]): path
        for site in map(Path, python.path)
        for name in (SHIM, _core.BUILD_RECORD)  # a record that the build wrote wins
        for depth in (3, 2, 1)
        for path in site.glob("*/" * depth + name)
    }
    for (_, framework), path in sorted(records.items()):
        try:
            record = shims.record_in(_files.read_bytes(path), path)
        except _files.UnreadableError as error:
            yield note("pin", str(error))
            continue
        text, remedy = f"{framework} pins {record.version}", f"Install '{record.requirement}'."
        if record.requirement and not installed:
            yield problem("pin", f"{text}, and no frontend is installed", remedy)
        elif record.requirement and installed:
            copy, pin = inspection.record(installed), formats.plain(record)
            result, reason = identity.compare(copy, pin, installed=True)
            if result in ("same", "accepted"):
                yield ok("pin", f"{text}, and takes the installed {installed.version}")
            else:
                text += f", and the installed {installed.version} {reason}"
                kind = problem if result == "mismatch" else note
                yield kind("pin", text, remedy + identity.loss(copy, pin))


def _frontend(info: dict[str, Any]) -> Iterator[Finding]:
    if info["available"]:
        yield ok("frontend", f"{info['version']} from {info['path']} ({info['origin']})")
    else:
        yield problem("frontend", info["reason"], "")
    if info["warning"]:
        yield note("frontend", info["warning"])
    for line in info["passed_over"]:
        yield note("passed over", line, f"Run `{COMMAND} install --private`, or delete it.")
    if built := info["provenance"]:
        facts = {"commit": built["commit"], "edited": built["edited"], **built["module"]}
        facts["patches"] = ", ".join(patch["name"] for patch in built["patches"]) or "none"
        shown = (
            name
            for name, value in facts.items()
            if name not in ("key", "data_names") and type(value) not in (dict, list)
        )
        yield ok("provenance", "; ".join(f"{name} {facts[name]}" for name in shown))
    elif info["version"]:
        yield note("provenance", "none: a published wheel, or a build that is not cudnn-vendor's")
    copy = {"version": info["version"], **(built or {})}
    for name, each in (
        _core.defects_of(copy, info["backend_version"]).items() if copy["version"] else ()
    ):
        yield note("known defect", f"{name}: {each['effect']}", f"To avoid it, {each['remedy']}.")
    if info["available"] and versions.satisfies(info["version"], ">=1.27"):
        yield note("bug reports", "NVIDIA asks for the output of `python -m cudnn.collect_env`")


def _libraries(info: dict[str, Any], facts: dict[str, Any]) -> Iterator[Finding]:
    if not info["available"]:
        return
    paths = info["backend_paths"]
    if not info["backend_version"]:
        yield problem("backend", info["backend_reason"], "")
    elif len(paths) > 1:
        remedy = "Keep one: uninstall the others, or take them out of LD_LIBRARY_PATH."
        yield problem("backend", f"several are loaded at once: {', '.join(paths)}", remedy)
    else:
        yield ok("backend", f"cuDNN {info['backend_version']} from {''.join(paths)}")
    visible = facts.get("runtimes", [])
    found = info["cuda_runtime_paths"] or visible or [facts.get("wheel_runtime")]
    if len(visible) > 1 and versions.satisfies(info["version"], ">=1.12,<1.25"):
        text = f"{' and '.join(visible)} are both visible, so this frontend raises on use"
        yield problem("CUDA runtime", text, "Hide one from the loader, or use 1.25.0 or later.")
    elif len(visible) > 1 and not info["cuda_runtime_paths"]:
        chosen = os.environ.get(_core.CUDART_VARIABLE, "CUDA 12")
        text = f"{' and '.join(visible)} are both visible, and the frontend takes {chosen}"
        yield note("CUDA runtime", text, f"Choose with {_core.CUDART_VARIABLE}.")
    elif found[0]:
        yield ok("CUDA runtime", ", ".join(found))
    else:
        yield note(
            "CUDA runtime",
            "none was found, and graphs need one",
            "Run `pip install nvidia-cuda-runtime`, or its -cu12 for CUDA 12.",
        )


def _environment(
    settings: Settings, python: Interpreter, installed: Installed | None
) -> Iterator[Finding]:
    for what, found in (
        ("frontends", inspection.frontends(python.distributions())),
        ("backends", cudnn.backends(python)),
    ):
        if len(found) > 1:
            copies = ", ".join(
                f"{each.name} {each.version} in {each.metadata.parent}" for each in found
            )
            # In one folder they share files. In several, the first merely hides the rest.
            clash = len({each.metadata.parent for each in found}) < len(found)
            remedy = "Uninstall them all, and install one again."
            yield (problem if clash else note)("conflict", f"several {what}: {copies}", remedy)
    if installed and installed.damage:
        remedy = f"Run `{COMMAND} install`."
        yield problem("files", f"{installed.folder}: {installed.damage}", remedy)
    elif installed:
        yield from _requirements(settings, python, installed)
    if installed and (built := installed.provenance) and built.module.cudnn:
        backend = next((each.version for each in cudnn.backends(python)), None)
        module = built.module
        for line in assemble.header_warnings(
            built.version, str(module.cudnn), module.cudnn_tested, backend
        ):
            yield note("headers", line)


def _requirements(
    settings: Settings, python: Interpreter, installed: Installed
) -> Iterator[Finding]:
    """The frontend imports whatever their state, and its kernels then fail when they are used."""
    for line, version in requirements.unmet(requirements.declared(installed.metadata), python):
        remedy = f"Run `{installers.choose(settings, python).advice(line)}`."
        if version:
            yield problem(
                "requirements", f"the frontend needs {line}, and {version} is installed", remedy
            )
        else:
            yield note("requirements", f"some kernels need {line}", remedy)


def _graphs(facts: dict[str, Any]) -> Iterator[Finding]:
    remedy = "Check that the backend, the CUDA runtime and the driver belong together."
    for name in ("convolution", "attention"):
        outcome = facts.get(name, {"failure": "the test process ended first"})
        if "failure" in outcome:
            explained = outcome["failure"].startswith(("FrontendUnavailable", "VersionMismatch"))
            yield problem(name, outcome["failure"], "" if explained else remedy)
        elif outcome["error"] <= _TOLERANCE:
            yield ok(name, f"agrees with a float64 reference, to {outcome['error']:.1e}")
        else:
            yield problem(name, f"is off by {outcome['error']:.1e} of the largest value", remedy)
    yield note(
        "normal",
        "create_handle() returns a plain int up to 1.27.0, and build_plans() returns None when it "
        "succeeds. Neither is a sign of a broken install.",
    )
