"""Measure cudnn-vendor and its peers side by side.

Run it on an idle machine. It prints the tables of docs/performance.md.
"""

import argparse
import platform
import tempfile
from pathlib import Path

import bench_audit
import bench_build
import bench_install
import bench_runtime
from cudnn_vendor_build import CudnnVendorError, _settings
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._pin import resolve

ON_PUBLISHED_WHEELS = {
    "audit": bench_audit.audit,
    "install": bench_install.install,
    "run": bench_install.run_step,
    "scaling": bench_install.scaling,
    "uv": bench_install.uv_sync,
}
ON_THE_CHECKOUT = {
    "cold": bench_build.cold,
    "identical": bench_build.identical,
    "runtime": bench_runtime.runtime,
    "gpu": bench_runtime.gpu,
}
PARTS = [*ON_THE_CHECKOUT, *ON_PUBLISHED_WHEELS]
DEFAULT_PARTS = [name for name in PARTS if name != "gpu"]


def main() -> None:
    """Print the table's heading, and then run each part for its rows."""
    arguments = _parse_arguments()
    print(f"Python {platform.python_version()}\n")
    print("| Work | Ours | Peer | Ratio | Target |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        for name in arguments.parts or DEFAULT_PARTS:
            if name in ON_THE_CHECKOUT:
                ON_THE_CHECKOUT[name](_checkout(arguments.root), Path(work))
            else:
                ON_PUBLISHED_WHEELS[name](Path(work))


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all but gpu)"
    )
    parser.add_argument(
        "--root", help="the project with the checkout (default: the nearest one)"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    return arguments


def _checkout(root: str | None) -> Path:
    try:
        pin = resolve.resolve(Context(_settings.load(root, {})))
    except CudnnVendorError as error:
        raise SystemExit(f"error: {error}") from None
    if not pin.folder or not pin.commit:
        raise SystemExit("error: this benchmark needs a git checkout of the frontend")
    return pin.folder


if __name__ == "__main__":
    main()
