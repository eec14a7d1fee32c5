"""`audit` from the command line, on real releases and on real frameworks."""

import re
import shlex
import zipfile

import pytest

import downloads
import shown_output
from projects import REPOSITORY, Project, git, replace, snapshot, write

pytestmark = pytest.mark.slow

GUIDE = "docs/audit.md"
RELEASES = ("1.23.0", "1.25.0", "1.26.0", "1.28.0", "1.34.0", "1.35.1")
PYPROJECT = """
[project]
name = "mine"
version = "1"
dependencies = ["nvidia-cudnn-frontend>=1.25", "nvidia-cudnn-cu13>=9.12.0.46"]
"""


def _host(base, links):
    host = Project(base)
    host.variables["PIP_FIND_LINKS"] = links
    write(host.root / "pyproject.toml", PYPROJECT)
    return host


@pytest.fixture(scope="module")
def tables(shared):
    """A folder that lists only RELEASES, and a cache that has their tables."""

    def fill(folder):
        (folder / "links").mkdir(parents=True)
        for wheel in map(downloads.frontend_wheel, RELEASES):
            (folder / "links" / wheel.name).symlink_to(wheel)
        host = _host(folder, folder / "links")
        write(host.root / "empty.py", "")
        host.tool("audit", "--frontend", ">=1")

    return shared("audit-tables", fill)


@pytest.fixture
def host(tmp_path, tables):
    """A project that has never run `init`."""
    return _host(tmp_path, tables / "links").with_cached(tables / "cache", "tables")


def unpack(host, requirement):
    with zipfile.ZipFile(downloads.wheel(requirement)) as wheel:
        wheel.extractall(host.root, [n for n in wheel.namelist() if n.endswith(".py")])


def of_kind(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind]


def guide_example():
    return re.search(r"(?ms)^```py\n(.*?)^```", (REPOSITORY / GUIDE).read_text())[1]


def test_where_the_range_is_accept_the_remedy_names_that(host):
    write(host.root / "mine/ops.py", "import cudnn\ncudnn.data_type.FP8_E5M3")
    host.configure(version="1.28.0", accept=">=1.25")
    assert "Limit `accept` to >=1.28.0 and run" in host.tool("audit", code=1).stdout
    host.configure(version="1.28.0", accept=">=1.28.0")
    assert "0 problems" in host.tool("audit").stdout


def test_the_guide_shows_real_output_and_its_remedy_works(host):
    write(host.root / "mine/ops.py", guide_example())
    git(host.root, "init")
    before = snapshot(host.root)
    shown_output.assert_shown(GUIDE, "mine/ops.py", host.tool("audit", code=1).stdout)
    assert snapshot(host.root) == before

    replace(host.root / "pyproject.toml", ">=1.25", ">=1.28.0")
    hooks = (REPOSITORY / ".pre-commit-hooks.yaml").read_text()
    (hook,) = re.findall(r"entry: cudnn-vendor (audit.*)", hooks)
    assert "The floor is 1.28.0, the oldest" in host.tool(*shlex.split(hook)).stdout


def test_json_has_the_fields_of_check_and_the_place(host):
    write(host.root / "ops.py", "import cudnn\ncudnn.pygraph().rope()\n")
    assert host.json("audit", "--frontend", ">=1.23", code=1) == {
        "ok": False,
        "floor": "1.25.0",
        "findings": [
            {
                "topic": "frontend",
                "status": "problem",
                "text": "cudnn.pygraph.rope is not in 1.23.0",
                "remedy": "Require >=1.25.0, or put this line behind a gate.",
                "path": "ops.py",
                "line": 2,
                "name": "cudnn.pygraph.rope",
                "kind": "unguarded",
            }
        ],
    }


def test_a_removed_name_needs_an_upper_bound_and_does_not_move_the_floor(host):
    write(host.root / "ops.py", "import cudnn.grouped_gemm\n")
    report = host.json("audit", code=1)
    assert report["floor"] == "1.25.0"
    assert report["findings"][0]["remedy"].startswith("Require <1.28.0,")
    host.tool("audit", "--frontend", ">=1.25,<1.27")


def test_accept_comes_before_the_requirement(host):
    write(host.root / "ops.py", "import cudnn\ncudnn.data_type.FP8_E5M3\n")
    write(host.root / "requirements.txt", "nvidia-cudnn-frontend>=1.25\n")
    host.configure(accept=">=1.28")
    assert host.json("audit")["floor"] == "1.28.0"


def test_a_private_name_is_a_note_only_with_no_upper_bound(host):
    write(host.root / "ops.py", "import cudnn\ncudnn._pybind_module\n")
    (note,) = of_kind(host.json("audit"), "internal")
    assert (note["status"], note["name"]) == ("note", "cudnn._pybind_module")
    assert host.json("audit", "--frontend", ">=1.25,<2")["findings"] == []


@pytest.mark.parametrize(
    ("options", "dead_lines"),
    [
        ((), [2, 5]),
        (("--backend", ">=9.20"), [2, 5, 6]),
        (("--frontend", ">=1.25,<1.30", "--backend", ">=9"), [2, 3]),
    ],
)
def test_a_check_with_one_answer_is_dead_unless_its_release_is_to_come(
    host, options, dead_lines
):
    checks = [
        "import cudnn",
        "a = cudnn.__version__ >= '1.24'",
        "b = cudnn.__version__ >= '1.34'",
        "c = cudnn.__version__ >= '1.40'",
        "d = cudnn.backend_version() >= 91200",
        "e = cudnn.backend_version() < 91500",
    ]
    write(host.root / "ops.py", "\n".join(checks))
    dead = of_kind(host.json("audit", *options), "dead-gate")
    assert [finding["line"] for finding in dead] == dead_lines


def test_a_file_that_does_not_parse_is_a_note_and_any_encoding_is_read(host):
    write(host.root / "broken.py", "def (\n")
    use = "import cudnn\r\ncudnn.data_type.FP8_E5M3  # é\r\n"
    (host.root / "bom.py").write_bytes(use.encode("utf-8-sig"))
    (host.root / "latin.py").write_bytes(f"# coding: latin-1\n{use}".encode("latin-1"))
    found = host.json("audit", code=1)["findings"]
    assert [(it["path"], it["line"], it["status"]) for it in found] == [
        ("bom.py", 2, "problem"),
        ("latin.py", 3, "problem"),
        ("broken.py", 1, "note"),
    ]


def test_a_path_is_audited_with_the_gates_of_the_project_around_it(host):
    write(host.root / "gate.py", "import cudnn\nNEW = cudnn.__version__ >= '1.28'\n")
    write(host.root / "bad.py", "import cudnn\ncudnn.data_type.FP8_E5M3\n")
    code = "import cudnn, gate\nif gate.NEW:\n    cudnn.data_type.FP8_E5M3\n"
    write(host.root / "good.py", code)
    assert host.json("audit", "good.py")["findings"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--frontend", ">=9"), "no index lists nvidia-cudnn-frontend>=9"),
        (("--frontend", "new"), "--frontend 'new' is not a range"),
        (("--backend", "9,"), "--backend '9,' is not a range"),
        (("absent",), "absent does not exist"),
        (("docs",), "there is no Python code in docs"),
        (("docs/index.md",), "there is no Python code in docs/index.md"),
    ],
)
def test_bad_input_is_exit_2(host, arguments, cause):
    write(host.root / "ops.py", "")
    write(host.root / "docs/index.md", "")
    assert cause in host.tool("audit", *arguments, code=2).stderr


def test_offline_a_release_is_audited_from_its_cached_table_alone(host):
    write(host.root / "ops.py", "import cudnn\ncudnn.data_type.FP8_E5M3\n")
    assert not host.json("audit", "--offline", "--frontend", "1.26.0", code=1)["ok"]


def test_with_no_range_it_asks_for_one(host):
    write(host.root / "ops.py", "")
    host.configure()
    assert '--frontend ">=1.25"' in host.tool("audit", code=2).stderr


def test_transformer_engine_2_19_has_two_problems_and_dead_checks(host):
    unpack(host, "transformer_engine==2.19.0")
    report = host.json("audit", "--frontend", ">=1.25", "--backend", ">=9", code=1)
    file = "transformer_engine/pytorch/ops/fused/grouped_mlp.py"
    problems = [it for it in report["findings"] if it["status"] == "problem"]
    assert [(it["path"], it["line"]) for it in problems] == [(file, 1696), (file, 2435)]
    assert all("d_tensor" in it["name"] for it in problems)
    assert report["floor"] == "1.26.0"
    assert {it["name"] for it in of_kind(report, "dead-gate")} == {"1.23.0", "1.24.0"}

    uses = host.json("diff", "1.35.1", "1.25.0", "--used-by", ".", code=1)["uses"]
    assert [use["line"] for use in uses if use["breaks"]] == [1696, 2435]


def test_transformer_engine_2_21_passes(host):
    unpack(host, "transformer_engine==2.21.0")
    assert host.json("audit", "--frontend", ">=1.28")["ok"]


def test_diff_sees_compiled_names_and_modules(host):
    code = "import cudnn.grouped_gemm\ncudnn.pygraph().rope()\ncudnn.data_type.FP8_E5M3"
    write(host.root / "ops.py", code)

    def broken(old, new):
        uses = host.json("diff", old, new, "--used-by", ".", code=1)["uses"]
        return [use["name"] for use in uses if use["breaks"]]

    assert broken("1.26.0", "1.28.0") == ["cudnn.grouped_gemm"]
    assert broken("1.28.0", "1.23.0") == [
        "cudnn.pygraph.rope",
        "cudnn.data_type.FP8_E5M3",
    ]
