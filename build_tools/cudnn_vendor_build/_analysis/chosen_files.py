"""Choose the files whose change `diff --patch` prints."""

import posixpath
import re
from difflib import get_close_matches
from typing import NamedTuple

from cudnn_vendor._checkouts import CHECKOUT_INIT, CHECKOUT_VERSION_HEADER

from .._pin import trees
from .._pin.trees import Tree
from .._system import report
from .._system.errors import SettingsError, bullets, first_few
from .sides import Side, comparable_files

_WHOLE_TREE = "."
_TOP_FOLDERS = ("python", "cudnn", "include")
_MOST_LISTED = 10
_NEAR_ENOUGH = 0.85
_SEE_THE_FILES = "Leave out --patch to see which files differ."
_LINE_NUMBER = re.compile(r"(:\d+)+:?$")
_VERSION_LINE = re.compile(
    rb"""
    ^(?P<start>
        __version__
        | \#define [ ]+ CUDNN_FRONTEND_(MAJOR|MINOR|PATCH)_VERSION
    )\b.*
    """,
    re.MULTILINE | re.VERBOSE,
)


class Chosen(NamedTuple):
    """The same files before and after. Each differs, or only one side has it."""

    old: Tree
    new: Tree


def under(paths: list[str], old: Side, new: Side) -> Chosen:
    """Return the files that differ under some paths. Each path has to hold one."""
    before, after = comparable_files(old, new)
    has_source = old.has_source and new.has_source
    known = _with_folders({*before, *after})
    span = f"{old.build.version} and {new.build.version}"
    unversioned = with_version_of(before, after)

    names: set[str] = set()
    for path in paths:
        place = _place_of(path, known)
        if not place:
            raise SettingsError(
                f"{span} have no file or folder {path}",
                _advice(path, known, has_source=has_source),
            )
        differing = _part(before, place).differing(_part(unversioned, place))
        if not differing:
            has_version = _part(before, place).differing(_part(after, place))
            except_version = ", apart from the version number" if has_version else ""
            raise SettingsError(
                f"{place} is the same in {span}{except_version}",
                _SEE_THE_FILES,
            )
        names.update(differing)

    chosen = Chosen(
        before.only(names.__contains__), unversioned.only(names.__contains__)
    )
    _refuse_binary_files(chosen)
    if chosen.new.differing(after.only(names.__contains__)):
        report.note("The patch leaves the frontend's version number as it is.")
    return chosen


def _with_folders(names: set[str]) -> set[str]:
    known = {_WHOLE_TREE}
    for name in names:
        while name and name not in known:
            known.add(name)
            name = posixpath.dirname(name)
    return known


def _part(files: Tree, place: str) -> Tree:
    """Return one file of a tree, or one folder."""
    if place == _WHOLE_TREE:
        return files
    return files.only(lambda name: f"{name}/".startswith(f"{place}/"))


def _place_of(given: str, known: set[str]) -> str | None:
    """Return the source tree's path for one from a wheel, a traceback or a log."""
    if not given.strip():
        raise SettingsError("--patch got an empty path", "Give a file or a folder.")
    path = posixpath.normpath(_LINE_NUMBER.sub("", given))
    for spelling in _spellings(path):
        if spelling in known:
            return spelling

    # It may be only the end of a path, as in an #include.
    longer = sorted(name for name in known if name.endswith(f"/{path}"))
    if len(longer) == 1:
        return longer[0]
    if longer:
        raise SettingsError(
            f"{given} could be any of {len(longer)} paths:"
            + bullets(longer[:_MOST_LISTED]),
            "Give one of them in full.",
        )
    return None


def _advice(path: str, known: set[str], *, has_source: bool) -> str:
    nearest = get_close_matches(_spellings(path)[-1], known, n=1, cutoff=_NEAR_ENOUGH)
    if nearest:
        return f"Did you mean `{nearest[0]}`?"
    if has_source:
        return _SEE_THE_FILES
    return (
        f"{_SEE_THE_FILES} A wheel has only the package and the headers. "
        "For other source files, name both sides by their tags, such as v1.23.0."
    )


def _spellings(path: str) -> list[str]:
    """Return a path, and then each end of it that starts at a top folder."""
    parts = path.split("/")
    spellings = [path]
    for index, part in enumerate(parts):
        if part in _TOP_FOLDERS:
            end = "/".join(parts[index:])
            spellings.append(f"python/{end}" if part == "cudnn" else end)
        if parts[0] in _TOP_FOLDERS:
            break
    return spellings


def with_version_of(old: Tree, new: Tree) -> Tree:
    """Return the new files, with the old lines that state the version."""
    changes = {}
    for name in (CHECKOUT_INIT, CHECKOUT_VERSION_HEADER):
        old_text, new_text = trees.text(old, name), trees.text(new, name)
        if old_text and new_text:
            changes[name] = _with_version_lines_of(old_text, new_text)
    return new.changed(changes)


def _with_version_lines_of(old: bytes, new: bytes) -> bytes:
    old_lines = {line["start"]: line[0] for line in _VERSION_LINE.finditer(old)}
    return _VERSION_LINE.sub(lambda line: old_lines.get(line["start"], line[0]), new)


def _refuse_binary_files(chosen: Chosen) -> None:
    binary = {name for side in chosen for name in side if b"\0" in side[name]}
    if binary:
        raise SettingsError(
            f"a patch cannot hold a binary file: {first_few(sorted(binary))}",
            "Give --patch the other files, or folders that hold none.",
        )
