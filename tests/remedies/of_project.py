"""Problems with the project's own files: records, the shim, and lines of its build."""

import re

from projects import ANSWER_PATCH, GREETING_PATCH, SUBMODULE, commit, replace, write

from .rows import Mended, running
from .stage import FRONTEND

FETCH_CONTENT = """\
FetchContent_Declare(cudnn_frontend
  GIT_REPOSITORY https://github.com/NVIDIA/cudnn-frontend.git
  GIT_TAG {tag})
"""


def missing_record(stage):
    write(stage.root / "mine/__init__.py", "")
    stage.with_submodule().configure(record_in=["mine"])


def stale_record(stage):
    missing_record(stage)
    stage.tool("pin")
    replace(stage.root / "mine/cudnn-frontend.json", "1.23.0", "1.22.0")


def record_with_conflict_markers(stage):
    missing_record(stage)
    write(stage.root / "mine/cudnn-frontend.json", "<<<<<<< HEAD\n")
    commit(stage.root)


def shim_with_a_stale_pin(stage):
    shim = stage.with_submodule().with_shim()
    replace(shim, '"version": "1.23.0"', '"version": "1.22.0"')


def shim_with_conflict_markers(stage):
    shim = stage.with_submodule().with_shim()
    replace(shim, "\nPIN: ", "\n<<<<<<< HEAD\nPIN: ")
    commit(stage.root)


def missing_shim(stage):
    stage.with_submodule().with_shim().unlink()


def package_that_hides_the_shim(stage):
    shim = stage.with_submodule().with_shim()
    write(shim.with_suffix("") / "__init__.py", "")
    commit(stage.root)


def project_for_an_old_python(stage):
    stage.with_submodule().with_shim()
    stage.add_to_project_table("requires-python", ">=3.9")


def require_the_named_python(stage, problem):
    old = problem.value(r"supports Python (\S+),")
    replace(stage.pyproject, old, problem.value('Require "(.*?)" of Python'))


def requirement_on_another_release(stage):
    stage.with_submodule().add_to_project_table("dependencies", [f"{FRONTEND}==1.22.0"])


def requirement_that_is_too_wide(stage):
    stage.with_submodule().with_shim()
    settings = stage.settings()
    stage.configure(**settings)
    stage.add_to_project_table("dependencies", [f"{FRONTEND}>=1.22"])


def range_beside_a_patch(stage):
    stage.with_submodule().with_shim()
    stage.patch(GREETING_PATCH, **stage.settings())
    stage.tool("pin")
    stage.add_to_project_table("dependencies", [f"{FRONTEND}>=1.22"])


def plain_release_beside_a_patch(stage):
    range_beside_a_patch(stage)
    replace(stage.pyproject, ">=1.22", "==1.23.0")


def write_the_named_requirement(stage, problem):
    requirement = problem.value(r"(?:Require|Change that line to) (\S+)[.,](?:\s|$)")
    text = re.sub(f'{FRONTEND}[^"]*', requirement, stage.pyproject.read_text())
    stage.pyproject.write_text(text)


def accept_the_range_and_pin(stage, problem):
    assert re.search("(widen|set) `accept`", problem.text)
    table = "[tool.cudnn-vendor]\n"
    replace(stage.pyproject, table, f'{table}accept = ">=1.22"\n')
    stage.type(problem.command(" pin"))


def dockerfile_with_another_release(stage):
    stage.with_submodule()
    write(stage.root / "Dockerfile", f"RUN pip install {FRONTEND}==1.22.0\n")
    commit(stage.root)


def write_the_named_version(stage, problem):
    version = problem.value(r"Change the version in that line to (\S+)\.")
    replace(stage.root / problem.value(r"^(\S+):\d"), "1.22.0", version)


def cmake_with_another_commit(stage):
    stage.with_submodule()
    write(stage.root / "CMakeLists.txt", FETCH_CONTENT.format(tag="a" * 40))
    commit(stage.root)


def write_the_named_commit(stage, problem):
    new = problem.value(r"Change that commit to (\w+)")
    replace(stage.root / problem.value(r"^(\S+):\d"), "a" * 40, new)


def with_header_patch(stage, cmake):
    """Carry a patch to a header, in a project that has some CMake code."""
    stage.with_submodule().patch(ANSWER_PATCH)
    stage.tool("pin")
    write(stage.root / "CMakeLists.txt", cmake)
    commit(stage.root)


def cmake_that_includes_the_checkout(stage):
    with_header_patch(stage, f"include_directories({SUBMODULE}/include)\n")


def cmake_that_downloads_the_source(stage):
    with_header_patch(stage, FETCH_CONTENT.format(tag="v1.23.0"))


def use_find_package(stage, problem):
    call = problem.value(r"Use (find_package\(.*?\))")
    write(stage.root / problem.value(r"^(\S+):\d"), f"{call}\n")


def use_the_printed_folder(stage, problem):
    folder = stage.type(problem.command()).strip()
    cmake = stage.root / problem.value(r"^(\S+):\d")
    replace(cmake, f"{SUBMODULE}/include", folder)


_EXCLUDES = "excludes the pinned"
_TOO_WIDE = "which the shim rejects"
_OF_SPECIFIER = "declared_versions._of_specifier"
_EXCLUDES_PIN = "declared_versions._excludes_pin"

ROWS = [
    Mended("build_records._of_record", missing_record, "is missing"),
    Mended("build_records._of_record", record_with_conflict_markers, "frontend.json"),
    Mended("build_records._of_record", shim_with_conflict_markers, "no PIN"),
    Mended("build_records._of_record 2", stale_record, "is stale"),
    Mended("build_records._of_record 2", shim_with_a_stale_pin, "is stale"),
    Mended("shim_and_forwarder._of_shim", missing_shim, "is missing"),
    Mended("shim_and_forwarder._of_shim 2", package_that_hides_the_shim, "hides"),
    Mended(
        "shim_and_forwarder.findings",
        project_for_an_old_python,
        "the shim needs 3.10",
        require_the_named_python,
    ),
    Mended(
        _EXCLUDES_PIN, requirement_on_another_release, _EXCLUDES, running("--follow")
    ),
    Mended(
        _EXCLUDES_PIN,
        requirement_on_another_release,
        _EXCLUDES,
        write_the_named_requirement,
    ),
    Mended(
        _EXCLUDES_PIN,
        dockerfile_with_another_release,
        _EXCLUDES,
        write_the_named_version,
    ),
    Mended(
        "declared_versions._of_reference",
        cmake_with_another_commit,
        _EXCLUDES,
        write_the_named_commit,
    ),
    Mended(
        _OF_SPECIFIER,
        requirement_that_is_too_wide,
        _TOO_WIDE,
        write_the_named_requirement,
    ),
    Mended(_OF_SPECIFIER, range_beside_a_patch, _TOO_WIDE, accept_the_range_and_pin),
    Mended(_OF_SPECIFIER, plain_release_beside_a_patch, _TOO_WIDE),
    Mended(
        "unpatched_headers._problem",
        cmake_that_includes_the_checkout,
        "uses the checkout",
        use_the_printed_folder,
    ),
    Mended(
        "unpatched_headers._problem",
        cmake_that_downloads_the_source,
        "downloads the source",
        use_find_package,
    ),
]
