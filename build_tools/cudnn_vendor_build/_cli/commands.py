"""One function for each subcommand. Each imports its heavy code only when it runs."""

import gc
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .. import _settings
from .._cache.cache import Cache
from .._checks.findings import Finding, exit_code
from .._formats import records
from .._pin import resolve
from .._settings import Settings
from .._system import errors, interpreter
from .._system.interpreter import Interpreter
from . import text

# What a failure of the file system counts as. For any other command, it is a SourceError.
ERRORS: dict[str, type[errors.CudnnVendorError]] = {
    "init": errors.SettingsError,
    "cache": errors.SettingsError,
    "wheel": errors.BuildError,
    "release": errors.BuildError,
    "install": errors.InstallError,
    "run": errors.ToolchainError,
    "bisect": errors.ToolchainError,
    "doctor": errors.CudnnVendorError,
    "verify": errors.CudnnVendorError,
}
_RUN = ("frontend", "backend", "exit_code")


class Output(NamedTuple):
    data: object  # for --json
    text: str
    code: int = 0
    exact: bool = False  # a path that a script may be reading


def _load(arguments: Namespace) -> Settings:
    flags = {
        k: v
        for k, v in vars(arguments).items()
        if k.replace("_", "-") in _settings.PARSERS
    }
    return _settings.load(arguments.root, flags)


@contextmanager
def _changing(arguments: Namespace) -> Iterator[Settings]:
    """Take the project's mutex, and only then read its settings."""
    from .._project import plans

    with plans.exclusive(Path(_settings.find_root(arguments.root))):
        yield _load(arguments)


def _target(
    arguments: Namespace, *, required: bool = False
) -> tuple[Settings, Interpreter]:
    settings = _load(arguments)
    return settings, interpreter.target(
        arguments.python, settings.root, required=required
    )


def _path(path: Path) -> Output:
    return Output({"path": path}, str(path), exact=True)


def _rows(items: Iterable[object], fields: tuple[str, ...]) -> list[dict[str, object]]:
    return [{field: getattr(item, field) for field in fields} for item in items]


def _report(findings: list[Finding]) -> Output:
    code, rows = (
        exit_code(findings),
        _rows(findings, ("topic", "status", "text", "remedy")),
    )
    return Output({"ok": code == 0, "findings": rows}, text.findings(findings), code)


def version(arguments: Namespace) -> Output:
    pin = resolve.resolve(_load(arguments), describe=True)
    data = {"version": pin.version, "commit": pin.commit}
    data |= (
        {"requirement": pin.requirement()} if arguments.json else {}
    )  # it may take git
    return Output(data, pin.version)


def check(arguments: Namespace) -> Output:
    from .._commands import check

    if arguments.no_installed:
        return _report(check.run(_load(arguments), None))
    return _report(check.run(*_target(arguments)))


def wheel(arguments: Namespace) -> Output:
    from .._wheels import obtain

    settings, python = _target(arguments)
    return _path(
        obtain.export(settings, resolve.resolve(settings), python, arguments.folder)
    )


def install(arguments: Namespace) -> Output:
    from .._commands import install
    from .._installing.ensure import Options

    settings, python = _target(arguments, required=True)
    options = Options(arguments.force, arguments.private, arguments.no_deps)
    found, changed = install.run(
        settings, python, options, init=arguments.init, in_place=arguments.editable
    )
    verb = "Installed" if changed else "Already installed:"
    line = f"{verb} cuDNN frontend {found.version} in {found.folder}"
    line += f", to run {found.editable.folder}" if found.editable else ""
    return Output(
        {"version": found.version, "path": found.folder, "changed": changed}, line
    )


def doctor(arguments: Namespace) -> Output:
    from .._commands import doctor

    return _report(doctor.run(*_target(arguments), arguments.gpu))


def pin(arguments: Namespace) -> Output:
    from .._commands import pin

    with _changing(arguments) as settings:
        lock = pin.run(
            settings,
            arguments.target,
            refresh=arguments.refresh,
            follow=arguments.follow,
        )
    line = f"Pinned {lock.version}" + (f" at {lock.commit}" if lock.commit else "")
    return Output(records.plain(lock), line)


def patch(arguments: Namespace) -> Output:
    from .._commands import patch

    with _changing(arguments) as settings:
        if arguments.command == "patch add":
            return _path(patch.add(settings, arguments.origin, arguments.name))
        action = patch.edit if arguments.command == "patch edit" else patch.save
        return _path(action(settings, arguments.name))


def fetch(arguments: Namespace) -> Output:
    from .._commands import fetch

    return _path(fetch.run(*_target(arguments), no_deps=arguments.no_deps))


def diff(arguments: Namespace) -> Output:
    from .._analysis import compare

    gc.disable()  # two thirds of the time would go on rescanning syntax trees that all stay alive
    result = compare.run(
        _load(arguments), arguments.old, arguments.new, arguments.used_by
    )
    return Output(
        result, text.diff(result), int(any(use.breaks for use in result.uses or ()))
    )


def run(arguments: Namespace) -> Output:
    from .._runs import steps

    job = steps.Job(*_target(arguments), arguments.words, arguments.json, [])
    runs = steps.run_all(job, arguments.frontend, arguments.backend)
    failed = any(each.exit_code or steps.NOT_BUILT in each.notes for each in runs)
    tried = any(each.exit_code == 0 for each in runs)
    code = 1 if failed else 0 if tried else errors.ToolchainError.exit_code
    return Output({"ok": code == 0, "runs": _rows(runs, _RUN)}, text.runs(runs), code)


def bisect(arguments: Namespace) -> Output:
    from .._runs import bisection, steps

    given = {
        "root": arguments.root,
        "cache-dir": arguments.cache_dir,
        "python": arguments.python,
    }
    flags = [f"--{name}={value}" for name, value in given.items() if value]
    job = steps.Job(*_target(arguments), arguments.words, arguments.json, flags)
    found, advice = bisection.run(
        job, arguments.old, arguments.new, of_backend=arguments.backend
    )
    data = {
        "before": found.before,
        "after": found.after,
        "runs": _rows(found.runs.values(), _RUN),
    }
    return Output(data, "\n\n".join([text.bisection(found, job), *advice]))


def headers(arguments: Namespace) -> Output:
    from .._project import frontend_headers

    settings = _load(arguments)
    export = (
        frontend_headers.cmake_dir
        if arguments.cmake_dir
        else frontend_headers.include_dir
    )
    return _path(export(settings, frontend_headers.pin_for_headers(settings)))


def init(arguments: Namespace) -> Output:
    from .._commands import init

    wanted = init.Wanted(arguments.shim_in, arguments.record, arguments.uv)
    with _changing(arguments) as settings:
        outcome = init.run(settings, wanted, arguments.python)
    return Output(outcome, text.init(outcome.written, outcome.advice, settings.root))


def release(arguments: Namespace) -> Output:
    from .._commands import release

    settings = _load(arguments)
    pythons = [
        interpreter.target(python, settings.root)
        for python in arguments.python or [None]
    ]
    added = [Path(path) for path in arguments.add]
    return _path(release.run(settings, Path(arguments.folder), pythons, added))


def verify(arguments: Namespace) -> Output:
    from .._releasing import teardown, verify

    if not arguments.path and not arguments.teardown:
        raise errors.SettingsError(
            "there is nothing to verify", "Give a PATH, or --teardown, or both."
        )
    settings, findings = _load(arguments), []
    path = Path(arguments.path) if arguments.path else None
    if path:
        pin = resolve.resolve(settings, describe=True) if settings.is_pinned else None
        findings = verify.run(
            settings, pin, path, list(map(interpreter.inspect, arguments.python))
        )
    if arguments.teardown and not any(
        finding.status == "problem" for finding in findings
    ):
        findings.append(teardown.run(settings, path))
    return _report(findings)


def cache(arguments: Namespace) -> Output:
    cache = Cache(_load(arguments))
    if arguments.command == "cache list":
        items = cache.items()
        data = {"path": cache.root, "limit": cache.limit, "items": items}
        return Output(data, text.cache(items, cache.root, cache.limit))
    removed = cache.prune(0 if arguments.all else cache.limit)
    line = (
        f"Removed {len(removed)} items, {text.size(sum(item.size for item in removed))}"
    )
    return Output({"removed": removed}, line)
