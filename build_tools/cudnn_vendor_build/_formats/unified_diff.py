"""Parse and apply unified diffs in memory.

git need not be installed, and `git apply` inside another repository can skip every file and still
exit 0. Context must match exactly: a hunk may move, but there is no fuzz.
"""

import codecs
import os
import re
from collections import deque
from itertools import takewhile
from typing import Literal, NamedTuple

_RANGE = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_ABSENT = b"/dev/null"
_BOM = b"\xef\xbb\xbf"
_LONGEST_HEADER = 40_000  # two paths of 4,096 bytes, each quoted in octal
_GIT_FIELD = (
    rb"(?:(?:old|new|new file|deleted file) mode|index|(?:dis)?similarity index) .*"
)


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    lines: tuple[
        tuple[bytes, bytes], ...
    ]  # each is a mark (" ", "-" or "+") and a line
    trimmed: bool = False  # the patch ended before its last lines of context

    def side(self, mark: bytes) -> list[bytes]:
        return [line for kind, line in self.lines if kind in (b" ", mark)]

    def reversed(self) -> "Hunk":
        swap = {b"-": b"+", b"+": b"-", b" ": b" "}
        lines = tuple((swap[mark], line) for mark, line in self.lines)
        return Hunk(self.new_start, self.old_start, lines, self.trimmed)


class Change(NamedTuple):
    old: str | None  # None for a new file
    new: str | None  # None for a deleted one
    hunks: tuple[Hunk, ...] = ()
    # "unsupported" is binary data or a link. "omitted" is a file that diff named, but left out.
    kind: Literal["edit", "rename", "copy", "unsupported", "omitted"] = "edit"
    # What git put before the paths, which come without it. None if the patch is not git's.
    prefixes: tuple[str, str] | None = None
    commit: int = 0  # which of the patch's commits it is in

    def reversed(self) -> "Change":
        hunks = tuple(hunk.reversed() for hunk in self.hunks)
        return self._replace(old=self.new, new=self.old, hunks=hunks)


def parse(data: bytes) -> list[Change]:
    """Raises ValueError, naming the line, for a diff that is damaged."""
    everything = data.removesuffix(b"\n").split(b"\n")
    lines, changes, commit = deque(everything), [], 0
    from_git = any(line.startswith(b"diff --git ") for line in everything)
    while lines:
        try:
            line = lines[0]
            if line.startswith(b"diff --git "):
                changes.append(_git_change(lines)._replace(commit=commit))
            elif _at_file_header(lines):
                changes.append(_file_change(lines)._replace(commit=commit))
            elif _RANGE.match(line):
                raise ValueError(
                    "a hunk does not follow a file's header or another hunk"
                )
            else:
                lines.popleft()
                commit += bool(
                    re.match(rb"From [0-9a-f]{40}|commit [0-9a-f]{40}", line)
                )
                changes += [] if from_git else _remark(line)
        except ValueError as error:
            raise ValueError(
                f"line {len(everything) - len(lines) + 1}: {error}"
            ) from None
    return changes


def _remark(line: bytes) -> list[Change]:
    """What `diff -r` says of a file whose content it does not give."""
    if line.startswith(b"Binary files ") and line.endswith(b" differ"):
        old, _, new = line[13:-7].partition(b" and ")
        return [Change(_name(old), _name(new), kind="unsupported")]
    if line.startswith(b"Only in ") and b": " in line:
        return [Change(None, _name(line[8:].replace(b": ", b"/", 1)), kind="omitted")]
    return []


def _at_file_header(lines: deque[bytes]) -> bool:
    return (
        len(lines) > 1 and lines[0].startswith(b"--- ") and lines[1].startswith(b"+++ ")
    )


def _name(field: bytes) -> str | None:
    name, _, stamp = field.partition(b"\t")
    name = name.strip()
    # `diff -N` marks an absent file by giving it the epoch as its time.
    absent = name == _ABSENT or stamp.startswith((b"1970-01-01 ", b"1969-12-31 "))
    return None if absent else _unquote(name)


def _unquote(name: bytes) -> str:
    return os.fsdecode(
        codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name
    )


def _git_header(names: bytes) -> Change:
    """Both paths end in the file's name, after prefixes that git's settings choose."""
    if len(names) > _LONGEST_HEADER:
        raise ValueError("a path is too long")
    best = Change(None, None, prefixes=("", ""))
    for text in dict.fromkeys([names, names.rstrip()]):
        for space in re.finditer(b" ", text):
            left, right = text[: space.start()], text[space.end() :]
            if left[-1:] != right[-1:] or left.startswith(b'"') != left.endswith(b'"'):
                continue
            old, new = _unquote(left).split("/"), _unquote(right).split("/")
            shared = len(list(takewhile(bool, map(str.__eq__, old[::-1], new[::-1]))))
            if len(name := "/".join(new[len(new) - shared :])) > len(best.new or ""):
                prefixes = ("/".join(old[:-shared]), "/".join(new[:-shared]))
                best = Change(name, name, prefixes=prefixes)
    return best


def _git_change(lines: deque[bytes]) -> Change:
    change = _git_header(lines.popleft().removeprefix(b"diff --git "))
    supported = True
    while lines:
        line = lines[0].rstrip()
        if match := re.fullmatch(rb"(rename|copy) (from|to) (.+)", lines[0]):
            name = _unquote(match[3])
            change = (
                change._replace(old=name)
                if match[2] == b"from"
                else change._replace(new=name)
            )
            change = change._replace(
                kind="copy" if match[1] == b"copy" else "rename", prefixes=("", "")
            )
        elif line.startswith((b"GIT binary patch", b"Binary files ")):
            supported = False
        elif not re.fullmatch(_GIT_FIELD, line):
            break
        supported &= not (match is None and line.endswith((b" 120000", b" 160000")))
        if line.startswith(b"new file mode"):
            change = change._replace(old=None)
        elif line.startswith(b"deleted file mode"):
            change = change._replace(new=None)
        lines.popleft()
    if _at_file_header(lines):
        body = _file_change(lines)
        if change.old or change.new:
            change = change._replace(
                old=body.old and change.old,
                new=body.new and change.new,
                hunks=body.hunks,
            )
        else:  # `git diff --no-index` of two files with different names
            change = body
    elif (
        len(lines) > 1
        and not lines[0].strip()
        and lines[1].startswith((b"index ", b"--- "))
    ):
        raise ValueError("a blank line interrupts a file's header")
    if not (change.old or change.new):
        raise ValueError("a file's header names no file")
    return change if supported else change._replace(kind="unsupported")


def _file_change(lines: deque[bytes]) -> Change:
    old, new = _name(lines.popleft()[4:]), _name(lines.popleft()[4:])
    hunks = []
    while lines and (match := _RANGE.match(lines[0])):
        lines.popleft()
        hunks.append(_hunk(match, lines))
    if not hunks or not (old or new):
        raise ValueError("a file's header has no hunk after it")
    stray = (
        lines and lines[0][:1] in (b"+", b"-") and lines[0].rstrip() != b"--"
    )  # not a signature
    if stray and not _at_file_header(lines) and not lines[0].startswith(b"----"):
        raise ValueError("a hunk is longer than its @@ line says")
    return Change(old, new, tuple(hunks))


def _hunk(header: re.Match[bytes], lines: deque[bytes]) -> Hunk:
    old_start, old, new_start, new = (int(number or 1) for number in header.groups())
    # An empty range names the line before it; any other, its first line.
    starts = old_start - bool(old), new_start - bool(new)
    body: list[tuple[bytes, bytes]] = []
    while old > 0 or new > 0:
        if not lines or _at_signature(lines):
            if old != new or old > 3:
                raise ValueError("the patch ends in the middle of a hunk")
            return Hunk(
                *starts, tuple(body), trimmed=True
            )  # editors trim blank lines at the end
        line = lines.popleft() or b" "  # mailers trim blank context lines
        mark = line[:1]
        old, new = old - (mark != b"+"), new - (mark != b"-")
        if mark not in (b" ", b"-", b"+") or old < 0 or new < 0:
            lines.appendleft(line)
            raise ValueError("a hunk does not have the lines that its @@ line says")
        unterminated = bool(lines) and lines[0].startswith(b"\\")
        if unterminated:
            lines.popleft()
        # The tree's files have lost their byte-order marks.
        text = (
            line[1:].removeprefix(_BOM) if min(old_start, new_start) <= 1 else line[1:]
        )
        body.append((mark, text + (b"" if unterminated else b"\n")))
    return Hunk(*starts, tuple(body))


def _at_signature(lines: deque[bytes]) -> bool:
    """git ends a mail with "-- " and its own version."""
    return lines[0].rstrip() == b"--" and len(lines) > 1 and lines[1][:1].isdigit()


def apply(data: bytes, hunks: tuple[Hunk, ...]) -> bytes:
    """Raises ValueError, naming the hunk, if one does not match."""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", data)
    result: list[bytes] = []
    done = offset = 0
    for number, hunk in enumerate(hunks, 1):
        place = _find(lines, hunk, done, hunk.old_start + offset)
        if place is None:
            raise ValueError(
                f"hunk {number}, near line {hunk.old_start + 1}, does not match"
            )
        result += lines[done:place] + hunk.side(b"+")
        done, offset = place + len(hunk.side(b"-")), place - hunk.old_start
    return b"".join(result + lines[done:])


def _find(lines: list[bytes], hunk: Hunk, first: int, expected: int) -> int | None:
    old = hunk.side(b"-")
    last = len(lines) - len(old)
    places = range(first, last + 1)
    leading, trailing = (
        bool(hunk.lines) and hunk.lines[at][0] == b" " for at in (0, -1)
    )
    # Context missing on one side means the file's edge. Without this rule, a patch that adds to
    # the end of a file would apply twice.
    if leading and not trailing and not hunk.trimmed:
        places = places[-1:]
    if trailing and not leading:
        places = range(1 if 0 in places else 0)
    if not old or not places:
        return expected if expected in places else None
    start = min(max(expected, places[0]), places[-1])
    for distance in range(
        len(places)
    ):  # outwards, so that a hunk in its place costs one try
        for at in (start + distance, start - distance):
            if (
                at in places
                and lines[at] == old[0]
                and lines[at : at + len(old)] == old
            ):
                return at
    return None
