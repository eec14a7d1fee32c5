"""What the project, other packages and the installer's settings require counts."""

import json
import re
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

import downloads
import shown_output
from cudnn_vendor_build._installing import project_requirements
from cudnn_vendor_build._system import requirements
from indexes import frontend_wheel
from projects import Project, Venv, replace, run, snapshot, tiny_wheel, write

FRONTEND = "nvidia-cudnn-frontend"
DSL = "nvidia-cutlass-dsl"
NEEDS = {"1.30.0": "dsl>=1", "1.31.0": "dsl>=2", "1.32.0": "dsl>=3", "1.33.0": "dsl>=3"}
TOO_NEW = "frontend 1.32.0 needs dsl>=3, but "


@pytest.fixture
def host(tmp_path):
    """A project that pins 1.32.0, among tiny releases whose floor for `dsl` rises."""
    host = Project(tmp_path)
    host.links = tmp_path / "links"
    for version, need in NEEDS.items():
        publish(host.links, version, need)
    for version in "1234":
        tiny_wheel(host.links, "dsl", version, [f"dsl-libs=={version}"])
        tiny_wheel(host.links, "dsl-libs", version)
    host.variables.update(
        PIP_FIND_LINKS=host.links,
        UV_FIND_LINKS=host.links,
        UV_CACHE_DIR=tmp_path / "uv-cache",
    )
    host.configure(version="1.32.0")
    return host


def publish(links, version, need):
    """Write a tiny release of the frontend that has one requirement."""
    name = f"nvidia_cudnn_frontend-{version}.dist-info/METADATA"
    lines = ["Metadata-Version: 2.1", f"Name: {FRONTEND}", f"Version: {version}"]
    metadata = "\n".join([*lines, f"Requires-Dist: {need}", ""])
    frontend_wheel(links, version, files={name: metadata})


def pretend(site, name, version, *requires):
    """Write the metadata of an installed package, and return its folder."""
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    folder = site / f"{name.replace('-', '_')}-{version}.dist-info"
    write(folder / "METADATA", "\n".join(lines) + "\n")
    write(folder / "RECORD", f"{folder.name}/METADATA,,\n{folder.name}/RECORD,,\n")
    return folder


def with_dsl(host, version):
    pretend(host.venv.site, "dsl", version, f"dsl-libs=={version}")
    pretend(host.venv.site, "dsl-libs", version)


def require(host, *lines):
    new = f"[project]\ndependencies = {json.dumps(lines)}\n"
    replace(host.root / "pyproject.toml", "[project]\n", new)


def versions_in(site):
    stems = (folder.stem.split("-") for folder in site.glob("*.dist-info"))
    return {name.replace("_", "-"): version for name, version in stems}


def follow(host, said):
    """Run the last command that a message gives."""
    command = re.findall(r"[Rr]un `([^`]*)`", said)[-1]
    run("bash", "-c", command, cwd=host.root, env=host.env())


def on_uv(host, settings=""):
    downloads.need(shutil.which("uv", path=host.env()["PATH"]), "uv")
    with open(host.root / "pyproject.toml", "a") as file:
        file.write(f"[tool.uv]\nno-index = true\n{settings}\n")


@pytest.mark.parametrize("edited", ["dsl_code.py", "bystander.py"])
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_edit_to_a_package_is_kept_if_it_is_upgraded(host, installer, edited):
    site = host.venv.site
    old = tiny_wheel(host.base, "dsl", "2", files={"dsl_code.py": b"# 2"})
    bystander = tiny_wheel(host.base, "bystander", "1", files={"bystander.py": b""})
    host.venv.pip("install", old, bystander, env=host.env())
    write(site / edited, "# mine")
    if installer == "uv":
        on_uv(host)

    said = host.tool("install").stderr

    assert versions_in(site)["dsl"] == "4"
    kept = list(site.glob("cudnn-vendor-kept/*/*"))
    if edited == "bystander.py":
        assert kept == [] and "kept" not in said.replace(str(host.base), "")
        assert (site / edited).read_text() == "# mine"
    else:
        assert [path.read_text() for path in kept] == ["# mine"]
        assert f"kept in {kept[0].parent}: dsl_code.py" in said


def test_the_manual_shows_a_clash(host):
    for version, floor in {"1.31.0": "4.6.2", "1.32.0": "4.8.0"}.items():
        publish(host.links, version, f"{DSL}>={floor}")
    next(host.links.glob("*-1.33.0-*")).unlink()
    require(host, f"{DSL}==4.7.1")
    refusal = host.tool("install", code=6).stderr
    shown_output.assert_shown("docs/building.md", "clashes with", refusal)


def test_a_clash_is_named_by_pin_and_check_and_install_changes_nothing(host):
    host.configure(version="1.30.0")
    require(host, "dsl==2")
    host.tool("install")
    assert versions_in(host.venv.site)["dsl"] == "2"
    before = snapshot(host.venv.site)

    pinning = host.tool("pin", "1.32.0").stderr
    refusal = host.tool("install", code=6).stderr
    report = host.tool("check", code=1).stdout
    for said in (pinning, refusal, report):
        assert TOO_NEW + "the project requires dsl==2, in pyproject.toml" in said
        assert "newest frontend that fits is 1.31.0" in said
    assert snapshot(host.venv.site) == before
    assert report.count("problem ") == 1

    follow(host, report)
    host.tool("install")
    host.tool("check")


@pytest.mark.parametrize(
    ("file", "text", "named"),
    [
        ("requirements.txt", "-r more/dsl.txt  # kernels\r\n", "more/dsl.txt"),
        ("setup.cfg", "[options]\ninstall_requires =\n  DSL ==2  # why\n", None),
        ("setup.cfg", "[options]\ninstall_requires=file: more/dsl.txt", "more/dsl.txt"),
        ("setup.py", "setup(install_requires=['dsl[cu13]==2'])", None),
        ("setup.py", 'if __name__ == "__main__": wanted = ["dsl==2"]', None),
        ("build_tools/wants.py", "def wanted(): return ['dsl==2']", None),
    ],
)
def test_any_packaging_file_of_the_project_counts(host, file, text, named):
    with_dsl(host, "2")
    write(host.root / file, text)
    more = write(host.root / "more/dsl.txt", "")
    more.write_bytes("dsl==2 \\\n  --hash=sha256:00\n".encode("utf-16"))
    said = host.tool(
        "check", "--no-installed" if file.endswith("txt") else "-q", code=1
    )
    assert f"the project requires dsl==2, in {named or file}" in said.stdout


@pytest.mark.parametrize(
    ("entry", "line", "is_optional"),
    [
        ('"4.7.1"', "dsl==4.7.1", False),
        ('"*"', "dsl", False),
        ('"^4.7"', "dsl>=4.7,==4.*", False),
        ('"^0.1.6"', "dsl>=0.1.6,==0.1.*", False),
        ('">= 4, < 5"', "dsl>=4,<5", False),
        ('"4.6.2 || 4.7.1"', "dsl>=4.6.2,<4.7.2", False),
        ('"^0.1.6 || ~0.3"', "dsl>=0.1.6,<0.4.0", False),
        ('"~4.6 || >=4.8"', "dsl>=4.6.0", False),
        ('{version = "~4.7", extras = ["a"]}', "dsl[a]>=4.7,==4.7.*", False),
        ('[{version = "<5", python = "<3.9"}]', "dsl<5", True),
    ],
)
def test_poetrys_table_is_read(tmp_path, entry, line, is_optional):
    table = f'[tool.poetry.dependencies]\npython = "^3.10"\ndsl = {entry}\n'
    write(tmp_path / "pyproject.toml", table)
    (stated,) = project_requirements.read(tmp_path).stated
    assert (stated.requirement, stated.is_optional) == (Requirement(line), is_optional)


def test_a_scripts_branch_counts_only_if_the_installed_project_took_it(host):
    with_dsl(host, "2")
    write(host.root / "setup.py", "if old_gpu(): wanted.append('dsl==2')")
    pretend(host.venv.site, "host", "0", "dsl==2")
    assert "requires dsl==2, in setup.py" in host.tool("install", code=6).stderr
    pretend(host.venv.site, "host", "0")
    host.tool("install")
    assert versions_in(host.venv.site)["dsl"] == "4"


def test_a_package_from_a_folder_below_the_root_is_not_the_project(host):
    with_dsl(host, "2")
    require(host)
    origin = pretend(host.venv.site, "quack", "1", "dsl==2") / "direct_url.json"
    folder = write(host.root / "3rdparty/quack/quack.py", "").parent
    write(origin, json.dumps({"url": folder.as_uri(), "dir_info": {}}))
    assert "the installed quack requires dsl==2" in host.tool("install", code=6).stderr
    write(origin, json.dumps({"url": host.root.as_uri(), "dir_info": {}}))
    host.tool("install")


def test_a_neighbour_that_is_broken_already_fails_neither_install_nor_check(host):
    with_dsl(host, "4")
    pretend(host.venv.site, "engine", "1", "dsl==2")
    host.tool("install")
    assert "clashes" not in host.tool("pin", "1.32.0").stderr
    host.tool("check")


@pytest.mark.parametrize("asker", ["project", "package"])
def test_an_extra_that_another_asks_for_is_upgraded_too(host, asker):
    site = host.venv.site
    tiny_wheel(host.links, "dsl", "5", ["dsl-cu==5; extra == 'cu'"], extras=["cu"])
    tiny_wheel(host.links, "dsl-cu", "5")
    pretend(site, "dsl", "2", "dsl-cu==2; extra == 'cu'")
    pretend(site, "dsl-cu", "2")
    if asker == "project":
        require(host, "dsl[cu]")
        host.tool("fetch")
        shutil.rmtree(host.links)
        host.tool("install", "--offline")
    else:
        pretend(site, "engine", "1", "dsl[cu]")
        host.tool("install")
    assert versions_in(site)["dsl-cu"] == "5"


def test_an_installed_package_counts_with_the_extras_that_are_asked_of_it(host):
    with_dsl(host, "2")
    pretend(host.venv.site, "engine", "1", "dsl<3; extra == 'cute'", "not one ((")
    pretend(host.venv.site, "server", "1", "engine[cute]")
    said = host.tool("install", code=6).stderr
    assert TOO_NEW + "the installed engine requires dsl<3" in said
    host.tool("install", "--no-deps")
    assert versions_in(host.venv.site)["dsl"] == "2"
    assert "fits is 1.31.0" in host.tool("doctor", code=1).stdout


def test_what_does_not_apply_or_failed_already_stops_nothing(host):
    with_dsl(host, "2")
    site = host.venv.site
    pretend(site, "engine", "1", "dsl<3; extra == 'dev'", "absent", "pytest<1")
    pretend(site, "host", "0", "dsl==2", f"{FRONTEND}==1.30.0")
    require(host, "dsl<3; python_version < '3'")
    with open(host.root / "pyproject.toml", "a") as file:
        file.write('[project.optional-dependencies]\nancient = ["dsl==1"]\n')
    host.tool("install")
    assert versions_in(site)["dsl"] == "4"


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_version_that_suits_everyone_is_taken(host, installer):
    if installer == "uv":
        on_uv(host)
    host.links.joinpath("dsl-1-py3-none-any.whl").unlink()
    replace(host.root / "pyproject.toml", "1.32.0", "1.30.0")
    pretend(host.venv.site, "engine", "1", "dsl-libs!=4")
    own = write(host.base / "constraints.txt", "dsl!=3\n")
    host.tool("install", **{f"{installer.upper()}_CONSTRAINT": own})
    assert versions_in(host.venv.site)["dsl"] == "2"


def test_a_clash_further_down_is_refused_and_its_owner_is_named(host):
    with_dsl(host, "2")
    pretend(host.venv.site, "engine", "1", "dsl-libs==2")
    before = snapshot(host.venv.site)
    said = host.tool("install", code=6).stderr
    assert "the installed engine requires dsl-libs==2" in said
    assert snapshot(host.venv.site) == before


def test_a_package_that_requires_another_frontend_counts(host):
    pretend(host.venv.site, "engine", "1", f"{FRONTEND}<1.32")
    said = host.tool("install", code=6).stderr
    assert (
        f"the pin is 1.32.0, but the installed engine requires {FRONTEND}<1.32" in said
    )
    assert "fits is 1.31.0" in said
    assert versions_in(host.venv.site) == {"engine": "1"}


def test_exit_0_is_not_taken_for_proof(host):
    with_dsl(host, "2")
    said = host.tool("install", code=6, PIP_NO_DEPS="1").stderr
    assert "the installed dsl requires dsl-libs==4, and 2 is installed" in said
    follow(host, said)
    assert versions_in(host.venv.site) == {"dsl": "2", "dsl-libs": "2"}


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_constraint_is_named_as_a_choice(host, installer):
    constraints = write(host.base / "constraints.txt", "dsl<3\n")
    if installer == "uv":
        on_uv(host, 'constraint-dependencies = ["dsl<3"]')
    config = write(host.base / "pip.conf", f"[install]\nconstraint = {constraints}\n")
    said = host.tool("install", code=6, PIP_CONFIG_FILE=config).stderr
    assert f"{TOO_NEW}you chose the constraint dsl<3, in {installer}'s" in said
    assert not versions_in(host.venv.site)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ('override-dependencies = ["dsl==2"]', "2"),
        ("override-dependencies = [\"dsl; sys_platform == 'never'\"]", None),
        ('exclude-dependencies = ["dsl"]', None),
    ],
)
def test_an_override_is_named_and_never_fought(host, setting, expected):
    require(host, "dsl==1")
    on_uv(host, setting)
    assert "you chose otherwise" in host.tool("install").stderr
    assert versions_in(host.venv.site).get("dsl") == expected
    assert host.json("install")["changed"] is False
    host.tool("pin", "--offline")
    assert "That is your choice" in host.tool("check").stdout


def test_fetch_gets_the_version_that_the_project_requires(host):
    require(host, "dsl==3")
    host.tool("fetch")
    shutil.rmtree(host.links)
    host.tool("install", "--offline")
    assert versions_in(host.venv.site)["dsl"] == "3"


def test_a_private_build_with_requirements_left_out_is_installed_once(host):
    write(host.base / "stdlib/EXTERNALLY-MANAGED", "")
    write(
        host.base / "system/sitecustomize.py",
        f"""
        import sys, sysconfig
        paths = sysconfig.get_paths() | {{"stdlib": "{host.base}/stdlib"}}
        sys.base_prefix = sys.prefix
        sysconfig.get_paths = lambda *a, **k: paths
        """,
    )
    managed = {"PYTHONPATH": host.base / "system"}
    host.tool("install", "--no-deps")
    assert "externally managed" in host.tool("install", code=6, **managed).stderr
    assert host.json("install", "--private", **managed)["changed"] is True
    assert host.json("install", "--private", **managed)["changed"] is False


CLAUSES = st.builds(
    str.__add__,
    st.sampled_from(["==", "!=", "<", "<=", ">", ">=", "~="]),
    st.sampled_from(["0.1", "0.1.1", "1.0", "1.1", "1.1.1"]),
) | st.sampled_from(["==1.*", "!=1.*", "==0.1.*", "!=0.1.*"])
GRID = [f"{a}.{b}.{c}.{d}" for a in "012" for b in "012" for c in "012" for d in "01"]


@given(st.lists(CLAUSES, max_size=4))
def test_clauses_can_be_met_exactly_if_some_version_meets_them(clauses):
    specifier = SpecifierSet(",".join(clauses))
    assert requirements.can_be_met(specifier) == any(specifier.filter(GRID))


def real_dsl(site):
    """Install the real DSL 4.7.1, over stand-ins for its hundreds of megabytes."""
    shutil.copytree(downloads.unpacked(f"{DSL}==4.7.1"), site, dirs_exist_ok=True)
    for name in ("base", "cu12", "cu13"):
        pretend(site, f"{DSL}-libs-{name}", "4.7.1")
    pretend(site, "apache-tvm-ffi", "0.1.16")


def test_real_wheels_cannot_move_past_the_projects_dsl(by_version):
    host = by_version
    links = host.base / "links"
    links.mkdir()
    for version in ("1.31.0", "1.32.0"):
        wheel = downloads.frontend_wheel(version)
        (links / wheel.name).symlink_to(wheel)
    tiny_wheel(links, DSL, "4.9.0", extras=["cu13"])
    host.variables["PIP_FIND_LINKS"] = links
    bare = Venv(host.base / "bare")
    real_dsl(bare.site)
    pretend(bare.site, "host", "1", f"{DSL}==4.7.1")
    host.configure(version="1.31.0")
    require(host, f"{DSL}==4.7.1")
    host.tool("install", "--python", bare.python)

    pinning = host.tool("pin", "1.32.0").stderr
    refusal = host.tool("install", "--python", bare.python, code=6).stderr
    for said in (pinning, refusal):
        assert (
            f"needs {DSL}[cu13]>=4.8.0, but the project requires {DSL}==4.7.1" in said
        )
        assert "newest frontend that fits is 1.31.0" in said
    assert versions_in(bare.site)[FRONTEND] == "1.31.0"
    bare.pip("check")


def findings_of_doctor(host, *arguments, **variables):
    return host.json("doctor", *arguments, code=None, **variables)["findings"]


def test_doctor_gives_one_remedy_for_an_old_frontend_and_a_new_dsl(host):
    downloads.frontend_wheel("1.23.0")
    host.configure()
    site = host.venv.site
    shutil.copytree(downloads.frontend("1.23.0"), site, dirs_exist_ok=True)
    pretend(site, DSL, "4.9.0")
    pretend(site, "engine", "1", f"{FRONTEND}>=1.29")
    pretend(site, "server", "1", f"{FRONTEND}<1.33")
    found = findings_of_doctor(host)
    assert not any(DSL in finding["remedy"] for finding in found)
    (wrong,) = [finding for finding in found if "engine" in finding["text"]]
    follow(host, wrong["remedy"])
    assert versions_in(site)[FRONTEND] == "1.32.0"


@pytest.mark.parametrize("version", ["4.6.2", "4.7.1"])
def test_doctor_knows_that_some_kernels_need_more_than_is_declared(by_version, version):
    by_version.configure(version="1.31.0")
    site = by_version.venv.link(downloads.frontend("1.31.0")).site
    pretend(site, DSL, version)
    found = findings_of_doctor(by_version)
    statuses = [finding["status"] for finding in found if ">=4.7.0" in finding["text"]]
    assert statuses == (["note"] if version == "4.6.2" else [])


def test_another_active_environment_is_named_with_the_flag_for_it(host):
    host.configure()
    active = Venv(host.base / "active").folder
    warning = f"acts on {host.venv.folder}, where cudnn-vendor is installed"
    bisect = ("bisect", "1.30.0", "1.31.0", "--", sys.executable, "-c", "")
    for command in (bisect, ("doctor",)):
        done = host.tool(*command, code=None, VIRTUAL_ENV=active)
        assert warning in done.stderr and f"--python {active}" in done.stderr
    assert f"`{host.venv.python} -m pip install" in done.stdout
    done = host.tool("doctor", "--python", active, code=None, VIRTUAL_ENV=active)
    assert "acts on" not in done.stderr
