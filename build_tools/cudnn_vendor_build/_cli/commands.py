"""One function for each subcommand. Each imports its heavy code only when it runs."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .. import _settings
from .._commands import results
from .._source import pinned
from .._system import interpreter
from .._system.errors import BuildError, CudnnVendorError, InstallError, SettingsError, SourceError
from . import text


class Output(NamedTuple):
    data: dict[str, Any]
    text: str
    code: int = 0


def _load(arguments: Namespace) -> _settings.Settings:
    flags = {k: v for k, v in vars(arguments).items() if k.replace("_", "-") in _settings.PARSERS}
    return _settings.load(arguments.root, flags)


def _path(path: Path) -> Output:
    return Output({"path": path}, str(path))


def _report(findings: list[results.Finding]) -> Output:
    code = results.exit_code(findings)
    fields = ("topic", "status", "text", "remedy")
    rows = [{field: getattr(finding, field) for field in fields} for finding in findings]
    return Output({"ok": code == 0, "findings": rows}, text.findings(findings), code)


def version(arguments: Namespace) -> Output:
    source = pinned.resolve(_load(arguments), describe=True)
    data = {"version": source.version, "commit": source.commit}
    return Output(
        {**data, "requirement": source.requirement()} if arguments.json else data, source.version
    )


def check(arguments: Namespace) -> Output:
    from .._commands import check

    python = None if arguments.no_installed else interpreter.inspect(arguments.python)
    return _report(check.run(_load(arguments), python))


def wheel(arguments: Namespace) -> Output:
    from .._wheel import obtain

    settings, python = _load(arguments), interpreter.inspect(arguments.python)
    return _path(obtain.export(settings, pinned.resolve(settings), python, arguments.folder))


def install(arguments: Namespace) -> Output:
    from .._install import ensure

    settings, python = _load(arguments), interpreter.inspect(arguments.python)
    source = pinned.resolve(settings, init=arguments.init)
    switches = {name: getattr(arguments, name) for name in ("force", "private", "no_deps")}
    folder, version, changed = ensure.run(settings, source, python, **switches)
    line = (
        f"{'Installed' if changed else 'Already installed:'} cuDNN frontend {version} in {folder}"
    )
    return Output({"version": version, "path": folder, "changed": changed}, line)


def doctor(arguments: Namespace) -> Output:
    from .._commands import doctor

    python = interpreter.inspect(arguments.python)
    return _report(doctor.run(_load(arguments), python, arguments.gpu))


def pin(arguments: Namespace) -> Output:
    from .._commands import pin

    lock = pin.run(_load(arguments), arguments.target)
    return Output(
        lock._asdict(), f"Pinned {lock.version}" + (f" at {lock.commit}" if lock.commit else "")
    )


def diff(arguments: Namespace) -> Output:
    import gc

    from .._commands.diff import compare

    gc.disable()  # two thirds of the time would go on rescanning syntax trees that all stay alive
    result = compare.run(_load(arguments), arguments.old, arguments.new)
    return Output(result, text.diff(result))


def headers(arguments: Namespace) -> Output:
    from .._wheel import includes

    settings = _load(arguments)
    export = includes.cmake_dir if arguments.cmake_dir else includes.include_dir
    return _path(export(settings, pinned.resolve(settings)))


def init(arguments: Namespace) -> Output:
    from .._commands import init

    settings = _load(arguments)
    written = init.run(settings, arguments.copy_runtime)
    return Output({"written": written}, text.init(written, settings.root))


def release(arguments: Namespace) -> Output:
    from .._commands import release

    pythons = [interpreter.inspect(python) for python in arguments.python or [None]]
    added = [Path(path) for path in arguments.add]
    return _path(release.run(_load(arguments), Path(arguments.folder), pythons, added))


def verify(arguments: Namespace) -> Output:
    from .._commands import teardown, verify

    if not arguments.path and not arguments.teardown:
        raise SettingsError("there is nothing to verify", "Give a PATH, or --teardown, or both.")
    settings, findings = _load(arguments), []
    path = Path(arguments.path) if arguments.path else None
    if path:
        is_pinned = settings.source or settings.version
        source = pinned.resolve(settings, describe=True) if is_pinned else None
        findings = verify.run(
            settings, source, path, list(map(interpreter.inspect, arguments.python))
        )
    if arguments.teardown and not any(finding.status == "problem" for finding in findings):
        findings.append(teardown.run(settings, path))
    return _report(findings)


def cache_list(arguments: Namespace) -> Output:
    from .._store.cache import Cache

    cache = Cache(_load(arguments))
    items = cache.items()
    data = {"path": cache.root, "limit": cache.limit, "items": [item._asdict() for item in items]}
    return Output(data, text.cache(items, cache.root, cache.limit))


def cache_prune(arguments: Namespace) -> Output:
    from .._store.cache import Cache

    cache = Cache(_load(arguments))
    removed = cache.prune(0 if arguments.all else cache.limit)
    line = f"Removed {len(removed)} items, {text.size(sum(item.size for item in removed))}"
    return Output({"removed": [item._asdict() for item in removed]}, line)


# With each, the error that a failure of the file system counts as.
TABLE: dict[str, tuple[Callable[[Namespace], Output], type[CudnnVendorError]]] = {
    "version": (version, SourceError),
    "check": (check, SourceError),
    "wheel": (wheel, BuildError),
    "install": (install, InstallError),
    "doctor": (doctor, CudnnVendorError),
    "pin": (pin, SourceError),
    "diff": (diff, SourceError),
    "headers": (headers, SourceError),
    "init": (init, SettingsError),
    "release": (release, BuildError),
    "verify": (verify, CudnnVendorError),
    "cache list": (cache_list, SettingsError),
    "cache prune": (cache_prune, SettingsError),
}
