"""Measure cudnn-vendor and its peers side by side, on a project's checkout of the frontend.

Run it on an idle machine. It prints the tables of docs/performance.md.
"""

from __future__ import annotations

import argparse
import platform
import tempfile
from pathlib import Path

import bench_build
import bench_runtime
from cudnn_vendor_build import CudnnVendorError, _settings
from cudnn_vendor_build._source import pinned

PARTS = {
    "cold": bench_build.cold,
    "identical": bench_build.identical,
    "install": bench_build.install,
    "scaling": bench_build.scaling,
    "runtime": bench_runtime.runtime,
    "gpu": bench_runtime.gpu,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all but gpu)")
    parser.add_argument("--root", help="the project (default: the nearest one)")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    try:
        source = pinned.resolve(_settings.load(arguments.root, {}))
    except CudnnVendorError as error:
        raise SystemExit(f"error: {error}") from None
    if not source.checkout or not source.commit:
        raise SystemExit("error: the benchmarks need a git checkout of the frontend")

    print(f"cuDNN frontend {source.version}, Python {platform.python_version()}\n")
    print("| Work | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        for name in arguments.parts or [name for name in PARTS if name != "gpu"]:
            PARTS[name](source.checkout, Path(work))


if __name__ == "__main__":
    main()
