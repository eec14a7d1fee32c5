"""Which frontend and backend load, from where, and what is wrong. The import runs in a child."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from cudnn_vendor import _backend, _defects, _project, _versions

from .._host import runtime_copy
from .._install import inspection
from .._settings import Settings
from .._source import pinned
from .._system import interpreter, process
from .._system.errors import SettingsError, SourceError
from .._system.interpreter import Interpreter
from .results import Finding, note, of_error, ok, problem

_TOLERANCE = 5e-3  # of the largest value; half precision rounds at about 5e-4
_SECONDS = 300
_MARK = "cudnn-vendor:"


def run(settings: Settings, python: Interpreter, gpu: bool) -> list[Finding]:
    facts, result = _probe(settings, python, gpu)
    findings = [_pin(settings, facts.get("info", {}).get("pin"))]
    if info := facts.get("info"):
        findings += [*_frontend(info), *_libraries(info, facts)]
    findings += _environment(settings, python)
    if gpu and info:
        findings += _graphs(facts)
    if result.code:
        when = "after importing the frontend" if info else "while importing the frontend"
        findings.append(
            problem(
                "process",
                f"a test process {result.ending()} {when}:{result.tail(12)}",
                f"See the known defects. Otherwise reinstall cuDNN, and run "
                f"`{_project.COMMAND} install --force`.",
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
        [python.executable, "-B", script, runtime_copy.ORIGINAL, settings.root, "gpu" * gpu],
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


def _pin(settings: Settings, recorded: dict[str, Any] | None) -> Finding:
    try:
        source = pinned.resolve(settings, describe=True)
    except SettingsError as error:
        if recorded:
            return ok("pin", f"{recorded['version']}, from {recorded['place']}")
        remedy = "To check against an installed framework, give its package's folder as --root."
        return note("pin", f"none, so any version is accepted: {error.cause}", remedy)
    except SourceError as error:
        return of_error("pin", error)._replace(exit_code=1)
    patches = "".join(f", {patch.name}" for patch in source.patches)
    return ok("pin", f"{source.version}, commit {source.commit or 'unknown'}{patches}")


def _frontend(info: dict[str, Any]) -> Iterator[Finding]:
    if info["available"]:
        yield ok("frontend", f"{info['version']} from {info['path']} ({info['origin']})")
    else:
        yield problem("frontend", info["reason"], "")
    if info["warning"]:
        yield note("frontend", info["warning"])
    for line in info["passed_over"]:
        yield note(
            "passed over", line, f"Run `{_project.COMMAND} install --private`, or delete it."
        )
    if built := info["provenance"]:
        facts = {"commit": built["commit"], "edited": built["edited"], **built["module"]}
        facts["patches"] = ", ".join(patch["name"] for patch in built["patches"]) or "none"
        shown = (name for name, value in facts.items() if name != "key" and type(value) is not dict)
        yield ok("provenance", "; ".join(f"{name} {facts[name]}" for name in shown))
    elif info["version"]:
        yield note("provenance", "none: a published wheel, or a build that is not cudnn-vendor's")
    for name in info["known_defects"]:
        _, effect, remedy = _defects.DEFECTS[name]
        yield note("known defect", f"{name}: {effect}", remedy[0].upper() + remedy[1:] + ".")
    if info["available"] and _versions.satisfies(info["version"], ">=1.27"):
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
    visible = facts.get("runtimes", {})
    found = info["cuda_runtime_paths"] or list(visible.values()) or [facts.get("wheel_runtime")]
    if len(visible) > 1 and _versions.satisfies(info["version"], ">=1.12,<1.25"):
        text = f"{' and '.join(visible.values())} are both visible, so this frontend raises on use"
        yield problem("CUDA runtime", text, "Hide one from the loader, or use 1.25.0 or later.")
    elif len(visible) > 1 and not info["cuda_runtime_paths"]:
        chosen = os.environ.get(_backend.CUDART_VARIABLE, "CUDA 12")
        text = f"{' and '.join(visible.values())} are both visible, and the frontend takes {chosen}"
        yield note("CUDA runtime", text, f"Choose with {_backend.CUDART_VARIABLE}.")
    elif found[0]:
        yield ok("CUDA runtime", ", ".join(found))
    else:
        yield note("CUDA runtime", "none was found, and graphs need one", _backend.INSTALL_RUNTIME)


def _environment(settings: Settings, python: Interpreter) -> Iterator[Finding]:
    for what, found in (
        ("frontends", inspection.frontends(python.distributions())),
        ("backends", inspection.backends(python)),
    ):
        if len(found) > 1:
            copies = ", ".join(
                f"{each.name} {each.version} in {each.metadata.parent}" for each in found
            )
            # In one folder they share files. In several, the first merely hides the rest.
            clash = len({each.metadata.parent for each in found}) < len(found)
            remedy = "Uninstall them all, and install one again."
            yield (problem if clash else note)("conflict", f"several {what}: {copies}", remedy)
    installed = inspection.in_private(settings.root, python) or inspection.in_environment(python)
    if installed and installed.damage:
        remedy = f"Run `{_project.COMMAND} install`."
        yield problem("files", f"{installed.folder}: {installed.damage}", remedy)
    elif installed:
        lines = inspection.requirements(installed.metadata)
        if unmet := inspection.unmet_requirements(lines, python):
            command = process.pasteable([python.executable, "-m", "pip", "install", *unmet])
            yield note("requirements", f"some kernels need {', '.join(unmet)}", f"Run `{command}`.")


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
