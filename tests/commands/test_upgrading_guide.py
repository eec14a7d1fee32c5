"""The guide to upgrading shows what its commands really print."""

import re
import shlex

import downloads
import indexes
from projects import REPOSITORY, Project, write
from shown_output import assert_shown

PAGE = "docs/upgrading.md"
PATCH = "--- a/python/cudnn/a.py\n+++ b/python/cudnn/a.py\n@@ -1 +1 @@\n-old\n+new\n"


def block_with(phrase):
    blocks = re.findall(r"(?ms)^```\w+\n(.*?)^```", (REPOSITORY / PAGE).read_text())
    return next(block for block in blocks if phrase in block)


def output_of(project, phrase, code=0):
    """Run the first command of a block, with no redirection."""
    command = block_with(phrase).splitlines()[0].partition(" > ")[0]
    done = project.tool(*shlex.split(command)[1:], code=code)
    return done.stderr + done.stdout


def test_diff_in_a_clone_that_never_ran_init(by_version):
    by_version.configure()
    for version in ("1.23.0", "1.26.0", "1.27.0", "1.28.0", "1.29.0"):
        downloads.frontend_wheel(version)
    write(by_version.root / "src/attention.py", block_with("def attend"))
    assert_shown(PAGE, "Breaks", output_of(by_version, "1.27.0 --used-by", code=1))
    assert_shown(PAGE, "Removed:", output_of(by_version, "diff 1.26.0 1.27.0\n"))
    patch = output_of(by_version, "> stats.patch")
    assert_shown(PAGE, "Taken from", patch)
    assert re.search(r"(?m)^\+.*get_backend_version\(\) < 91200", patch)

    code = "import cudnn\ncudnn.pygraph().rope(x, y)\ncudnn.data_type.FP8_E5M3\n"
    write(by_version.root / "compiled.py", code)
    for new, broken in (("1.27.0", [3]), ("1.23.0", [2, 3])):
        result = by_version.json("diff", "1.28.0", new, "--used-by=compiled.py", code=1)
        assert [use["line"] for use in result["uses"] if use["breaks"]] == broken


def test_moving_the_pin(tmp_path):
    project = Project(tmp_path)
    links = project.variables["PIP_FIND_LINKS"] = tmp_path / "links"
    for version, text in (("1.34.0", "old\n"), ("1.35.1", "new\n")):
        indexes.frontend_wheel(links, version, files={"cudnn/a.py": text})
    project.configure(version="1.34.0")
    project.tool("patch", "add", write(tmp_path / "my-fix.patch", PATCH))
    assert_shown(PAGE, "Pinned", output_of(project, "--refresh"))
