"""Parse and apply unified diffs in memory.

git need not be installed, and `git apply` inside another repository can skip every file and still
exit 0. Context must match exactly: a hunk may move, but there is no fuzz.
"""

from __future__ import annotations

import codecs
import os
import re
from collections import deque
from typing import NamedTuple

_RANGE = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_ABSENT = b"/dev/null"


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    lines: tuple[tuple[bytes, bytes], ...]  # each is a mark (" ", "-" or "+") and a line

    def side(self, mark: bytes) -> list[bytes]:
        return [line for kind, line in self.lines if kind in (b" ", mark)]

    def reversed(self) -> Hunk:
        swap = {b"-": b"+", b"+": b"-", b" ": b" "}
        return Hunk(self.new_start, self.old_start, tuple((swap[m], x) for m, x in self.lines))


class Change(NamedTuple):
    old: str | None  # None for a new file
    new: str | None  # None for a deleted one
    hunks: tuple[Hunk, ...] = ()
    kind: str = "edit"  # or rename, copy, or unsupported (binary data or a link)

    def reversed(self) -> Change:
        return Change(self.new, self.old, tuple(h.reversed() for h in self.hunks), self.kind)


def parse(data: bytes) -> list[Change]:
    """Raises ValueError, naming the line, for a diff that is damaged."""
    everything = data.removesuffix(b"\n").split(b"\n")
    lines, changes = deque(everything), []
    while lines:
        try:
            if lines[0].startswith(b"diff --git "):
                changes.append(_git_change(lines))
            elif _at_file_header(lines):
                changes.append(_file_change(lines))
            elif match := re.fullmatch(rb"Binary files (.+) and (.+) differ", lines[0]):
                changes.append(Change(_name(match[1]), _name(match[2]), kind="unsupported"))
                lines.popleft()
            elif _RANGE.match(lines[0]):
                raise ValueError("a hunk does not follow a file's header or another hunk")
            else:
                lines.popleft()
        except ValueError as error:
            raise ValueError(f"line {len(everything) - len(lines) + 1}: {error}") from None
    return changes


def _at_file_header(lines: deque[bytes]) -> bool:
    return len(lines) > 1 and lines[0].startswith(b"--- ") and lines[1].startswith(b"+++ ")


def _name(field: bytes) -> str | None:
    name, _, stamp = field.partition(b"\t")
    name = name.strip()
    if name.startswith(b'"'):
        name = codecs.escape_decode(name[1:-1])[0]
    # `diff -N` marks an absent file by giving it the epoch as its time.
    absent = name == _ABSENT or stamp.startswith((b"1970-01-01 ", b"1969-12-31 "))
    return None if absent else os.fsdecode(name)


def _git_change(lines: deque[bytes]) -> Change:
    names = lines.popleft().removeprefix(b"diff --git ").strip()
    # Both names have one length, unless a later line gives them as a rename or a copy.
    change = Change(_name(names[: len(names) // 2]), _name(names[len(names) // 2 + 1 :]))
    pattern = rb"(?:(?:old|new|new file|deleted file) mode|index|(?:dis)?similarity index) .*"
    while lines:
        line = lines[0].rstrip()
        if match := re.fullmatch(rb"(rename|copy) (from|to) (.+)", line):
            old, new = change[:2]
            pair = (_name(match[3]), new) if match[2] == b"from" else (old, _name(match[3]))
            change = Change(*pair, kind=match[1].decode())
        elif line.startswith((b"GIT binary patch", b"Binary files ")) or (
            re.fullmatch(pattern, line) and line.endswith((b" 120000", b" 160000"))
        ):
            change = change._replace(kind="unsupported")
        elif line.startswith(b"new file mode"):
            change = change._replace(old=None)
        elif line.startswith(b"deleted file mode"):
            change = change._replace(new=None)
        elif not re.fullmatch(pattern, line):
            break
        lines.popleft()
    if _at_file_header(lines):
        return _file_change(lines)._replace(kind=change.kind)
    if change.kind == "edit" and change.old and change.new and lines and not lines[0].strip():
        raise ValueError("a blank line interrupts a file's header")
    return change


def _file_change(lines: deque[bytes]) -> Change:
    old, new = _name(lines.popleft()[4:]), _name(lines.popleft()[4:])
    hunks = []
    while lines and (match := _RANGE.match(lines[0])):
        lines.popleft()
        hunks.append(_hunk(match, lines))
    if not hunks or not (old or new):
        raise ValueError("a file's header has no hunk after it")
    stray = lines and lines[0][:1] in (b"+", b"-") and lines[0].rstrip() != b"--"  # not a signature
    if stray and not _at_file_header(lines) and not lines[0].startswith(b"----"):
        raise ValueError("a hunk is longer than its @@ line says")
    return Change(old, new, tuple(hunks))


def _hunk(header: re.Match[bytes], lines: deque[bytes]) -> Hunk:
    old_start, old, new_start, new = (int(number or 1) for number in header.groups())
    # An empty range names the line before it; any other, its first line.
    starts = old_start - bool(old), new_start - bool(new)
    body: list[tuple[bytes, bytes]] = []
    while old > 0 or new > 0:
        if not lines and (old != new or old > 3):
            raise ValueError("the patch ends in the middle of a hunk")
        line = (lines.popleft() if lines else b"") or b" "  # mailers trim blank context lines
        mark = line[:1]
        old, new = old - (mark != b"+"), new - (mark != b"-")
        if mark not in (b" ", b"-", b"+") or old < 0 or new < 0:
            lines.appendleft(line)
            raise ValueError("a hunk does not have the lines that its @@ line says")
        unterminated = bool(lines) and lines[0].startswith(b"\\")
        if unterminated:
            lines.popleft()
        body.append((mark, line[1:] + (b"" if unterminated else b"\n")))
    return Hunk(*starts, tuple(body))


def apply(data: bytes, hunks: tuple[Hunk, ...]) -> bytes:
    """Raises ValueError, naming the hunk, if one does not match."""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", data)
    result: list[bytes] = []
    done = offset = 0
    for number, hunk in enumerate(hunks, 1):
        place = _find(lines, hunk, done, hunk.old_start + offset)
        if place is None:
            raise ValueError(f"hunk {number}, near line {hunk.old_start + 1}, does not match")
        result += lines[done:place] + hunk.side(b"+")
        done, offset = place + len(hunk.side(b"-")), place - hunk.old_start
    return b"".join(result + lines[done:])


def _find(lines: list[bytes], hunk: Hunk, first: int, expected: int) -> int | None:
    old = hunk.side(b"-")
    last = len(lines) - len(old)
    places = range(first, last + 1)
    marks = [mark for mark, _ in hunk.lines]
    # Context missing on one side means the file's edge. Without this rule, a patch that adds to
    # the end of a file would apply twice.
    if b" " in marks and marks[-1] != b" ":
        places = places[-1:]
    if b" " in marks and marks[0] != b" ":
        places = range(1 if 0 in places else 0)
    if not old:
        return expected if expected in places else None
    matches = (at for at in places if lines[at] == old[0] and lines[at : at + len(old)] == old)
    return min(matches, key=lambda at: abs(at - expected), default=None)
