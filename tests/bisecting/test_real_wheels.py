"""`bisect` on regressions that NVIDIA's published wheels really have."""

import re

import pytest

import downloads
from bisections import arguments_of, assert_in_guide, under
from projects import REPOSITORY, Project, run, write

pytestmark = pytest.mark.slow


def empty_folder(tmp_path, *frontends):
    """Return a folder with no project, whose index has only these frontends."""
    folder = Project(tmp_path)
    (folder.root / "pyproject.toml").unlink()
    links = tmp_path / "links"
    links.mkdir()
    for wheel in map(downloads.frontend_wheel, frontends):
        (links / wheel.name).symlink_to(wheel)
    folder.variables["PIP_FIND_LINKS"] = links
    return folder


def follow(folder, line):
    """Run a printed command as a user does, in a shell."""
    return run("sh", "-c", line, cwd=folder.root, env=folder.env())


def test_the_guides_first_story_from_the_failure_to_a_patched_frontend(tmp_path):
    folder = empty_folder(tmp_path, "1.25.0", "1.30.0", "1.31.0", "1.35.1")
    command = ("--", "python", "-c", "import cudnn; cudnn.experimental")
    report = folder.tool("bisect", "1.25.0", "latest", *command).stdout
    assert_in_guide("fails with 1.30.0", report)
    assert_in_guide("fix-from-1.31.0.patch", report)

    [writing] = under("as a patch", report)
    follow(folder, writing)
    pinning, adding, _ = under("To carry it", report)
    folder.tool(*arguments_of(pinning))
    folder.tool(*arguments_of(adding))
    [row] = folder.json("run", *command)["runs"]
    assert row["frontend"].startswith("1.30.0+") and row["result"] == "passed"


def test_from_the_statistics_layout_to_the_patch_with_its_fix(tmp_path):
    folder = empty_folder(tmp_path, "1.26.0", "1.27.0", "1.28.0", "1.29.0", "1.30.0")
    downloads.lay_out(folder.venv.site, downloads.BACKEND, downloads.CUBLAS)
    script = REPOSITORY / "tests/regressions.py"
    command = ("--", "python", script, "stats-layout-refused")

    report = folder.tool("bisect", "1.26.0", "1.28.0", *command).stdout
    assert report.startswith("The command passes with 1.27.0, and fails with 1.28.0.")
    [looking_for_a_fix] = under("To find a fix", report)
    report = folder.tool(*arguments_of(looking_for_a_fix)).stdout
    assert report.startswith("The command fails with 1.28.0, and passes with 1.29.0.")
    assert_in_guide("scaled_dot_product_flash_attention.h", report)
    [writing] = under("as a patch", report)
    follow(folder, writing)

    # The fix lowers the backend that one check asks for, to below the installed 9.24.
    patch = (folder.root / "fix-from-1.29.0.patch").read_text()
    assert patch.count("\n+++ ") == 1
    message = under("Its output with 1.28.0", report)[-1].partition("Error: ")[2]
    above_message = patch[: patch.index(message[:40])]
    line_with_a_new_number = r"(?m)^-(.*)(\d{5})(.*)\n\+\1(\d{5})\3$"
    *_, (_, was, _, now) = re.findall(line_with_a_new_number, above_message)
    assert int(now) <= 92400 < int(was)


# The kernels import torch, but use none of it until they are called.
IMPORT_KERNELS = """\
import sys
from unittest.mock import MagicMock

sys.modules["torch"] = MagicMock()
import cudnn.grouped_gemm
"""


def test_the_dsl_release_at_which_the_kernels_of_1_25_0_stop_importing(tmp_path):
    folder = empty_folder(tmp_path)
    links = [
        downloads.wheels_with_requirements(f"nvidia-cutlass-dsl[cu13]=={version}")
        for version in ("4.5.3", "4.6.0", "4.9.0")
    ]
    folder.variables["PIP_FIND_LINKS"] = " ".join(map(str, links))
    folder.venv.link(downloads.frontend("1.25.0"))
    needed = ("cuda-bindings", "protobuf", "backports.strenum; python_version < '3.11'")
    folder.venv.pip("install", *needed, env=folder.env())

    script = write(folder.root / "import_kernels.py", IMPORT_KERNELS)
    words = ("bisect", "--dsl", "4.5.3", "latest", "--", "python", script)
    report = folder.tool(*words).stdout
    assert_in_guide("fails with 4.6.0", report)
