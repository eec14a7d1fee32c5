"""Follow the remedy of each problem of `check` and `doctor`, as it is printed."""

import ast
from collections import Counter

import pytest

from projects import REPOSITORY, Project, commit
from remedies import (
    not_followed,
    of_imports,
    of_installs,
    of_patches,
    of_project,
    of_source,
)
from remedies.rows import Mended
from remedies.stage import Props, Stage, publish_releases

TABLE = [
    *of_source.ROWS,
    *of_patches.ROWS,
    *of_project.ROWS,
    *of_installs.ROWS,
    *of_imports.ROWS,
    *not_followed.ROWS,
]
MENDED = [row for row in TABLE if isinstance(row, Mended)]

TOOL = REPOSITORY / "build_tools/cudnn_vendor_build"
SHIM = REPOSITORY / "runtime/cudnn_vendor"
CHECKS = [
    *TOOL.glob("_checks/*.py"),
    TOOL / "_commands/check.py",
    TOOL / "_commands/doctor.py",
]
# The errors of these modules become problems.
READERS_OF_THE_PIN = [
    TOOL / f"_pin/{name}.py"
    for name in (
        "checkouts",
        "content",
        "folder_scan",
        "frontend_version",
        "lock_agreement",
        "lockfile",
        "missing_checkout",
        "patch_applier",
        "patch_files",
        "resolve",
        "revisions",
    )
]
# These answer only for a symbol or a need that is named, and `doctor` names none.
_NOT_ASKED_BY_DOCTOR = {"_dsl", "_needs", "_parameters", "_symbols"}
REASONS_OF_THE_SHIM = [
    path for path in SHIM.glob("_*.py") if path.stem not in _NOT_ASKED_BY_DOCTOR
]


@pytest.fixture(scope="session")
def props(shared, upstream, host_repository, index, warm_cache):
    def publish(folder):
        publish_releases(next(index.glob("*.whl")), folder)

    releases = shared("releases-for-remedies", publish)

    def lock(folder):
        host = Project(folder).with_files_of(host_repository)
        host.tool("pin", PIP_FIND_LINKS=releases)
        commit(host.root)

    locked_host = shared("locked-host", lock) / "host"
    return Props(upstream, locked_host, releases, warm_cache)


def name_of(row):
    return f"{row.command[0]}-{row.scene.__name__}-{row.follow.__name__}"


@pytest.mark.parametrize("row", MENDED, ids=name_of)
def test_no_problem_is_left_once_the_remedy_is_followed(row, props, tmp_path):
    stage = Stage(tmp_path, props)
    row.scene(stage)
    stage.report = stage.problems(row.command)
    print(*(problem.text for problem in stage.report), sep="\n\n")
    reported = [problem for problem in stage.report if row.says in problem.text]
    assert reported

    row.follow(stage, reported[0])

    assert stage.problems(row.command) == []


def test_the_table_has_every_problem_in_the_source():
    sites = {
        *sites_in(CHECKS, {"problem", "of_error"}),
        *sites_in(
            READERS_OF_THE_PIN, {"SourceError", "UnknownRevisionError", "failing_as"}
        ),
        *sites_in(
            REASONS_OF_THE_SHIM, {"FrontendUnavailableError", "VersionMismatchError"}
        ),
    }
    in_table = {row.site for row in TABLE}
    assert sorted(sites - in_table) == [], "Add a row for each to tests/remedies."
    assert sorted(in_table - sites) == [], "These rows name what is no longer there."


def sites_in(paths, callees):
    """Yield a name for each call of some functions, in the form that a row gives."""
    for path in paths:
        counts = Counter()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef):
                counts[node.name] += count_calls(node, callees)
        for function, count in counts.items():
            site = f"{path.stem}.{function}"
            if count:
                yield site
            for number in range(2, count + 1):
                yield f"{site} {number}"


def count_calls(function, callees):
    """Return how many calls of some functions a function's code has."""
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    names = [ast.unparse(call.func).rpartition(".")[2] for call in calls]
    return sum(name in callees for name in names)
