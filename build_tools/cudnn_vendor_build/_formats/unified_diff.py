"""Parse and apply unified diffs in memory.

git need not be installed, and `git apply` inside another repository can skip every
file and still exit 0. Context must match exactly: a hunk may move, but there is no
fuzz.

While a diff is parsed, its lines are in a queue. Each `_take_` function removes from
the front what it has understood, so an error is always about the first line left.
"""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

# Each line of a hunk starts with one of these marks.
_CONTEXT = b" "
_REMOVED = b"-"
_ADDED = b"+"
_OPPOSITE = {_CONTEXT: _CONTEXT, _REMOVED: _ADDED, _ADDED: _REMOVED}
_NO_NEWLINE = b"\\"

_GIT_HEADER = b"diff --git "
_OLD_FILE = b"--- "
_NEW_FILE = b"+++ "
_BINARY_FILES = b"Binary files "
_ONLY_IN = b"Only in "

_NO_FILE = b"/dev/null"
# `diff -N` marks an absent file by giving it the epoch, in local time, as its time.
_EPOCH_DATES = (b"1970-01-01 ", b"1969-12-31 ")
# These are git's modes for a symbolic link and for a submodule.
_LINK_MODES = (b" 120000", b" 160000")
# This holds two paths of 4,096 bytes, each quoted in octal.
_LONGEST_HEADER = 40_000
_USUAL_CONTEXT_LINES = 3

_HUNK_HEADER = re.compile(
    rb"""
    @@[ ]
    -(\d{1,9}) (?:,(\d{1,9}))? [ ]   # the old side's start, and its length unless 1
    \+(\d{1,9}) (?:,(\d{1,9}))? [ ]  # the same for the new side
    @@
    """,
    re.VERBOSE,
)
_COMMIT_START = rb"(From|commit) [0-9a-f]{40}"
_RENAME_OR_COPY = rb"(rename|copy) (from|to) (.+)"
_OTHER_GIT_FIELDS = (
    b"old mode ",
    b"new mode ",
    b"new file mode ",
    b"deleted file mode ",
    b"index ",
    b"similarity index ",
    b"dissimilarity index ",
)
_NO_PREFIXES = ("", "")


class HunkLine(NamedTuple):
    """A line that a hunk keeps, removes or adds."""

    mark: bytes
    text: bytes


class Hunk(NamedTuple):
    """A change to some neighbouring lines. Its starts count from 0."""

    old_start: int
    new_start: int
    lines: tuple[HunkLine, ...]
    trimmed: bool = False  # The patch ended before its last lines of context.

    def side(self, mark: bytes) -> list[bytes]:
        """Return the lines before the change, for b"-", or after it, for b"+"."""
        return [line.text for line in self.lines if line.mark in (_CONTEXT, mark)]

    def reversed(self) -> "Hunk":
        """Return the hunk that undoes this one."""
        lines = tuple(HunkLine(_OPPOSITE[mark], text) for mark, text in self.lines)
        return Hunk(self.new_start, self.old_start, lines, self.trimmed)


class FileChange(NamedTuple):
    """What a diff does to one file."""

    old: str | None  # None for a new file
    new: str | None  # None for a deleted one
    hunks: tuple[Hunk, ...] = ()
    # "unsupported" is binary data or a link.
    # "omitted" is a file that diff named, but left out.
    kind: Literal["edit", "rename", "copy", "unsupported", "omitted"] = "edit"
    # git put these before the paths, which come without them. They are None if the
    # patch is not git's.
    prefixes: tuple[str, str] | None = None
    commit: int = 0  # which of the patch's commits it is in
    line: int = 0  # where it starts in the patch, counted from 0

    def reversed(self) -> "FileChange":
        """Return the change that undoes this one."""
        hunks = tuple(hunk.reversed() for hunk in self.hunks)
        return self._replace(old=self.new, new=self.old, hunks=hunks)


def parse(data: bytes) -> list[FileChange]:
    """Return a diff's changes. Raise ValueError, naming the line, if it is damaged."""
    lines = deque(data.removesuffix(b"\n").split(b"\n"))
    total = len(lines)
    try:
        return _take_changes(lines)
    except ValueError as error:
        number = total - len(lines) + 1
        raise ValueError(f"line {number}: {error}") from None


def _take_changes(lines: deque[bytes]) -> list[FileChange]:
    is_from_git = any(line.startswith(_GIT_HEADER) for line in lines)
    changes = []
    commit = 0
    total = len(lines)
    while lines:
        line = total - len(lines)
        if lines[0].startswith(_GIT_HEADER):
            changes.append(_take_git_change(lines)._replace(commit=commit, line=line))
        elif _at_file_header(lines):
            changes.append(_take_file_change(lines)._replace(commit=commit, line=line))
        elif _HUNK_HEADER.match(lines[0]):
            raise ValueError("a hunk does not follow a file's header or another hunk")
        else:
            prose = lines.popleft()
            if re.match(_COMMIT_START, prose):
                commit += 1
            elif not is_from_git and (change := _change_in_remark(prose)):
                changes.append(change._replace(line=line))
    return changes


def _change_in_remark(line: bytes) -> FileChange | None:
    """Read what `diff -r` says of a file whose content it does not give."""
    if line.startswith(_BINARY_FILES) and line.endswith(b" differ"):
        names = line.removesuffix(b" differ")[len(_BINARY_FILES) :]
        old, _, new = names.partition(b" and ")
        return FileChange(_path_in(old), _path_in(new), kind="unsupported")
    if line.startswith(_ONLY_IN) and b": " in line:
        folder, _, name = line.removeprefix(_ONLY_IN).partition(b": ")
        return FileChange(None, _path_in(folder + b"/" + name), kind="omitted")
    return None


def _take_git_change(lines: deque[bytes]) -> FileChange:
    """Take a `diff --git` line, the fields under it, and any hunks."""
    change = _change_in_git_header(lines.popleft().removeprefix(_GIT_HEADER))
    is_supported = True
    while lines:
        field = lines[0].rstrip()
        if match := re.fullmatch(_RENAME_OR_COPY, lines[0]):
            change = _renamed_or_copied(change, match)
        elif field.startswith((b"GIT binary patch", _BINARY_FILES)):
            is_supported = False
        elif field.startswith(_OTHER_GIT_FIELDS):
            change = _created_or_deleted(change, field)
            if field.endswith(_LINK_MODES):
                is_supported = False
        else:
            break
        lines.popleft()

    if _at_file_header(lines):
        change = _with_body(change, _take_file_change(lines))
    elif _at_interrupted_header(lines):
        raise ValueError("a blank line interrupts a file's header")
    if not change.old and not change.new:
        raise ValueError("a file's header names no file")
    if not is_supported:
        return change._replace(kind="unsupported")
    return change


def _change_in_git_header(paths: bytes) -> FileChange:
    """Find the file's name in text such as `a/my file b/my file`.

    Both paths end in the name, after prefixes that git's settings choose. The name may
    hold spaces, so the reading that gives the longest one is taken.
    """
    if len(paths) > _LONGEST_HEADER:
        raise ValueError("a path is too long")
    best = FileChange(None, None, prefixes=_NO_PREFIXES)
    for old_path, new_path in _ways_to_split(paths):
        old_parts = old_path.split("/")
        new_parts = new_path.split("/")
        shared = []
        while old_parts and new_parts and old_parts[-1] == new_parts[-1]:
            old_parts.pop()
            shared.append(new_parts.pop())
        name = "/".join(reversed(shared))
        if len(name) > len(best.new or ""):
            prefixes = ("/".join(old_parts), "/".join(new_parts))
            best = FileChange(name, name, prefixes=prefixes)
    return best


def _ways_to_split(paths: bytes) -> Iterator[tuple[str, str]]:
    """Yield each pair of paths that a git header could mean."""
    # Space at the end may be part of the name, or may have been added by a mailer.
    for text in dict.fromkeys([paths, paths.rstrip()]):
        for space in re.finditer(b" ", text):
            left = text[: space.start()]
            right = text[space.end() :]
            end_alike = left[-1:] == right[-1:]
            quotes_are_paired = left.startswith(b'"') == left.endswith(b'"')
            if end_alike and quotes_are_paired:
                yield _unquote(left), _unquote(right)


def _renamed_or_copied(change: FileChange, field: re.Match[bytes]) -> FileChange:
    """Apply a field such as `rename from PATH`, whose path has no prefix."""
    action, direction, path = field.groups()
    change = change._replace(
        kind="copy" if action == b"copy" else "rename", prefixes=_NO_PREFIXES
    )
    if direction == b"from":
        return change._replace(old=_unquote(path))
    return change._replace(new=_unquote(path))


def _created_or_deleted(change: FileChange, field: bytes) -> FileChange:
    if field.startswith(b"new file mode"):
        return change._replace(old=None)
    if field.startswith(b"deleted file mode"):
        return change._replace(new=None)
    return change


def _with_body(header: FileChange, body: FileChange) -> FileChange:
    """Join what git's header says to what the `---` line and the rest say."""
    if not header.old and not header.new:
        # This is `git diff --no-index` of two files with different names.
        return body
    old = header.old if body.old else body.old
    new = header.new if body.new else body.new
    return header._replace(old=old, new=new, hunks=body.hunks)


def _take_file_change(lines: deque[bytes]) -> FileChange:
    """Take the `---` and `+++` lines, and the hunks under them."""
    old = _path_in(lines.popleft().removeprefix(_OLD_FILE))
    new = _path_in(lines.popleft().removeprefix(_NEW_FILE))
    hunks = []
    while lines and (header := _HUNK_HEADER.match(lines[0])):
        lines.popleft()
        hunks.append(_take_hunk(header, lines))
    if not hunks or not (old or new):
        raise ValueError("a file's header has no hunk after it")
    if _at_stray_hunk_line(lines):
        raise ValueError("a hunk is longer than its @@ line says")
    return FileChange(old, new, tuple(hunks))


def _take_hunk(header: re.Match[bytes], lines: deque[bytes]) -> Hunk:
    """Take as many lines as a hunk's `@@` line promises."""
    old_number, old_left, new_number, new_left = map(int, header.groups(b"1"))
    old_start = _start_of_range(old_number, old_left)
    new_start = _start_of_range(new_number, new_left)
    is_at_top = min(old_number, new_number) <= 1

    body: list[HunkLine] = []
    while old_left > 0 or new_left > 0:
        if not lines or _at_signature(lines):
            # Editors trim blank lines at the end, and those can only be context.
            if old_left != new_left or old_left > _USUAL_CONTEXT_LINES:
                raise ValueError("the patch ends in the middle of a hunk")
            return Hunk(old_start, new_start, tuple(body), trimmed=True)

        # Mailers trim the mark from a blank line of context.
        mark = lines[0][:1] or _CONTEXT
        if mark != _ADDED:
            old_left -= 1
        if mark != _REMOVED:
            new_left -= 1
        if mark not in (_CONTEXT, _REMOVED, _ADDED) or old_left < 0 or new_left < 0:
            raise ValueError("a hunk does not have the lines that its @@ line says")

        text = _take_text_of_line(lines)
        if is_at_top:
            # The tree's files have lost their byte-order marks.
            text = text.removeprefix(codecs.BOM_UTF8)
        body.append(HunkLine(mark, text))
    return Hunk(old_start, new_start, tuple(body))


def _start_of_range(line_number: int, length: int) -> int:
    """Return how many lines come before a range."""
    # An empty range names the line before it. Any other names its first line.
    return line_number if length == 0 else line_number - 1


def _take_text_of_line(lines: deque[bytes]) -> bytes:
    """Take a line of a hunk, and return it as the file has it: without the mark."""
    text = lines.popleft()[1:]
    if lines and lines[0].startswith(_NO_NEWLINE):
        lines.popleft()
        return text
    return text + b"\n"


def _at_file_header(lines: deque[bytes]) -> bool:
    if len(lines) < 2:
        return False
    return lines[0].startswith(_OLD_FILE) and lines[1].startswith(_NEW_FILE)


def _at_interrupted_header(lines: deque[bytes]) -> bool:
    if len(lines) < 2:
        return False
    return not lines[0].strip() and lines[1].startswith((b"index ", _OLD_FILE))


def _at_signature(lines: deque[bytes]) -> bool:
    """Return whether the next lines end a mail of git's: "-- ", and its version."""
    if len(lines) < 2:
        return False
    return lines[0].rstrip() == b"--" and lines[1][:1].isdigit()


def _at_stray_hunk_line(lines: deque[bytes]) -> bool:
    """Return whether the next line adds or removes something, outside any hunk."""
    if not lines or not lines[0].startswith((_ADDED, _REMOVED)):
        return False
    starts_a_signature = lines[0].rstrip() == b"--"
    is_a_rule = lines[0].startswith(b"----")
    return not (starts_a_signature or is_a_rule or _at_file_header(lines))


def _path_in(field: bytes) -> str | None:
    """Read a path that a time may follow. Return None if it stands for no file."""
    path, _, time = field.partition(b"\t")
    path = path.strip()
    if path == _NO_FILE or time.startswith(_EPOCH_DATES):
        return None
    return _unquote(path)


def _unquote(path: bytes) -> str:
    """Decode a path. An unusual one is in quotes, with the escapes of C."""
    if path.startswith(b'"'):
        path, _length = codecs.escape_decode(path[1:-1])
    return os.fsdecode(path)


def apply(data: bytes, hunks: tuple[Hunk, ...]) -> bytes:
    """Return the new content. Raise ValueError, naming a hunk that does not match."""
    # `splitlines` would also split at a carriage return.
    lines = re.findall(rb"[^\n]*\n|[^\n]+", data)
    result: list[bytes] = []
    lines_used = 0
    # A hunk has probably moved as far as the one before it.
    offset = 0
    for number, hunk in enumerate(hunks, start=1):
        place = _find(lines, hunk, lines_used, hunk.old_start + offset)
        if place is None:
            raise ValueError(
                f"hunk {number}, near line {hunk.old_start + 1}, does not match"
            )
        result += lines[lines_used:place]
        result += hunk.side(_ADDED)
        lines_used = place + len(hunk.side(_REMOVED))
        offset = place - hunk.old_start
    result += lines[lines_used:]
    return b"".join(result)


def _find(lines: list[bytes], hunk: Hunk, first: int, expected: int) -> int | None:
    """Return where a hunk matches: from `first` on, and nearest to `expected`."""
    old = hunk.side(_REMOVED)
    last = len(lines) - len(old)
    places = _places_for(hunk, range(first, last + 1))
    if not old:
        # There is nothing to look for, so the hunk cannot move.
        return expected if expected in places else None
    for place in _nearest_first(places, expected):
        # Comparing one line first spares most of the slices.
        if lines[place] == old[0] and lines[place : place + len(old)] == old:
            return place
    return None


def _places_for(hunk: Hunk, places: range) -> range:
    """Narrow a hunk's places to the file's edge, if it lacks context on one side.

    Without this rule, a patch that adds to the end of a file would apply twice.
    """
    if not hunk.lines:
        return places
    has_context_before = hunk.lines[0].mark == _CONTEXT
    has_context_after = hunk.lines[-1].mark == _CONTEXT
    if has_context_before and not has_context_after and not hunk.trimmed:
        return places[-1:]
    if has_context_after and not has_context_before:
        return range(1) if 0 in places else range(0)
    return places


def _nearest_first(places: range, expected: int) -> Iterator[int]:
    """Yield places outwards, so that a hunk that has not moved costs one try."""
    if not places:
        return
    start = min(max(expected, places[0]), places[-1])
    for distance in range(len(places)):
        for place in (start + distance, start - distance):
            if place in places:
                yield place
