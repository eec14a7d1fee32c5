"""The places where a project names the frontend: `check` reads them, and `pin` rewrites them."""

import ast
import re
import shlex
import shutil
from configparser import ConfigParser
from functools import partial

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from cudnn_vendor_build import _settings
from cudnn_vendor_build._commands import check, pin
from cudnn_vendor_build._context import Context
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    SUBMODULE,
    git,
    replace,
    snapshot,
    write,
)

NAME, REPO = "nvidia-cudnn-frontend", "https://example.invalid/NVIDIA/cudnn-frontend"


@pytest.fixture
def root(tmp_path):
    return write(
        tmp_path / "host/pyproject.toml", '[tool.cudnn-vendor]\nversion = "1.30.0"\n'
    ).parent


def settings(root):
    return _settings.load(root, {"offline": True, "cache_dir": root.parent / "cache"})


def findings(root, status):
    found = check.run(Context(settings(root)), installed=False)
    return [
        each.text
        for each in found
        if each.topic == "declaration" and each.status == status
    ]


PLACES = [
    ("pyproject.toml", f'[tool.uv]\noverride-dependencies = ["{NAME}==V"]'),
    (
        "pyproject.toml",
        "[project.optional-dependencies]\ngpu = [\"NVIDIA_cudnn_frontend[cutedsl] == V; os_name == 'posix'\"]",
    ),
    ("pyproject.toml", f'[dependency-groups]\ndev = ["{NAME} (>=1.2, <=V)"]'),
    (
        "pyproject.toml",
        f'[tool.poetry.dependencies]\n{NAME} = {{ version = "~V", optional = true }}',
    ),
    (
        "pyproject.toml",
        f'[tool.uv.sources]\n{NAME} = {{ git = "{REPO}.git", tag = "vV" }}',
    ),
    ("sub/setup.py", f'setup(install_requires=["{NAME}~=V"])'),
    ("setup.cfg", f"[options]\ninstall_requires =\n  {NAME}===V"),
    ("build_tools/pytorch.py", f'return ["{NAME}==V"]'),
    ("requirements/cuda.txt", f"{NAME} @ git+{REPO}@vV"),
    (
        "constraints.txt",
        f"{NAME} @ https://example.invalid/nvidia_cudnn_frontend-V-cp311-cp311-linux_x86_64.whl",
    ),
    ("environment.yml", f"dependencies:\n  - {NAME}=V"),
    ("Pipfile", f'[packages]\n{NAME} = "==V"'),
    ("docker/Dockerfile.cuda", f"RUN pip install {NAME}==V"),
    (".github/workflows/ci.yml", f"run: pip install '{NAME}<=V'"),
    (
        "CMakeLists.txt",
        f"FetchContent_Declare(fe GIT_REPOSITORY {REPO}.git\n  GIT_TAG vV)",
    ),
    (
        "pyproject.toml",
        f'[tool.poetry.dependencies.{NAME}]\noptional = true\nversion = "V"',
    ),
    (".ci/gpu.yml", f"script: pip install {NAME}==V"),
    ("tools/install.sh", f"pip install {NAME}==V"),
    ("third_party/fe.bzl", f'urls = ["{REPO}/archive/vV.zip"]'),
    ("cmake/fe.cmake", f"URL {REPO}/archive/refs/tags/vV.tar.gz"),
]


@pytest.mark.parametrize(("name", "text"), PLACES)
@pytest.mark.parametrize("version", ["1.26.0", "1.30.0"])
def test_a_declaration_that_excludes_the_pin_is_named(root, name, text, version):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    with open(root / name, "a") as file:
        file.write(re.sub(r"(?<![A-Z])V(?![A-Z])", version, text) + "\n")
    status = "ok" if version == "1.30.0" else "problem"
    (found,) = findings(root, "ok") + findings(root, "problem")
    assert findings(root, status) == [found] and re.match(
        rf"{re.escape(name)}:\d+: .*{version}", found
    )


def test_looser_lines_comments_and_other_projects_are_fine(root):
    write(
        root / "requirements.txt",
        f"{NAME}>=1.25\n{NAME}\n# {NAME}==1.0\n{NAME}-extras==1.0\n",
    )
    for marker in ("env/pyvenv.cfg", "example/cudnn-frontend.lock"):
        write(write(root / marker, "").with_name("requirements.txt"), f"{NAME}==1.0\n")
    assert (findings(root, "problem"), len(findings(root, "ok"))) == ([], 1)


def test_our_own_bare_name_is_a_note(root):
    assert findings(root, "note") == []
    write(
        root / "setup.py",
        'setup(setup_requires=["cudnn-vendor @ file:///x"],\n install_requires=["cudnn-vendor"])',
    )
    write(root / "requirements.txt", "cudnn_vendor>=0.1\n")
    assert [text.split()[0] for text in findings(root, "note")] == [
        "requirements.txt:1",
        "setup.py:2",
    ]


def test_pin_rewrites_what_stated_the_old_pin_and_nothing_else(root):
    files = {
        "requirements.txt": f"\ufeff{NAME}[cutedsl] == OLD ; sys_platform == 'linux'  # caf\u00e9\r\n{NAME}>=1.30.0\r\n",
        "Dockerfile": f"RUN pip install {NAME}==OLD && true",
        "setup.py": f"setup(install_requires=['{NAME}==OLD'])  # {NAME}==1.30.0\n",
        "locked-requirements.txt": f"{NAME}==1.30.0 --hash=sha256:00\n",
    }
    for name, text in files.items():
        (root / name).write_bytes(text.replace("OLD", "1.30.0").encode())
    pin.run(Context(settings(root)), "1.33.0")
    assert {n: (root / n).read_bytes().decode() for n in files} == {
        n: t.replace("OLD", "1.33.0") for n, t in files.items()
    }
    assert [text.split(":")[0] for text in findings(root, "problem")] == [
        "locked-requirements.txt"
    ]


def test_accept_becomes_the_requirement_only_where_dependencies_are_declared(root):
    script, image = (
        write(root / "setup.py", f"setup(install_requires=['{NAME}[x]==1.30.0'])"),
        write(root / "Dockerfile", f"RUN pip install {NAME}==1.30.0"),
    )
    pin.run(Context(settings(root)))
    with open(root / "pyproject.toml", "a") as file:
        file.write('accept = ">=1.29, !=1.31.0"\n')
    pin.run(Context(settings(root)), "1.33.0")
    assert (script.read_text(), image.read_text()) == (
        f"setup(install_requires=['{NAME}[x]>=1.29,!=1.31.0'])",
        f"RUN pip install {NAME}==1.33.0",
    )
    replace(root / "pyproject.toml", ">=1.29, !=1.31.0", ">=1.32")
    pin.run(Context(settings(root)))
    assert script.read_text() == f"setup(install_requires=['{NAME}[x]>=1.32'])"


def test_a_new_patch_gives_the_line_its_local_version(project):
    line = write(
        project.root / "setup.cfg", f"[options]\ninstall_requires = {NAME}==1.23.0\n"
    )
    image = write(project.root / "Dockerfile", f"RUN pip install {NAME}==1.23.0\n")
    project.tool("pin", "--offline")
    project.patch(ANSWER_PATCH)
    assert re.search(
        "Dockerfile:1 .* --find-links", project.tool("pin", "--offline").stderr
    )
    assert line.read_text().endswith(project.json("version")["requirement"] + "\n")
    assert image.read_text().endswith("==1.23.0\n")
    write(
        project.root / "CMakeLists.txt",
        f"include_directories(${{CMAKE_SOURCE_DIR}}/{SUBMODULE}/include)\n",
    )
    assert (
        "CMakeLists.txt:1 uses the checkout"
        in project.tool("check", "--no-installed", code=1).stdout
    )
    project.patch(GREETING_PATCH)
    project.tool("pin", "--offline")
    project.tool("check", "--no-installed")


def test_a_build_requirement_a_constraint_and_a_command_stay_exact(root):
    line = f"{NAME}==1.30.0"
    others = f'[build-system]\nrequires = ["{line}"]\n[tool.uv]\nconstraint-dependencies = ["{line}"]\n[tool.ci]\nbefore = "pip install {line}"\n'
    with open(root / "pyproject.toml", "a") as file:
        file.write(
            f'accept = ">=1.29,<2"\n{others}[project]\ndependencies = [\n  "{line}",\n]\n'
        )
    pin.run(Context(settings(root)))
    assert (
        (root / "pyproject.toml")
        .read_text()
        .endswith(f'{others}[project]\ndependencies = [\n  "{NAME}>=1.29,<2",\n]\n')
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", "ARG CUDNN_FRONTEND_VERSION=V"),
        (".ci/setup", f"git clone -b vV {REPO}"),
        ("CMakeLists.txt", 'CPMAddPackage("gh:NVIDIA/cudnn-frontend#vV")'),
        ("recipe/meta.yaml", f"  - {NAME} V"),
        ("README.md", f"Run `pip install {NAME}==V`."),
    ],
)
def test_any_other_line_that_names_another_version_is_a_note(root, name, text):
    for version, count in (("1.30.0", 0), ("1.10.0", 1)):
        write(root / name, re.sub(r"V(?![A-Z])", version, text))
        assert (len(findings(root, "note")), findings(root, "problem")) == (count, [])


def test_what_cannot_install_an_old_version_is_no_problem(root):
    with open(root / "pyproject.toml", "a") as file:
        file.write('[project]\nrequires-python = ">=3.10"\n')
    write(root / "CMakeLists.txt", f"#[[\nURL {REPO}/archive/v1.10.0.zip\n]]")
    write(root / "requirements.txt", f'{NAME}==1.10.0; python_version < "3.10"')
    write(root / "gate.py", 'cudnn_frontend_version_at_least("1.10.0")')
    write(root / "out/requirements.txt", f"{NAME}==1.10.0")
    write(root / ".gitignore", "out")
    git(root, "init", "-q")
    assert findings(root, "problem") + findings(root, "note") == []
    replace(root / "requirements.txt", "3.10", "3.11")
    assert len(findings(root, "problem")) == 1


def test_pin_leaves_archives_prose_links_and_other_projects_alone(root):
    line = f"{NAME}==1.30.0\n"
    write(root / "Dockerfiles/CHANGELOG.md", line)
    write(root / "sub/requirements.txt", line)
    write(root / "sub/pyproject.toml", '[tool.cudnn-vendor]\nversion = "1.30.0"\n')
    shutil.make_archive(root / "Dockerfiles/context", "tar", root / "sub")
    shutil.copy(root / "Dockerfiles/context.tar", root / "Dockerfile.tar")
    (root / "constraints.txt").symlink_to(write(root.parent / "outside.txt", line))
    before = snapshot(root)
    pin.run(Context(settings(root)), "1.33.0")
    changed = {
        name for name, data in snapshot(root).items() if before.get(name) != data
    }
    assert changed == {"pyproject.toml", "cudnn-frontend.lock"}


FORMS = {
    "setup.py": (
        "setup(install_requires=['R'], setup_requires=['R'])  # R\n",
        ast.parse,
    ),
    "sub/pyproject.toml": (
        '[project]\ndependencies = ["R"]\n[tool.x]\nrun = "pip install R"\n',
        tomlkit.parse,
    ),
    "setup.cfg": (
        "[options]\ninstall_requires =\n  R\n",
        lambda text: ConfigParser().read_string(text),
    ),
    "requirements.txt": ("R\n", lambda text: Requirement(text.strip())),
    "Dockerfile": ("run pip install R && true\n", shlex.split),
    "notes.md": ("R", str),
}


@given(
    st.dictionaries(
        st.sampled_from(list(FORMS)),
        st.tuples(
            st.sampled_from([NAME, "NVIDIA_cudnn.frontend[cutedsl]", f"{NAME}-extras"]),
            st.sampled_from(
                ["==1.30.0", " == 1.30", ">=1.30.0", "==1.30.0,!=1.2", "==1.29.0", ""]
            ),
            st.sampled_from(["\n", "\r\n"]),
        ),
    ),
    st.binary(max_size=20),
    st.sampled_from(["", 'accept = ">=1.29,<2"\n']),
)
def test_pin_changes_only_versions_and_every_file_still_parses(
    tmp_path_factory, chosen, noise, accept
):
    root = tmp_path_factory.mktemp("any") / "host"
    write(root / "pyproject.toml", f'[tool.cudnn-vendor]\nversion = "1.30.0"\n{accept}')
    binary = noise + f"\0 {NAME}==1.30.0\n".encode()
    (root / "Dockerfile.bin").write_bytes(binary)
    texts = {
        n: FORMS[n][0].replace("R", a + b).replace("\n", end)
        for n, (a, b, end) in chosen.items()
    }
    for name, text in texts.items():
        write(root / name, "").write_bytes(text.encode())
    pin.run(Context(settings(root)), "1.33.0")
    assert (root / "Dockerfile.bin").read_bytes() == binary
    without_versions = partial(re.sub, r"[=<>!]=? ?\d[\d.]*,?", "")
    for name, text in texts.items():
        after = (root / name).read_bytes().decode()
        FORMS[name][1](after)
        assert without_versions(after) == without_versions(text)
        assert after.count("<2") <= (name != "Dockerfile" and name != "notes.md")
