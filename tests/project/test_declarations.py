"""The places where a project names the frontend: `check` reads them, and `pin` rewrites them."""

import ast
import cProfile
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
from cudnn_vendor_build._installing import clashes
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    SUBMODULE,
    Project,
    commit,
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


@pytest.fixture(autouse=True)
def no_clashes(monkeypatch):
    """Looking for one reads the whole environment, and no test here is about that."""
    monkeypatch.setattr(clashes, "of_pin", lambda *arguments: [])


def settings(root):
    return _settings.load(root, {"offline": True, "cache_dir": root.parent / "cache"})


def track(root):
    """Commit the project, so that git can restore every file."""
    git(root, "init", "-q")
    commit(root)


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
    ("cmake/fe.cmake", f"CPMAddPackage(URL {REPO}/archive/refs/tags/vV.tar.gz)"),
    ("Dockerfile", f'RUN echo "step #2" && pip install {NAME}==V'),
    ("Dockerfile", f"RUN uv pip install a \\\n  # it's needed\n  {NAME}==V"),
    ("Dockerfile", f'RUN ["pip", "install", "{NAME}==V"]'),
    ("Dockerfile", f"ADD {REPO}/archive/vV.tar.gz /src"),
    ("a.sh", f"docker run image bash -c 'cd /; $PIP install \"{NAME}<=V\"'"),
    ("a.sh", f'CUDNN_FRONTEND="{NAME}==V"\n(pip3 install -t $(pwd) "$CUDNN_FRONTEND")'),
    ("Dockerfile", f"RUN --mount=target=/pip curl -L {REPO}/archive/vV.zip"),
    ("a.sh", f"git clone --depth 1 -b vV {REPO}.git"),
    ("a.sh", f"conda install -y conda-forge::{NAME}=V"),
    (".ci/a.yml", f"- run: >\n    pip install\n    {NAME}==V"),
    (".ci/a.yml", f'- run: "pip install {NAME}==V"'),
    ("tox.ini", f"[testenv]\ndeps =\n  gpu: {NAME}==V"),
    ("setup.py", f"check_call([sys.executable, '-m', 'pip', 'install', '{NAME}==V'])"),
    ("setup.py", f"os.system(f'{{python}} -m pip install {NAME}==V')"),
    ("pyproject.toml", f'[tool.cibuildwheel]\nbefore-all = "pip install {NAME}==V"'),
    ("a.bzl", f'git_repository(remote = "{REPO}", name = "a",\n tag = "vV")'),
    (
        "CMakeLists.txt",
        f"FetchContent_Declare(fe GIT_REPOSITORY {REPO}\n GIT_SHALLOW TRUE\n GIT_TAG vV)",
    ),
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
    track(root)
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
    track(root)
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
    write(root / "CMakeLists.txt", f"#[[\na(URL {REPO}/archive/v1.10.0.zip)\n]]")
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
    track(root)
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
    track(root)
    pin.run(Context(settings(root)), "1.33.0")
    assert (root / "Dockerfile.bin").read_bytes() == binary
    without_versions = partial(re.sub, r"[=<>!]=? ?\d[\d.]*,?", "")
    for name, text in texts.items():
        after = (root / name).read_bytes().decode()
        FORMS[name][1](after)
        assert without_versions(after) == without_versions(text)
        assert after.count("<2") <= (name != "Dockerfile" and name != "notes.md")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.sh", f'pip freeze | grep -q "{NAME}==1.30.0"'),
        ("a.sh", f"echo Run pip install {NAME}==1.30.0"),
        ("a.sh", f'die "first pip install {NAME}==1.30.0"'),
        ("a.sh", f"pip uninstall {NAME}==1.30.0; sed -i s/{NAME}==1.30.0// list"),
        ("a.sh", f"pip install a  # it's not {NAME}==1.30.0"),
        (".github/workflows/a.yml", f"- name: pip install {NAME}==1.30.0"),
        (".github/workflows/a.yml", "- uses: someone/setup-cudnn-frontend@v2.1"),
        (".github/workflows/a.yml", "- uses: someone/cudnn-frontend@v1.2.3"),
        ("setup.py", f'"""{NAME}==1.30.0"""\nprint("pip install {NAME}==1.30.0")'),
        ("setup.py", f'if "{NAME}==1.30.0" in text:\n    raise E("{NAME}==1.30.0")'),
        ("setup.cfg", f"[metadata]\ndescription = pip install {NAME}==1.30.0"),
        ("sub/pyproject.toml", f'[project]\ndescription = "{NAME}==1.30.0"'),
        ("CMakeLists.txt", f'message("Get {REPO}/archive/v1.30.0.zip")'),
        ("requirements.txt", f"other==1.0  # needs {NAME}==1.30.0"),
    ],
)
def test_a_line_that_installs_nothing_is_neither_rewritten_nor_a_problem(
    root, name, text
):
    path = write(root / name, text)
    track(root)
    pin.run(Context(settings(root)), "1.33.0")
    assert path.read_text() == text
    assert findings(root, "problem") + findings(root, "ok") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", f"{NAME}==1.30.0 --hash sha256:00"),
        ("requirements.txt", f"{NAME}==1.30.0 \\\n  --hash=sha256:00"),
        ("CMakeLists.txt", f"a(GIT_REPOSITORY {REPO} GIT_TAG v1.30.0)"),
    ],
)
def test_a_line_that_cannot_be_rewritten_is_named(root, caplog, name, text):
    caplog.set_level("INFO")
    path = write(root / name, text)
    track(root)
    pin.run(Context(settings(root)), "1.33.0")
    assert path.read_text() == text
    assert f"{name}:1 still asks for" in caplog.text


@pytest.mark.parametrize(
    ("marker", "applies"),
    [
        ("'3.10' > python_version", False),
        ("python_full_version < '3.10.0' or python_version == '3.8'", False),
        ("python_version < '3.10' or platform_machine == 'aarch64'", True),
        ("python_version in '3.10 3.11'", True),
        ("sys_platform == 'win32'", False),
    ],
)
def test_a_marker_counts_as_the_installer_reads_it(root, marker, applies):
    with open(root / "pyproject.toml", "a") as file:
        file.write('[project]\nrequires-python = ">=3.10.4"\n')
    write(root / "requirements.txt", f"{NAME}==1.10.0; {marker}")
    assert bool(findings(root, "problem")) is applies


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_file_keeps_its_encoding_and_its_line_ends(root, encoding, end):
    text = f"# caf\u00e9 {NAME}{end}{NAME}==1.30.0{end}"
    (root / "requirements.txt").write_bytes(text.encode(encoding))
    pin.run(Context(settings(root)), "1.33.0")
    expected = text.replace("1.30.0", "1.33.0").encode(encoding)
    assert (root / "requirements.txt").read_bytes() == expected


def test_every_line_that_stated_the_old_range_moves_and_a_wider_one_is_named(root):
    files = {
        "pyproject.toml": f'[build-system]\nrequires = ["{NAME}OLD"]\n'
        f'[project]\ndependencies = ["{NAME}OLD"]\n'
        '[tool.cudnn-vendor]\nversion = "1.30.0"\naccept = "OLD"\n',
        "Dockerfile": f'RUN pip install "{NAME}OLD"\n',
        "docs/requirements.txt": f"{NAME}OLD\n{NAME}>=1.26\n",
    }
    for name, text in files.items():
        write(root / name, text.replace("OLD", ">=1.25"))
    pin.run(Context(settings(root)))
    track(root)
    replace(root / "pyproject.toml", 'accept = ">=1.25"', 'accept = ">=1.27"')
    pin.run(Context(settings(root)))
    for name, text in files.items():
        assert (root / name).read_text() == text.replace("OLD", ">=1.27")
    (wider,) = findings(root, "note")
    assert wider.startswith("docs/requirements.txt:2") and "admits 1.26.0" in wider


def test_a_range_never_becomes_a_redirection(root):
    with open(root / "pyproject.toml", "a") as file:
        file.write('accept = "~=1.25"\n')
    script = write(root / "a.sh", f"pip install {NAME}~=1.25")
    pin.run(Context(settings(root)))
    track(root)
    replace(root / "pyproject.toml", "~=1.25", ">=1.27")
    pin.run(Context(settings(root)))
    assert script.read_text() == f"pip install {NAME}~=1.25"


def test_a_download_of_the_source_is_a_problem_beside_a_header_patch(project):
    build = write(
        project.root / "CMakeLists.txt",
        f"FetchContent_Declare(fe\n URL {REPO}/archive/v${{VERSION}}.tar.gz)",
    )
    project.patch(GREETING_PATCH)
    project.tool("check", "--no-installed")
    project.patch(ANSWER_PATCH)
    said = project.tool("check", "--no-installed", code=1).stdout
    assert "CMakeLists.txt:2 downloads the source" in said
    replace(build, ")", " PATCH_COMMAND patch -p1 -i ${ROOT}/patches/0.patch)")
    project.tool("check", "--no-installed")


def test_someones_own_build_is_not_pinned_in_silence_and_no_remedy_loops(tmp_path):
    host = Project(tmp_path)
    metadata = f"Metadata-Version: 2.1\nName: {NAME}\nVersion: 1.31.0+site12\n"
    site = host.venv.site
    write(site / "nvidia_cudnn_frontend-1.31.0+site12.dist-info/METADATA", metadata)
    write(site / "cudnn/__init__.py", '__version__ = "1.31.0"')
    file = host.root / "pyproject.toml"
    write(file, f'[project]\ndependencies = ["{NAME}==1.31.0+site12"]\n')
    for named in ([], ["1.31.0+site12"]):
        assert "init 1.31.0`" in host.tool("init", *named, "--offline", code=2).stderr
    assert not host.lock.exists()

    assert "excludes the pin" in host.tool("init", "1.31.0", "--offline").stdout
    said = host.tool("check", "--no-installed", code=1).stdout
    assert f"Change that line to {NAME}==1.31.0." in said and "--follow" not in said
    replace(file, "+site12", "")
    host.tool("check", "--no-installed")


@pytest.mark.parametrize("name", ["build.log", "build.sh", "build.cmake"])
def test_the_work_on_a_long_file_grows_only_with_its_length(root, name):
    """Calls are counted in place of seconds. The text is not split for each line."""

    def work(lines):
        write(root / name, f"c++ -I{SUBMODULE}/include (a) -DV=1.30.0\n" * lines)
        profile = cProfile.Profile()
        assert profile.runcall(findings, root, "problem") == []
        calls = {str(entry.code): entry.callcount for entry in profile.getstats()}
        return sum(calls.values()), calls["<method 'split' of 'str' objects>"]

    work(1)
    (short, splits_of_short), (long, splits_of_long) = work(200), work(400)
    assert long < 2.1 * short
    assert splits_of_long == splits_of_short
