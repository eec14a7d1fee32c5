"""The arguments of each subcommand. A flag named after a setting overrides it."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from contextlib import suppress


def for_init(parser: ArgumentParser) -> None:
    """Add the arguments of `init`."""
    parser.add_argument(
        "version", metavar="VERSION", nargs="?", help="pin a published release"
    )
    # Under their own names, these two would override the settings that they add to.
    parser.add_argument(
        "--shim",
        metavar="PACKAGE_DIR",
        dest="shim_in",
        help="put the shim into a package",
    )
    _repeatable(
        parser,
        "--record-in",
        "PACKAGE_DIR",
        "keep a record of the pin there",
        dest="record",
    )
    _switch(parser, "--uv", "have uv build the pinned frontend")
    _changing_the_pin(parser)
    _python(parser)


def for_check(parser: ArgumentParser) -> None:
    """Add the arguments of `check`."""
    _finding_the_pin(parser)
    _prebuilt(parser)
    _python(parser)
    _switch(parser, "--no-installed", "check only the project")


def for_install(parser: ArgumentParser) -> None:
    """Add the arguments of `install`."""
    _switch(parser, "--force", "reinstall even if the right build is there")
    _switch(parser, "--init", "fetch the submodule if it is empty")
    _switch(parser, "--private", "keep the build in the project's .cudnn-vendor folder")
    _switch(
        parser,
        "--editable",
        "run the Python files and kernels of the checkout or an open patch",
    )
    _no_deps(parser)
    _building(parser)
    _python(parser)


def for_wheel(parser: ArgumentParser) -> None:
    """Add the arguments of `wheel`."""
    parser.add_argument(
        "folder", metavar="DIR", nargs="?", default="dist", help="default: dist"
    )
    _building(parser)
    _python(parser)


def for_headers(parser: ArgumentParser) -> None:
    """Add the arguments of `headers`."""
    _switch(parser, "--cmake-dir", "print the folder of a CMake package instead")
    _reading_the_source(parser)


def for_version(parser: ArgumentParser) -> None:
    """Add the arguments of `version`."""
    _finding_the_pin(parser)


def for_fetch(parser: ArgumentParser) -> None:
    """Add the arguments of `fetch`."""
    _finding_the_pin(parser)
    _cache_dir(parser)
    _prebuilt(parser)
    _python(parser)
    _no_deps(parser)


def for_named_patch(parser: ArgumentParser) -> None:
    """Add the arguments of `patch edit`, `patch save` and `patch drop`."""
    parser.add_argument("name", metavar="NAME", help="the patch's name")
    _changing_the_pin(parser)


def for_patch_add(parser: ArgumentParser) -> None:
    """Add the arguments of `patch add`."""
    parser.add_argument(
        "origin", metavar="REF_OR_FILE", help="a whole commit, a branch, or a file"
    )
    parser.add_argument(
        "--name",
        metavar="NAME",
        help="the patch's name (default: from the subject or the file)",
    )
    _changing_the_pin(parser)


def for_diff(parser: ArgumentParser) -> None:
    """Add the arguments of `diff`."""
    parser.add_argument(
        "old",
        metavar="OLD",
        nargs="?",
        help="a version, a wheel, a checkout or a word such as lowest (default: pin)",
    )
    parser.add_argument("new", metavar="NEW", help="the same, such as latest")
    _repeatable(
        parser,
        "--used-by",
        "PATH",
        "show only what this code uses, and exit 1 if that breaks",
    )
    _repeatable(
        parser,
        "--patch",
        "PATH",
        "print the change to this file or folder of the frontend, as a patch",
    )
    _downloading(parser)


def for_audit(parser: ArgumentParser) -> None:
    """Add the arguments of `audit`."""
    parser.add_argument(
        "paths", metavar="PATH", nargs="*", help="the code (default: the project)"
    )
    parser.add_argument(
        "--frontend",
        metavar="RANGE",
        help="the releases to check (default: accept, or the project's requirement)",
    )
    parser.add_argument(
        "--backend",
        metavar="RANGE",
        help="the backends that you support, to find checks that cannot fail",
    )
    _downloading(parser)


def for_run(parser: ArgumentParser) -> None:
    """Add the arguments of `run`."""
    _repeatable(
        parser,
        "--frontend",
        "WHICH",
        "a version, range, tag, commit or word such as latest",
    )
    _repeatable(
        parser,
        "--backend",
        "WHICH",
        "a version or a specifier (default: the installed one)",
    )
    _repeatable(
        parser,
        "--dsl",
        "WHICH",
        "a version or a specifier of the CuTe DSL, lowest or latest",
    )
    _running_a_command(parser)


def for_bisect(parser: ArgumentParser) -> None:
    """Add the arguments of `bisect`."""
    parser.add_argument(
        "old", metavar="OLD", help="a version, a tag or a commit; pin, lowest"
    )
    parser.add_argument("new", metavar="NEW", help="the same, or latest")
    _switch(parser, "--backend", "OLD and NEW are backends")
    _switch(parser, "--dsl", "OLD and NEW are releases of the CuTe DSL")
    parser.add_argument(
        "--match", metavar="REGEX", help="count only a failure whose output matches"
    )
    _switch(parser, "--metric", "find where the number on the last line moves")
    _running_a_command(parser)


def for_pin(parser: ArgumentParser) -> None:
    """Add the arguments of `pin`."""
    parser.add_argument(
        "target", metavar="VERSION", nargs="?", help="a release, a commit, or latest"
    )
    _switch(parser, "--refresh", "rebase the patches onto the new pin")
    _switch(
        parser, "--follow", "move the pin to what a bot changed, and rebase the patches"
    )
    _changing_the_pin(parser)


def for_release(parser: ArgumentParser) -> None:
    """Add the arguments of `release`."""
    parser.add_argument(
        "folder", metavar="DIR", help="a folder that is empty or does not exist"
    )
    _repeatable(
        parser, "--python", "EXE", "an interpreter to build for (default: this one)"
    )
    parser.add_argument(
        "--add",
        metavar="FILE",
        action="extend",
        nargs="+",
        default=[],
        help="wheels and sdists to add",
    )
    _building(parser)


def for_verify(parser: ArgumentParser) -> None:
    """Add the arguments of `verify`."""
    parser.add_argument(
        "path", metavar="PATH", nargs="?", help="optional with --teardown"
    )
    _repeatable(parser, "--python", "EXE", "an interpreter for the trial install")
    _switch(parser, "--teardown", "test the headers for the use-after-free at exit")
    _reading_the_source(parser)


def for_doctor(parser: ArgumentParser) -> None:
    """Add the arguments of `doctor`."""
    _switch(parser, "--gpu", "run a convolution and an attention graph")
    _source(parser)
    _python(parser)


def for_cache_list(parser: ArgumentParser) -> None:
    """Add the arguments of `cache list`."""
    _cache_dir(parser)


def for_cache_prune(parser: ArgumentParser) -> None:
    """Add the arguments of `cache prune`."""
    parser.add_argument(
        "--cache-limit", metavar="SIZE", help="the size to get under, such as 2GB"
    )
    _switch(parser, "--all", "remove everything that is not in use")
    _cache_dir(parser)


def for_every_command(parser: ArgumentParser) -> None:
    """Add the flags that all the subcommands have."""
    _folder(parser, "--root", "the project (default: the nearest one)")
    _switch(parser, "--json", "print the result as JSON")
    parser.add_argument(
        "-v",
        "--verbose",
        action="store_true",
        help="show commands, their output and tracebacks",
    )
    parser.add_argument(
        "-q",
        "--quiet",
        action="store_true",
        help="show only results, warnings and errors",
    )


# Several subcommands share the flags below.


def _finding_the_pin(parser: ArgumentParser) -> None:
    _source(parser)
    _setting_switch(parser, "--allow-unpinned", "accept a moved checkout")


def _changing_the_pin(parser: ArgumentParser) -> None:
    _source(parser)
    _downloading(parser)


def _downloading(parser: ArgumentParser) -> None:
    _cache_dir(parser)
    _setting_switch(parser, "--offline", "download nothing")


def _reading_the_source(parser: ArgumentParser) -> None:
    _finding_the_pin(parser)
    _downloading(parser)
    _prebuilt(parser)


def _building(parser: ArgumentParser) -> None:
    _reading_the_source(parser)
    parser.add_argument(
        "--jobs", metavar="N", help="compilers at once (default: from cores and memory)"
    )
    parser.add_argument(
        "--profile", metavar="NAME", help="fast (the default), or upstream"
    )
    parser.add_argument(
        "--build-isolation",
        action=BooleanOptionalAction,
        help="always, or never, build in a private environment",
    )
    parser.add_argument(
        "--remote-cache",
        metavar="URL",
        type=_url_or_absolute_path,
        help="a folder, or an s3://, gs:// or https:// URL",
    )
    _setting_switch(parser, "--push", "upload the build to the remote cache")


def _running_a_command(parser: ArgumentParser) -> None:
    _downloading(parser)
    _python(parser)
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=_seconds,
        help="stop a step that takes longer, and count it as failed",
    )
    parser.add_argument(
        "words", metavar="COMMAND", nargs="+", help="what to run, after `--`"
    )


def _source(parser: ArgumentParser) -> None:
    _folder(parser, "--source", "the frontend's checkout")


def _cache_dir(parser: ArgumentParser) -> None:
    _folder(parser, "--cache-dir", "the local cache")


def _python(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--python", metavar="EXE", help="an interpreter, its version, or an environment"
    )


def _prebuilt(parser: ArgumentParser) -> None:
    _setting_switch(parser, "--prebuilt", "take the published wheel if it is the pin")


def _no_deps(parser: ArgumentParser) -> None:
    _switch(parser, "--no-deps", "leave out the frontend's requirements")


# Each function below adds one kind of flag.


def _switch(parser: ArgumentParser, flag: str, summary: str) -> None:
    parser.add_argument(flag, action="store_true", help=summary)


def _setting_switch(parser: ArgumentParser, flag: str, summary: str) -> None:
    """Add a switch that leaves its setting alone when it is not given."""
    parser.add_argument(flag, action="store_true", default=None, help=summary)


def _folder(parser: ArgumentParser, flag: str, summary: str) -> None:
    """Add a path that starts at the working folder, and not at the project's."""
    parser.add_argument(flag, metavar="DIR", type=os.path.abspath, help=summary)


def _repeatable(
    parser: ArgumentParser,
    flag: str,
    metavar: str,
    summary: str,
    dest: str | None = None,
) -> None:
    parser.add_argument(
        flag,
        metavar=metavar,
        action="append",
        default=[],
        dest=dest,
        help=f"{summary}; repeatable",
    )


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number of seconds, such as 600")


def _url_or_absolute_path(text: str) -> str:
    return text if "://" in text else os.path.abspath(text)
