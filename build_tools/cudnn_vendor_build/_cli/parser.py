"""The subcommands and their flags. A flag named after a setting overrides that setting."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from .._system import own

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
  run       run a command with other frontends and backends
  bisect    find the release or the commit where a command's result changes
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


def _value(metavar: str, summary: str, **more: object) -> dict[str, Any]:
    return {"metavar": metavar, "help": summary, **more}


def _values(metavar: str, summary: str, **more: object) -> dict[str, Any]:
    return _value(
        metavar, f"{summary}; repeatable", action="append", default=[], **more
    )


def _switch(summary: str, *, setting: bool = False) -> dict[str, Any]:
    return {
        "action": "store_true",
        "default": None if setting else False,
        "help": summary,
    }


def _folder(text: str) -> str:
    return text if "://" in text else os.path.abspath(text)


_EVERYWHERE = {
    "--root": _value(
        "DIR", "the project (default: the nearest one)", type=os.path.abspath
    ),
    "--json": _switch("print the result as JSON"),
    "-v --verbose": _switch("show commands, their output and tracebacks"),
    "-q --quiet": _switch("show only results, warnings and errors"),
}
_SOURCE = {"--source": _value("DIR", "the frontend's checkout", type=os.path.abspath)}
_CACHE = {"--cache-dir": _value("DIR", "the local cache", type=os.path.abspath)}
_PYTHON = {"--python": _value("EXE", "an interpreter, its version, or an environment")}
_PREBUILT = {
    "--prebuilt": _switch("take the published wheel if it is the pin", setting=True)
}
_NO_DEPS = {"--no-deps": _switch("leave out the frontend's requirements")}
_NAME = {"name": _value("NAME", "the patch's name")}
_PINNED = _SOURCE | {
    "--allow-unpinned": _switch("accept a moved checkout", setting=True)
}
_FETCHING = _CACHE | {"--offline": _switch("download nothing", setting=True)}
_CHANGING = _SOURCE | _FETCHING
_RUNNING = (
    _FETCHING
    | _PYTHON
    | {"words": _value("COMMAND", "what to run, after `--`", nargs="+")}
)
_READING = _PINNED | _FETCHING | _PREBUILT
_BUILDING = _READING | {
    "--jobs": _value("N", "compilers at once (default: from cores and memory)"),
    "--profile": _value("NAME", "fast (the default), or upstream"),
    "--build-isolation": {
        "action": argparse.BooleanOptionalAction,
        "help": "always, or never, build in a private environment",
    },
    "--remote-cache": _value(
        "URL", "a folder, or an s3://, gs:// or https:// URL", type=_folder
    ),
    "--push": _switch("upload the build to the remote cache", setting=True),
}
_COMMANDS: dict[str, dict[str, dict[str, Any]]] = {
    "init": {
        "version": _value("VERSION", "pin a published release", nargs="?"),
        "--shim": _value("PACKAGE_DIR", "put the shim into a package", dest="shim_in"),
        "--record-in": _values(
            "PACKAGE_DIR", "keep a record of the pin there", dest="record"
        ),
        "--uv": _switch("have uv build the pinned frontend"),
        **(_CHANGING | _PYTHON),
    },
    "check": _PINNED
    | _PREBUILT
    | _PYTHON
    | {"--no-installed": _switch("check only the project")},
    "install": {
        "--force": _switch("reinstall even if the right build is there"),
        "--init": _switch("fetch the submodule if it is empty"),
        "--private": _switch("keep the build in the project's .cudnn-vendor folder"),
        "--editable": _switch(
            "run the Python files and kernels of the checkout or an open patch"
        ),
        **(_NO_DEPS | _BUILDING | _PYTHON),
    },
    "wheel": {
        "folder": _value("DIR", "default: dist", nargs="?", default="dist"),
        **(_BUILDING | _PYTHON),
    },
    "headers": {
        "--cmake-dir": _switch("print the folder of a CMake package instead"),
        **_READING,
    },
    "version": _PINNED,
    "fetch": _PINNED | _CACHE | _PREBUILT | _PYTHON | _NO_DEPS,
    "patch edit": _NAME | _CHANGING,
    "patch save": _NAME | _CHANGING,
    "patch add": {
        "origin": _value("REF_OR_FILE", "a whole commit, a branch, or a file"),
        "--name": _value(
            "NAME", "the patch's name (default: from the subject or the file)"
        ),
        **_CHANGING,
    },
    "diff": {
        "old": _value(
            "OLD", "a version, a wheel or a checkout (default: the pin)", nargs="?"
        ),
        "new": _value("NEW", "the same, or latest"),
        "--used-by": _values(
            "PATH", "show only what this code uses, and exit 1 if that breaks"
        ),
        **_FETCHING,
    },
    "run": {
        "--frontend": _values(
            "WHICH", "a version, range, tag, commit or word such as latest"
        ),
        "--backend": _values(
            "WHICH", "a version or a specifier (default: the installed one)"
        ),
        **_RUNNING,
    },
    "bisect": {
        "old": _value("OLD", "a version, a tag or a commit; pin, lowest"),
        "new": _value("NEW", "the same, or latest"),
        "--backend": _switch("OLD and NEW are backends"),
        **_RUNNING,
    },
    "pin": {
        "target": _value("VERSION", "a release, a commit, or latest", nargs="?"),
        "--refresh": _switch("rebase the patches onto the new pin"),
        "--follow": _switch(
            "move the pin to what a bot changed, and rebase the patches"
        ),
        **_CHANGING,
    },
    "release": {
        "folder": _value("DIR", "a folder that is empty or does not exist"),
        "--python": _values("EXE", "an interpreter to build for (default: this one)"),
        "--add": _value(
            "FILE", "wheels and sdists to add", action="extend", nargs="+", default=[]
        ),
        **_BUILDING,
    },
    "verify": {
        "path": _value("PATH", "optional with --teardown", nargs="?"),
        "--python": _values("EXE", "an interpreter for the trial install"),
        "--teardown": _switch("test the headers for the use-after-free at exit"),
        **_READING,
    },
    "doctor": {
        "--gpu": _switch("run a convolution and an attention graph"),
        **_SOURCE,
        **_PYTHON,
    },
    "cache list": _CACHE,
    "cache prune": {
        "--cache-limit": _value("SIZE", "the size to get under, such as 2GB"),
        "--all": _switch("remove everything that is not in use"),
        **_CACHE,
    },
}
_ACTIONS = {
    "patch edit": "print a folder that holds the source, with the patches up to NAME applied",
    "patch save": "turn that folder's edits into patches/NAME.patch, and update the lock",
    "patch add": "carry an upstream commit, or a patch file",
    "cache list": "list what the cache holds",
    "cache prune": "remove the least recently used",
}


def build(argv: Sequence[str] = ()) -> argparse.ArgumentParser:
    """With only the command that `argv` names, if it names one: an idle install feels the rest."""
    parser = argparse.ArgumentParser(
        prog="cudnn-vendor",
        description=f"Build, ship and import exactly the cuDNN frontend that you pin.\n\n{_HELP}",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if not (named := [name for name in _COMMANDS if name.split()[0] in argv[:1]]):
        parser.add_argument(
            "--version", action="version", version=f"cudnn-vendor {own.version()}"
        )
    groups = {
        "": parser.add_subparsers(
            metavar="COMMAND", required=True, help="each has --help"
        )
    }
    for name in named or _COMMANDS:
        top, _, word = name.rpartition(" ")
        if top not in groups:
            groups[top] = (
                groups[""]
                .add_parser(top)
                .add_subparsers(metavar="ACTION", required=True)
            )
        summary = (
            _ACTIONS.get(name) or _HELP.partition(f"\n  {name} ")[2].partition("\n")[0]
        )
        listed: dict[str, Any] = {"help": summary} if top else {}
        command = groups[top].add_parser(
            word, description=summary, allow_abbrev=False, **listed
        )
        command.set_defaults(command=name)
        for flag, options in (_COMMANDS[name] | _EVERYWHERE).items():
            command.add_argument(*flag.split(), **options)
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """All that follows `--` in `run` and `bisect` is the user's command, further `--` included."""
    if (
        "--" not in argv
        or argv[0] not in ("run", "bisect")
        or not argv[argv.index("--") + 1 :]
    ):
        return build(argv).parse_args(argv)
    arguments = build(argv).parse_args([*argv[: argv.index("--")], "--", "COMMAND"])
    arguments.words = argv[argv.index("--") + 1 :]
    return arguments
