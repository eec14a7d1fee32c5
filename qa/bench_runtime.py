"""Benchmarks of the shim, and of dispatch on a GPU."""

from __future__ import annotations

import json
import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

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

_ONCE = "import time; start = time.perf_counter()\n{}\nprint(1e3 * (time.perf_counter() - start))"
_BY_HAND = """
from importlib.metadata import version
from packaging.version import Version
assert not Version(version("nvidia-cudnn-frontend")) >= Version("99")
"""
_REPEATED = """
import functools, timeit
from {2} import *
frontend = Frontend(__file__)
cached = functools.lru_cache(lambda *args, **kwargs: True)
best = lambda call: min(timeit.repeat(call, globals=globals(), number=100_000, repeat=7)) * 1e4
assert {0}
print(best({0!r}), best({1!r}))
"""
_GATES = (
    'cudnn_frontend_version_at_least("1.0")',
    'frontend.supports(frontend=">=1", symbols=["pygraph"])',
    'supports(frontend=">=1", symbols=["pygraph"])',
)


def _unpack(root: Path, work: Path, site: Path, **settings: object) -> Path:
    wheel = cudnn_vendor_build.build_wheel(
        work / "wheels", root=root, python=None, **settings
    )
    zipfile.ZipFile(wheel).extractall(site)
    return site


def runtime(checkout: Path, work: Path) -> None:
    """In an environment with no pip, no setuptools and no torch, which would flatter the ratios."""
    root, python = copy_project(checkout, work / "framework"), work / "bare/bin/python"
    (root / "pyproject.toml").write_text('[tool.cudnn-vendor]\nprofile = "fast"\n')
    run(sys.executable, "-m", "venv", "--without-pip", work / "bare")
    site = _unpack(root, work, next(work.glob("bare/lib/*/site-packages")))
    for package in (
        REPOSITORY / "runtime/cudnn_vendor",
        Path(packaging.__file__).parent,
    ):
        shutil.copytree(package, site / package.name)
    record = delivery.Delivery(Context(_settings.load(root, {})), root).record()
    disk.write_tree(site / "installed", {"cudnn-frontend.json": record})
    one_file = shims.with_pin(shim_joiner.joined(), shims.record_in(record, ""), "")
    disk.write_tree(site, {"one_file.py": one_file, "plain/empty.txt": b""})
    run(python, "-m", "compileall", "-q", site)

    def script(folder: Path, code: str) -> list[float]:
        (folder / "script.py").write_text(code)
        return list(map(float, run(python, folder / "script.py").output.split()))

    def once(folder: Path, code: str) -> Callable[[], float]:
        return lambda: script(folder, _ONCE.format(code))[0]

    gate = 'import {0}\nassert not {0}.supports(frontend=">=99")'
    load = "import {0}\n{0}.import_cudnn_frontend()"
    for name, shim, folder in (
        ("one file", "one_file", site / "plain"),
        ("package, installed", "cudnn_vendor", site / "installed"),
        ("package, source checkout", "cudnn_vendor", root),
    ):
        ours, peer = interleaved(
            40, once(folder, gate.format(shim)), once(folder, _BY_HAND)
        )
        row(f"first gate, False by version; {name}", ours, peer, "ms", 1.5)
        ours, peer = interleaved(
            40, once(folder, load.format(shim)), once(folder, "import cudnn")
        )
        row(f"first import; {name}", ours, peer, "ms", None)
    for shim, call in product(("one_file", "cudnn_vendor"), _GATES):
        cached = "cached(" + call.partition("(")[2].replace("[", "(").replace("]", ",)")
        ours, peer = script(root, _REPEATED.format(call, cached, shim))
        row(f"repeated `{call}`; {shim}", ours, peer, "ns", 20)


def gpu(checkout: Path, work: Path) -> None:
    root = copy_project(checkout, work / "dispatch")
    if (work / "cold/cache").exists():  # spare a second compile
        os.environ["CUDNN_VENDOR_CACHE_DIR"] = str(work / "cold/cache")
    sites = (
        _unpack(root, work, work / "ours"),
        _unpack(root, work, work / "theirs", prebuilt=True),
    )
    if (sites[1] / "cudnn/cudnn-vendor.json").exists():
        raise SystemExit(
            "the checkout is not a release, so no published wheel can be its peer"
        )
    newest = cudnn_vendor_build.build_wheel(work / "wheels", root=work, version=NEWEST)
    zipfile.ZipFile(newest).extractall(work / "newest")
    dispatch({"our build": sites[0], "published": sites[1], NEWEST: work / "newest"})


def dispatch(sites: dict[str, Path]) -> None:
    """Time a dispatch with each unpacked frontend. The first is ours, and the second its peer."""
    times: dict[str, list[dict[str, float]]] = {name: [] for name in sites}

    def bare(name: str) -> float:
        env = {
            **os.environ,
            "PYTHONPATH": f"{sites[name]}:{os.environ.get('PYTHONPATH', '')}",
        }
        done = run(sys.executable, REPOSITORY / "qa/dispatch.py", env=env)
        times[name].append(json.loads(done.output.splitlines()[-1]))
        return times[name][-1]["bare"]

    ours, peer, *_ = interleaved(5, *(partial(bare, name) for name in sites))
    row(
        "`execute` dispatch, our build against the published one", ours, peer, "us", 1.1
    )
    for name, results in times.items():
        target = 1.1 if name == NEWEST else 1.25
        for way in ("handle", "get_handle"):
            middle = sorted(results, key=lambda each: each[way] / each["bare"])[
                len(results) // 2
            ]
            row(
                f"{name}: `{way}()` against a kept handle",
                middle[way],
                middle["bare"],
                "us",
                target if way == "get_handle" else None,
            )
