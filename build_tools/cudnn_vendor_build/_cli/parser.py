"""List the subcommands, and build the parser and the help from that list."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._system import own
from . import flags


class Subcommand(NamedTuple):
    """A word that the user types, and the function that adds its arguments."""

    name: str
    summary: str
    add_arguments: Callable[[ArgumentParser], None]


class SubcommandGroup(NamedTuple):
    """A word that another must follow, as `save` follows `patch`."""

    name: str
    summary: str
    actions: tuple[Subcommand, ...]


_PATCH_ACTIONS = (
    Subcommand(
        "edit",
        "print a folder that holds the source, with the patches up to NAME applied",
        flags.for_named_patch,
    ),
    Subcommand(
        "save",
        "turn that folder's edits into patches/NAME.patch, and update the lock",
        flags.for_named_patch,
    ),
    Subcommand("add", "carry an upstream commit, or a patch file", flags.for_patch_add),
    Subcommand(
        "drop",
        "take a patch out of the queue, and refresh those after it",
        flags.for_named_patch,
    ),
)
_CACHE_ACTIONS = (
    Subcommand("list", "list what the cache holds", flags.for_cache_list),
    Subcommand("prune", "remove the least recently used", flags.for_cache_prune),
)

# The help lists the subcommands under these headings.
_BY_TASK: dict[str, list[Subcommand | SubcommandGroup]] = {
    "check your code, committing nothing": [
        Subcommand(
            "audit",
            "check the code against every frontend in its range",
            flags.for_audit,
        ),
        Subcommand("diff", "show what an upgrade removes or changes", flags.for_diff),
        Subcommand(
            "run",
            "run a command with other frontends, backends and CuTe DSLs",
            flags.for_run,
        ),
        Subcommand(
            "bisect",
            "find the release or the commit where a command's result changes",
            flags.for_bisect,
        ),
    ],
    "set up": [
        Subcommand(
            "init", "pin a frontend, and prepare a framework for it", flags.for_init
        ),
        Subcommand(
            "check",
            "compare the project, and what is installed, with the pin",
            flags.for_check,
        ),
    ],
    "build and install": [
        Subcommand("install", "install the pinned frontend", flags.for_install),
        Subcommand("wheel", "put its wheel in a folder", flags.for_wheel),
        Subcommand("headers", "print the folder of its C++ headers", flags.for_headers),
        Subcommand("version", "print its version", flags.for_version),
        Subcommand("fetch", "fill the cache for `install --offline`", flags.for_fetch),
    ],
    "patch and upgrade": [
        SubcommandGroup("patch", "edit, save, add or drop a patch", _PATCH_ACTIONS),
        Subcommand("pin", "move the pin if asked, and write the lock", flags.for_pin),
    ],
    "release": [
        Subcommand("release", "assemble a wheelhouse", flags.for_release),
        Subcommand(
            "verify", "check a wheelhouse, a wheel or an sdist", flags.for_verify
        ),
    ],
    "diagnose": [
        Subcommand(
            "doctor",
            "show which frontend and backend load, and what is wrong",
            flags.for_doctor,
        ),
        SubcommandGroup("cache", "list or prune the local cache", _CACHE_ACTIONS),
    ],
}
_BY_NAME = {
    command.name: command for commands in _BY_TASK.values() for command in commands
}

_EPILOG = """\
example:
  cudnn-vendor audit
  cudnn-vendor bisect lowest latest -- pytest
  cudnn-vendor init 1.35.1 --shim src/mine
  cudnn-vendor install

exit codes: 0 fine, 1 a check found a problem, 2 usage or settings, 3 source,
4 toolchain, 5 build, 6 install
"""


def parse(argv: Sequence[str]) -> Namespace:
    """Read the command line, or exit with the usage."""
    parser = build(argv)
    if "--" not in argv or argv[0] not in ("run", "bisect"):
        return parser.parse_args(argv)

    separator = argv.index("--")
    users_command = argv[separator + 1 :]
    if not users_command:
        return parser.parse_args(argv)
    # argparse would drop a further `--` from the user's command, so it gets a stand-in.
    arguments = parser.parse_args([*argv[:separator], "--", "COMMAND"])
    arguments.words = users_command
    return arguments


def build(argv: Sequence[str] = ()) -> ArgumentParser:
    """Return the parser.

    If `argv` names a subcommand, it gets no other: an idle install would feel the rest.
    """
    parser = ArgumentParser(
        prog="cudnn-vendor",
        description=_description(),
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if argv and argv[0] in _BY_NAME:
        commands = [_BY_NAME[argv[0]]]
    else:
        commands = list(_BY_NAME.values())
        version = f"cudnn-vendor {own.version()}"
        parser.add_argument("--version", action="version", version=version)

    choices = parser.add_subparsers(
        metavar="COMMAND", required=True, help="each has --help"
    )
    for command in commands:
        if isinstance(command, SubcommandGroup):
            _fill_group(choices.add_parser(command.name), command)
        else:
            child = choices.add_parser(command.name, allow_abbrev=False)
            _fill(child, command, full_name=command.name)
    return parser


def _fill_group(parser: ArgumentParser, group: SubcommandGroup) -> None:
    choices = parser.add_subparsers(metavar="ACTION", required=True)
    for action in group.actions:
        child = choices.add_parser(action.name, help=action.summary, allow_abbrev=False)
        _fill(child, action, full_name=f"{group.name} {action.name}")


def _fill(parser: ArgumentParser, command: Subcommand, full_name: str) -> None:
    parser.description = command.summary
    parser.set_defaults(command=full_name)
    command.add_arguments(parser)
    flags.for_every_command(parser)


def _description() -> str:
    text = "Build, ship and import exactly the cuDNN frontend that you pin.\n\n"
    for task, commands in _BY_TASK.items():
        text += f"{task}\n"
        for command in commands:
            text += f"  {command.name:<10}{command.summary}\n"
    return text
