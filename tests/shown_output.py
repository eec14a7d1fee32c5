"""Compare the output that the manual shows with a command's real output.

The manual shows output in a `text` block. In it, `...` stands for any text in a line.
A block may leave lines out, but those that it shows must be whole, and in order.
The gaps between a table's columns may have any width.
"""

import re

from projects import REPOSITORY


def assert_shown(page, phrase, output):
    """Check the one block of a page that holds a phrase against the real output."""
    text = (REPOSITORY / page).read_text()
    blocks = re.findall(r"(?ms)^```text\n(.*?)^```", text)
    matching = [block for block in blocks if phrase in block]
    assert len(matching) == 1, f"{len(matching)} blocks of {page} hold {phrase!r}"
    assert_matches(matching[0], output)


def assert_matches(block, output):
    """Check that the real output has each line of a block, in order."""
    lines = [line for line in block.splitlines() if line.strip() not in ("", "...")]
    assert lines, "The block shows nothing"
    # Each search goes on from where the last one stopped.
    remaining = map(_with_narrow_gaps, output.splitlines())
    for shown in lines:
        pattern = ".*".join(map(re.escape, _with_narrow_gaps(shown).split("...")))
        found = any(re.fullmatch(pattern, line) for line in remaining)
        assert found, f"The manual shows\n{shown}\nbut the output is\n{output}"


def _with_narrow_gaps(line):
    return re.sub(r"(?<=\S)  +", "  ", line.rstrip())
