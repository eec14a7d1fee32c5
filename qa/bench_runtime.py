"""Benchmarks of the shim, and of dispatch on a GPU."""

import json
import os
import shutil
import sys
import zipfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import packaging

import cudnn_vendor_build
from bench_build import copy_project
from bench_install import VERSION as NEWEST
from cudnn_vendor_build import _settings
from cudnn_vendor_build._build_hooks import delivery
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._project import shim_joiner, shims
from cudnn_vendor_build._system import disk
from timing import REPOSITORY, interleaved, row, run

# This prints the milliseconds that some code takes.
_TIME_ONCE = """\
import time
start = time.perf_counter()
{code}
print(1e3 * (time.perf_counter() - start))
"""
_GATE_BY_HAND = """
from importlib.metadata import version
from packaging.version import Version
assert not Version(version("nvidia-cudnn-frontend")) >= Version("99")
"""
# This prints the nanoseconds of a call to a gate, and of a hit in an `lru_cache`.
_TIME_REPEATED = """
import functools, timeit
from {shim} import *

frontend = Frontend(__file__)
cached = functools.lru_cache(lambda *args, **kwargs: True)

def nanoseconds(call, calls=100_000):
    seconds = min(timeit.repeat(call, globals=globals(), number=calls, repeat=7))
    return seconds / calls * 1e9

assert {gate}
print(nanoseconds({gate!r}), nanoseconds({peer!r}))
"""
# Each gate has a peer with the same arguments, as far as they can be hashed.
_PEERS_OF_GATES = {
    'cudnn_frontend_version_at_least("1.0")': 'cached("1.0")',
    'frontend.supports(frontend=">=1", symbols=["pygraph"])': (
        'cached(frontend=">=1", symbols=("pygraph",))'
    ),
    'supports(frontend=">=1", symbols=["pygraph"])': (
        'cached(frontend=">=1", symbols=("pygraph",))'
    ),
}
_FIRST_CALL_ROUNDS = 40
_DISPATCH_ROUNDS = 5

# The microseconds of each way to dispatch, as qa/dispatch.py prints them.
_DispatchTimes = dict[str, float]


class _ScriptRunner(NamedTuple):
    """Runs scripts from one folder, which decides the pin that the shim finds."""

    python: Path
    folder: Path

    def printed_numbers(self, code: str) -> list[float]:
        """Run some code in a new process, and return the numbers that it prints."""
        script = self.folder / "script.py"
        script.write_text(code)
        return [float(word) for word in run(self.python, script).output.split()]

    def milliseconds(self, code: str) -> float:
        """Return how long some code takes in a new process."""
        return self.printed_numbers(_TIME_ONCE.format(code=code))[0]

    def compare(self, ours: str, peer: str) -> list[float]:
        """Return the median milliseconds of two pieces of code."""
        trials = [partial(self.milliseconds, code) for code in (ours, peer)]
        return interleaved(_FIRST_CALL_ROUNDS, *trials)


def runtime(checkout: Path, work: Path) -> None:
    """Time the first and the repeated calls of both forms of the shim.

    The environment has no pip, setuptools or torch, which would flatter the ratios.
    """
    root = copy_project(checkout, work / "framework")
    (root / "pyproject.toml").write_text('[tool.cudnn-vendor]\nprofile = "fast"\n')
    run(sys.executable, "-m", "venv", "--without-pip", work / "bare")
    python = work / "bare/bin/python"
    site = next(work.glob("bare/lib/*/site-packages"))
    _unpack_frontend(root, work, site)
    _install_shims(root, site)
    run(python, "-m", "compileall", "-q", site)

    plain = _ScriptRunner(python, site / "plain")
    installed = _ScriptRunner(python, site / "installed")
    in_checkout = _ScriptRunner(python, root)
    _time_first_calls("one file", "one_file", plain)
    _time_first_calls("package, installed", "cudnn_vendor", installed)
    _time_first_calls("package, source checkout", "cudnn_vendor", in_checkout)
    _time_repeated_gates("one_file", in_checkout)
    _time_repeated_gates("cudnn_vendor", in_checkout)


def _install_shims(root: Path, site: Path) -> None:
    """Install both forms, and two frameworks: one with a build record, one without."""
    shutil.copytree(REPOSITORY / "runtime/cudnn_vendor", site / "cudnn_vendor")
    shutil.copytree(Path(packaging.__file__).parent, site / "packaging")
    context = Context(_settings.load(root, {}))
    record = delivery.Delivery(context, root).record()
    one_file = shims.with_pin(shim_joiner.joined(), shims.record_in(record, ""), "")
    files = {
        "one_file.py": one_file,
        "installed/cudnn-frontend.json": record,
        "plain/empty.txt": b"",
    }
    disk.write_tree(site, files)


def _time_first_calls(title: str, shim: str, runner: _ScriptRunner) -> None:
    gate = f'import {shim}\nassert not {shim}.supports(frontend=">=99")'
    ours, peer = runner.compare(gate, _GATE_BY_HAND)
    row(f"first gate, False by version; {title}", ours, peer, "ms", 1.5)

    load = f"import {shim}\n{shim}.import_cudnn_frontend()"
    ours, peer = runner.compare(load, "import cudnn")
    row(f"first import; {title}", ours, peer, "ms", None)


def _time_repeated_gates(shim: str, runner: _ScriptRunner) -> None:
    for gate, cached_call in _PEERS_OF_GATES.items():
        code = _TIME_REPEATED.format(shim=shim, gate=gate, peer=cached_call)
        ours, peer = runner.printed_numbers(code)
        row(f"repeated `{gate}`; {shim}", ours, peer, "ns", 20)


def gpu(checkout: Path, work: Path) -> None:
    """Time a dispatch with our build, with the published one, and with the newest."""
    root = copy_project(checkout, work / "dispatch")
    # The cache of `cold` spares a second compile.
    if (work / "cold/cache").exists():
        os.environ["CUDNN_VENDOR_CACHE_DIR"] = str(work / "cold/cache")

    ours = _unpack_frontend(root, work, work / "ours")
    published = _unpack_frontend(root, work, work / "theirs", prebuilt=True)
    if (published / "cudnn/cudnn-vendor.json").exists():
        raise SystemExit(
            "the checkout is not a release, so no published wheel can be its peer"
        )
    newest = _unpack_frontend(work, work, work / "newest", version=NEWEST)
    dispatch({"our build": ours, "published": published, NEWEST: newest})


def dispatch(sites: dict[str, Path]) -> None:
    """Time a dispatch with each unpacked frontend: first ours, and then its peer."""
    times: dict[str, list[_DispatchTimes]] = {name: [] for name in sites}

    def time_with_kept_handle(name: str) -> float:
        measured = _run_dispatch(sites[name])
        times[name].append(measured)
        return measured["bare"]

    trials = [partial(time_with_kept_handle, name) for name in sites]
    ours, peer, *_others = interleaved(_DISPATCH_ROUNDS, *trials)
    title = "`execute` dispatch, our build against the published one"
    row(title, ours, peer, "us", 1.1)

    for name, runs in times.items():
        _report_handle(name, "handle", runs, target=None)
        _report_handle(name, "get_handle", runs, target=1.1 if name == NEWEST else 1.25)


def _run_dispatch(site: Path) -> _DispatchTimes:
    python_path = f"{site}:{os.environ.get('PYTHONPATH', '')}"
    env = {**os.environ, "PYTHONPATH": python_path}
    output = run(sys.executable, REPOSITORY / "qa/dispatch.py", env=env).output
    times: _DispatchTimes = json.loads(output.splitlines()[-1])
    return times


def _report_handle(
    frontend: str, way: str, runs: list[_DispatchTimes], *, target: float | None
) -> None:
    """Print the run in which one way to get a handle has its median ratio."""
    by_ratio = sorted(runs, key=lambda times: times[way] / times["bare"])
    median = by_ratio[len(by_ratio) // 2]
    title = f"{frontend}: `{way}()` against a kept handle"
    row(title, median[way], median["bare"], "us", target)


def _unpack_frontend(root: Path, work: Path, site: Path, **settings: object) -> Path:
    """Unpack the wheel of the project at `root` into `site`, and return `site`."""
    wheel = cudnn_vendor_build.build_wheel(
        work / "wheels", root=root, python=None, **settings
    )
    zipfile.ZipFile(wheel).extractall(site)
    return site
