"""The subcommands and their flags. A flag named after a setting overrides that setting."""

from __future__ import annotations

import argparse
import os
from typing import Any

_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
_PATH: dict[str, Any] = {"metavar": "DIR", "type": os.path.abspath}

_FLAGS: dict[str, dict[str, Any]] = {
    "--root": {
        **_PATH,
        "help": "the project (default: the nearest at or above the working folder)",
    },
    "--json": {"action": "store_true", "help": "print the result as JSON"},
    "-v --verbose": {"action": "store_true", "help": "show commands, their output and tracebacks"},
    "-q --quiet": {"action": "store_true", "help": "show only results, warnings and errors"},
    "--source": {**_PATH, "help": "the frontend's checkout"},
    "--cache-dir": {**_PATH, "help": "the local cache"},
    "--offline": {**_SWITCH, "help": "download nothing"},
    "--allow-unpinned": {**_SWITCH, "help": "accept a checkout that the gitlink or lock rejects"},
    "--prebuilt": {**_SWITCH, "help": "take the published wheel when it is provably the pin"},
    "--jobs": {"metavar": "N", "help": "compilers at once (default: from cores and memory)"},
    "--profile": {"metavar": "NAME", "help": "fast (the default), or upstream"},
    "--build-isolation": {
        "action": argparse.BooleanOptionalAction,
        "help": "always, or never, build in a private environment",
    },
    "--remote-cache": {
        "metavar": "URL",
        "type": lambda text: text if "://" in text else os.path.abspath(text),
        "help": "a shared folder, or an s3://, gs:// or https:// URL",
    },
    "--push": {**_SWITCH, "help": "upload the build to the remote cache"},
    "--python": {"metavar": "EXE", "help": "the interpreter or environment (default: this one)"},
}
_EVERYWHERE = ("--root", "--json", "-v --verbose", "-q --quiet")
_PINNED = ("--source", "--allow-unpinned")
_FETCHING = ("--cache-dir", "--offline")
_BUILDING = (
    *_PINNED,
    *_FETCHING,
    *("--prebuilt", "--jobs", "--profile", "--build-isolation", "--remote-cache", "--push"),
)


def _command(group: Any, name: str, summary: str, *flags: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = group.add_parser(
        name.split()[-1], help=summary, description=summary, allow_abbrev=False
    )
    command.set_defaults(command=name)
    for flag in (*flags, *_EVERYWHERE):
        command.add_argument(*flag.split(), **_FLAGS[flag])
    return command


def _switches(command: argparse.ArgumentParser, **summaries: str) -> None:
    for name, summary in summaries.items():
        command.add_argument("--" + name.replace("_", "-"), action="store_true", help=summary)


def _pythons(command: argparse.ArgumentParser, summary: str) -> None:
    command.add_argument("--python", action="append", default=[], metavar="EXE", help=summary)


def build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cudnn-vendor",
        description="Build, ship and import exactly the cuDNN frontend that your project pins.",
        epilog="exit codes: 0 fine, 1 a check found a problem, 2 usage or settings, 3 source, "
        "4 toolchain, 5 build, 6 install",
        allow_abbrev=False,
    )
    group = parser.add_subparsers(metavar="COMMAND", required=True)
    _command(group, "version", "print the pinned version", *_PINNED)

    summary = "compare checkout, gitlink, lock, patches and installed copy"
    check = _command(group, "check", summary, *_PINNED, "--prebuilt", "--python")
    _switches(check, no_installed="leave the installed copy out")

    wheel = _command(group, "wheel", "put the wheel in a folder", *_BUILDING, "--python")
    wheel.add_argument("folder", nargs="?", default="dist", metavar="DIR", help="default: dist")

    install = _command(group, "install", "install the pinned frontend", *_BUILDING, "--python")
    _switches(
        install,
        force="reinstall even if the right build is there",
        init="fetch the submodule if it is empty",
        private="keep the build in the project's .cudnn-vendor folder",
        no_deps="do not install the frontend's requirements",
    )

    summary = "show which frontend and backend load, and what is wrong"
    doctor = _command(group, "doctor", summary, "--source", "--python")
    _switches(doctor, gpu="run a convolution and an attention graph")

    pin = _command(
        group, "pin", "move the pin if asked, and write the lock", "--source", *_FETCHING
    )
    pin.add_argument("target", nargs="?", metavar="VERSION", help="a release, or a commit")

    diff = _command(group, "diff", "show what an upgrade removes or changes", *_FETCHING)
    for name in ("old", "new"):
        diff.add_argument(name, metavar=name.upper(), help="a version, a wheel or a checkout")

    summary = "print the include folder of the pinned, patched frontend"
    headers = _command(group, "headers", summary, *_PINNED, *_FETCHING, "--prebuilt")
    _switches(headers, cmake_dir="print the folder of a CMake package instead")

    init = _command(group, "init", "set a framework up", "--source", *_FETCHING)
    init.add_argument("version", nargs="?", metavar="VERSION", help="pin a published release")
    init.add_argument("--copy-runtime", metavar="PACKAGE_DIR", help="copy the shim into a package")

    release = _command(group, "release", "assemble a wheelhouse", *_BUILDING)
    release.add_argument("folder", metavar="DIR", help="a folder that is empty or does not exist")
    _pythons(release, "an interpreter to build for; repeatable (default: this one)")
    release.add_argument(
        "--add", action="extend", nargs="+", default=[], metavar="WHEEL", help="include these"
    )

    summary = "check a wheelhouse or a wheel"
    verify = _command(group, "verify", summary, *_PINNED, *_FETCHING, "--prebuilt")
    verify.add_argument("path", nargs="?", metavar="PATH", help="optional with --teardown")
    _pythons(verify, "an interpreter for the trial install; repeatable")
    _switches(verify, teardown="test the headers for the use-after-free at exit")

    cache = group.add_parser("cache", help="list or prune the local cache")
    actions = cache.add_subparsers(metavar="ACTION", required=True)
    _command(actions, "cache list", "list what the cache holds", "--cache-dir")
    prune = _command(actions, "cache prune", "remove the least recently used", "--cache-dir")
    prune.add_argument("--cache-limit", metavar="SIZE", help="the size to get under, such as 2GB")
    _switches(prune, all="remove everything that is not in use")
    return parser
