"""Commands to bisect, and ways to read what `bisect` prints."""

import re
import shlex

from shown_output import assert_shown

_PREAMBLE = """\
import os, signal, sys, time, cudnn
n = int(cudnn.__version__[2:4])
with open(f"../runs-{n}", "a") as file:
    file.write("x")
    attempt = file.tell()
"""


def script(code):
    """Return a command whose code knows `n`, the minor version, and its `attempt`."""
    return "--", "python", "-c", _PREAMBLE + code


def exits(expression):
    """Return a command that exits with the value of an expression."""
    code = f"import cudnn; n = int(cudnn.__version__[2:4]); print('saw', n); exit({expression})"
    return "--", "python", "-c", code


def ends(result):
    """Return the boundary in what --json prints."""
    return result["before"], result["after"]


def under(heading, report):
    """Return the indented lines of the paragraph whose heading holds some words."""
    [paragraph] = [
        paragraph
        for paragraph in report.split("\n\n")
        if heading in paragraph.partition("\n")[0]
    ]
    return [line.strip() for line in paragraph.splitlines()[1:]]


def arguments_of(line):
    """Return what follows the tool's name in a printed command."""
    words = shlex.split(line)
    return words[words.index("-m") + 2 :]


def assert_in_guide(phrase, output):
    """Check a block of the guide, whose reader starts the tool by its own name."""
    output = re.sub(r"\S+ -m build_tools.cudnn_frontend", "cudnn-vendor", output)
    assert_shown("docs/regressions.md", phrase, output)
