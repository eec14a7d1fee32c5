"""What the notes and the floor say, and code that is hard to read."""

import pytest

from auditing.frontends import Audit, lines_of, table
from cudnn_vendor_build._auditing import findings
from cudnn_vendor_build._auditing.api import Api


def test_a_dead_check_is_noted_where_its_version_is_written(tmp_path):
    code = """
        import cudnn
        from cudnn_vendor import cudnn_backend_version_at_least, supports
        def at_least(least):
            return cudnn.__version__ >= least
        def has_old_feature():
            return at_least("1.24")  # dead
        has_old_feature(), at_least("1.26"), at_least("1.40")
        supports(frontend=">=1.20")  # dead
        supports(frontend=">=1.20,<2")
        cudnn_backend_version_at_least("9.5")  # dead
        supports(backend=">=9.20")
        cudnn.__version__ == "1.22.1"  # dead
        cudnn.__version__ > "1.28.0"
        --- other.py
        from main import at_least
        at_least("1.25")  # dead
    """
    audit = Audit(tmp_path, code, backends=">=9.12")
    assert lines_of(audit.dead) == audit.marked("dead")


def test_the_newest_need_sets_the_floor_and_a_removed_name_does_not(tmp_path):
    audit = Audit(tmp_path, "import cudnn\ncudnn.new\ncudnn.newest\ncudnn.old")
    assert (audit.floor.version, audit.floor.set_by.line) == ("1.28.0", 3)
    assert [problem.remedy.partition(",")[0] for problem in audit.problems] == [
        "Require >=1.27.0",
        "Require >=1.28.0",
        "Require <1.27.0",
    ]


def test_a_release_whose_compiled_names_were_not_read_is_named():
    api = Api([table("1.25.0", {"__init__.py": ""})])
    (note,) = findings.unseen_in_releases(api)
    assert note.text.startswith("the compiled names of 1.25.0 were not read: ")


@pytest.mark.parametrize(
    "hard",
    [
        "x = " + " + ".join(["y"] * 900),
        "if a: pass\n" + "elif b: pass\n" * 500,
        "\n".join(f"def f{n}(c): return f{n + 1}(c)" for n in range(300))
        + "\nf0(cudnn)",
        "x = 'a' * 10 ** 12\ny = 2 ** 10 ** 12\nz = 1 // 0",
        "class A(A): x = A\nclass B(A, A):\n def f(self): return self.f().f",
    ],
    ids=["sum", "elif", "calls", "huge", "circular"],
)
def test_hard_code_does_not_hide_the_rest(tmp_path, hard):
    audit = Audit(tmp_path, f"import cudnn\n{hard}\ncudnn.new()  # bad")
    assert lines_of(audit.problems) == audit.marked("bad")


def test_the_shim_is_not_audited_even_if_it_is_named(tmp_path):
    code = """
        import cudnn
        cudnn.new()  # bad
        --- _cudnn_vendor.py
        import cudnn
        cudnn.new()
    """
    audit = Audit(tmp_path, code, named=["main.py", "_cudnn_vendor.py"])
    assert lines_of(audit.problems) == audit.marked("bad")
