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
    "--python": {"metavar": "EXE", "help": "an interpreter, its version, or an environment"},
}
_EVERYWHERE = ("--root", "--json", "-v --verbose", "-q --quiet")
_PINNED = ("--source", "--allow-unpinned")
_FETCHING = ("--cache-dir", "--offline")
_BUILDING = (
    *_PINNED,
    *_FETCHING,
    *("--prebuilt", "--jobs", "--profile", "--build-isolation", "--remote-cache", "--push"),
)


_HELP = """\
set up
  init      pin a frontend, and prepare a framework for it
  check     compare the project, and what is installed, with the pin
build and install
  install   install the pinned frontend
  wheel     put its wheel in a folder
  headers   print the folder of its C++ headers
  version   print its version
  fetch     fill the cache for `install --offline`
patch and upgrade
  patch     edit, save or add a patch
  diff      show what an upgrade removes or changes
  pin       move the pin if asked, and write the lock
release
  release   assemble a wheelhouse
  verify    check a wheelhouse, a wheel or an sdist
diagnose
  doctor    show which frontend and backend load, and what is wrong
  cache     list or prune the local cache
"""
_EPILOG = """\
example:
  cudnn-vendor init 1.35.1 --shim src/mine
  cudnn-vendor install
  cudnn-vendor diff latest --used-by src

exit codes: 0 fine, 1 a check found a problem, 2 usage or settings, 3 source,
4 toolchain, 5 build, 6 install
"""


class _Version(argparse.Action):
    """Reads the metadata only when asked, since that is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *unused: object) -> None:
        from .._system import own

        print(f"cudnn-vendor {own.version()}")
        parser.exit()


def _command(group: Any, name: str, *flags: str, summary: str = "") -> argparse.ArgumentParser:
    """A top command's summary is its line in the help."""
    listed = {"help": summary} if summary else {}
    summary = summary or _HELP.partition(f"\n  {name} ")[2].partition("\n")[0].strip()
    command: argparse.ArgumentParser = group.add_parser(
        name.split()[-1], description=summary, allow_abbrev=False, **listed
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
        description=f"Build, ship and import exactly the cuDNN frontend that you pin.\n\n{_HELP}",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print cudnn-vendor's version")
    group = parser.add_subparsers(
        metavar="COMMAND", required=True, help="one of the above; each has --help"
    )

    init = _command(group, "init", "--source", *_FETCHING, "--python")
    init.add_argument("version", nargs="?", metavar="VERSION", help="pin a published release")
    summary = "put the shim, as one file that holds the pin, into a package"
    init.add_argument("--shim", dest="shim_in", metavar="PACKAGE_DIR", help=summary)
    summary = "copy the whole package cudnn_vendor instead"
    init.add_argument("--copy-runtime", metavar="PACKAGE_DIR", help=summary)
    summary = "keep a record of the pin in this package; repeatable"
    init.add_argument(
        "--record-in",
        dest="record",
        action="append",
        default=[],
        metavar="PACKAGE_DIR",
        help=summary,
    )
    _switches(init, uv="have uv build the pinned frontend")
    check = _command(group, "check", *_PINNED, "--prebuilt", "--python")
    _switches(check, no_installed="leave the installed copy out")

    no_deps = "leave out the frontend's requirements"
    _switches(
        _command(group, "install", *_BUILDING, "--python"),
        force="reinstall even if the right build is there",
        init="fetch the submodule if it is empty",
        private="keep the build in the project's .cudnn-vendor folder",
        editable="run the Python files and kernels of the checkout, or of an open patch",
        no_deps=no_deps,
    )
    wheel = _command(group, "wheel", *_BUILDING, "--python")
    wheel.add_argument("folder", nargs="?", default="dist", metavar="DIR", help="default: dist")
    headers = _command(group, "headers", *_PINNED, *_FETCHING, "--prebuilt")
    _switches(headers, cmake_dir="print the folder of a CMake package instead")
    _command(group, "version", *_PINNED)
    _switches(
        _command(group, "fetch", *_PINNED, "--cache-dir", "--prebuilt", "--python"), no_deps=no_deps
    )

    actions = group.add_parser("patch").add_subparsers(metavar="ACTION", required=True)
    for name, summary in (
        ("edit", "print a folder that holds the source, with the patches up to NAME applied"),
        ("save", "turn that folder's edits into patches/NAME.patch, and update the lock"),
    ):
        action = _command(actions, f"patch {name}", "--source", *_FETCHING, summary=summary)
        action.add_argument("name", metavar="NAME", help="the patch's name")
    summary = "carry an upstream commit, or a patch file"
    add = _command(actions, "patch add", "--source", *_FETCHING, summary=summary)
    add.add_argument("origin", metavar="REF_OR_FILE", help="a whole commit, a branch, or a file")
    add.add_argument("--name", help="the patch's name (default: from the subject or the file)")
    diff = _command(group, "diff", *_FETCHING)
    diff.add_argument(
        "old", nargs="?", metavar="OLD", help="a version, a wheel or a checkout (default: the pin)"
    )
    diff.add_argument("new", metavar="NEW", help="the same, or latest")
    summary = "show only what this code uses, and exit 1 if that breaks; repeatable"
    diff.add_argument("--used-by", action="append", default=[], metavar="PATH", help=summary)
    pin = _command(group, "pin", "--source", *_FETCHING)
    pin.add_argument("target", nargs="?", metavar="VERSION", help="a release, a commit, or latest")
    _switches(pin, refresh="rebase the patches onto the new pin")

    release = _command(group, "release", *_BUILDING)
    release.add_argument("folder", metavar="DIR", help="a folder that is empty or does not exist")
    _pythons(release, "an interpreter to build for; repeatable (default: this one)")
    summary = "include these wheels and sdists"
    release.add_argument(
        "--add", action="extend", nargs="+", default=[], metavar="FILE", help=summary
    )
    verify = _command(group, "verify", *_PINNED, *_FETCHING, "--prebuilt")
    verify.add_argument("path", nargs="?", metavar="PATH", help="optional with --teardown")
    _pythons(verify, "an interpreter for the trial install; repeatable")
    _switches(verify, teardown="test the headers for the use-after-free at exit")

    doctor = _command(group, "doctor", "--source", "--python")
    _switches(doctor, gpu="run a convolution and an attention graph")
    actions = group.add_parser("cache").add_subparsers(metavar="ACTION", required=True)
    _command(actions, "cache list", "--cache-dir", summary="list what the cache holds")
    prune = _command(
        actions, "cache prune", "--cache-dir", summary="remove the least recently used"
    )
    prune.add_argument("--cache-limit", metavar="SIZE", help="the size to get under, such as 2GB")
    _switches(prune, all="remove everything that is not in use")
    return parser
