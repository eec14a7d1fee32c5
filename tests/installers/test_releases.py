"""Which releases a Python can have, with the oldest and the newest pip and uv."""

import base64
import hashlib
import itertools
import sys

import pytest
from installer_versions import INSTALLERS, OLDEST_UV, PIPS, UVS, use, uv_program

import downloads
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._installers import pip_copies
from cudnn_vendor_build._pin import published
from cudnn_vendor_build._system import interpreter
from cudnn_vendor_build._system.errors import ToolchainError
from indexes import PLATFORM, frontend_wheel, index_of
from projects import Project, Venv, settings_at, snapshot, write

pytestmark = pytest.mark.slow
MINOR = sys.version_info.minor
NEXT_PYTHON = f"cp3{MINOR + 1}-cp3{MINOR + 1}-{PLATFORM}"
NO_WHEEL = f"has no wheel for Python 3.{MINOR} "
LOGIN = "Basic " + base64.b64encode(b"me:word").decode()


@pytest.fixture
def host(tmp_path):
    """A project that pins 1.23.0, and an index that has it for two Pythons."""
    host = Project(tmp_path)
    host.configure(version="1.23.0", accept=">=1.15")
    with index_of(tmp_path / "index") as host.index:
        frontend_wheel(host.index.folder)
        frontend_wheel(host.index.folder, tag=NEXT_PYTHON)
        yield host


def add_for_later_python(index, version, *, is_stated):
    """Publish a wheel whose tags suit us, and whose Requires-Python does not."""
    requires = f">=3.{MINOR + 1}"
    metadata = (
        f"Metadata-Version: 2.1\nName: nvidia-cudnn-frontend\nVersion: {version}\n"
        f"Requires-Python: {requires}\n"
    )
    name = f"nvidia_cudnn_frontend-{version}.dist-info/METADATA"
    frontend_wheel(index.folder, version, files={name: metadata})
    if is_stated:
        index.requires_python[version] = requires


def add_settings(host, text):
    with open(host.root / "pyproject.toml", "a") as file:
        file.write(f"\n{text}\n")


def tried(host, *words, **variables):
    """Return the frontends that `run` takes for some words."""
    options = [f"--frontend={word}" for word in words]
    command = ["python", "-c", "import cudnn"]
    report = host.json("run", *options, "--", *command, **variables)
    return [row["frontend"] for row in report["runs"]]


def assert_pins_every_hash(host, **variables):
    lock = host.json("pin", "latest", **variables)
    assert {wheel["name"]: wheel["sha256"] for wheel in lock["wheels"]} == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in host.index.folder.iterdir()
    }
    host.tool("headers", **variables)


@pytest.mark.parametrize("installer", INSTALLERS)
def test_lowest_and_latest_are_what_the_installer_takes(host, installer):
    index = host.index
    use(host, installer, index)
    for version in ("1.15.0", "1.30.0"):
        frontend_wheel(index.folder, version, tag=NEXT_PYTHON)
    for version in ("1.16.0", "1.29.0"):
        add_for_later_python(index, version, is_stated=True)
    for version in ("1.17.0", "1.28.0"):
        add_for_later_python(index, version, is_stated=False)
    for version in ("1.18.0", "1.27.0"):
        frontend_wheel(index.folder, version)
        index.yanked.add(version)
    for version in ("1.24.0", "1.24.0+site", "1.25.0+site", "1.26.0rc1"):
        frontend_wheel(index.folder, version)
    assert tried(host, "lowest", "latest") == ["1.23.0", "1.24.0"]


def test_pips_limit_on_dates_and_its_wish_for_prereleases_hold(host):
    use(host, "pip", host.index)
    for version in ("1.24.0rc1", "1.25.0"):
        frontend_wheel(host.index.folder, version)
    host.index.uploaded["1.25.0"] = "2026-01-01T00:00:00Z"
    host.variables["PIP_UPLOADED_PRIOR_TO"] = "2025-01-01"
    assert tried(host, "latest", "accept") == ["1.23.0"]
    assert tried(host, "latest", PIP_PRE=1) == ["1.24.0rc1"]
    done = host.tool("run", "--frontend=1.25.0", "--", "true", code=4)
    assert "upload dates" in done.stderr


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("reason", ["tags", "the index", "the metadata"])
def test_a_release_with_no_wheel_for_this_python_is_named(host, installer, reason):
    use(host, installer, host.index)
    if reason == "tags":
        frontend_wheel(host.index.folder, "1.24.0", tag=NEXT_PYTHON)
    else:
        add_for_later_python(host.index, "1.24.0", is_stated=reason == "the index")
    host.configure(version="1.24.0", accept=">=1.24")
    errors = host.tool("install", code=4).stderr
    assert NO_WHEEL in errors and "network" not in errors
    errors = host.tool("run", "--frontend=lowest", "--", "true", code=4).stderr
    assert f"for Python 3.{MINOR} " in errors


@pytest.mark.parametrize("installer", PIPS)
def test_a_403_is_an_error_only_from_every_index(host, installer):
    use(host, installer, host.index)
    with index_of(host.base / "torch") as torch:
        torch.refuse = lambda headers: 403
        host.variables["PIP_EXTRA_INDEX_URL"] = torch.url
        assert_pins_every_hash(host)
        host.index.refuse = torch.refuse
        assert "every index refused" in host.tool("pin", code=4).stderr


@pytest.mark.parametrize(
    ("installer", "no_input"), [*((name, None) for name in INSTALLERS), ("pip", 1)]
)
def test_a_refused_login_is_named(host, installer, no_input):
    use(host, installer, host.index)
    host.index.refuse = lambda headers: 401
    for command in ("pin", "install"):
        errors = host.tool(command, code=4, PIP_NO_INPUT=no_input).stderr
        assert "refused" in errors and "login" in errors and "EOFError" not in errors


@pytest.mark.parametrize("installer", UVS)
@pytest.mark.parametrize("hashes", [["md5"], []])
def test_uv_hashes_what_an_index_with_a_login_does_not(host, installer, hashes):
    use(host, installer, host.index)
    host.index.hashes = hashes
    host.index.refuse = lambda headers: headers["Authorization"] != LOGIN and 401
    url = host.index.url.replace("//", "//me:word@")
    assert_pins_every_hash(host, UV_DEFAULT_INDEX=url)


@pytest.mark.parametrize(
    ("installer", "kind"),
    [
        *itertools.product(UVS, ["simple", "flat", "with a marker"]),
        ("uv==0.9.20", "simple"),
        ("uv==0.12.3", "simple"),
    ],
)
def test_only_the_named_uv_index_is_asked(host, installer, kind):
    source = '{ index = "ours" }'
    if kind == "with a marker":
        source = """[{ index = "ours", marker = "sys_platform == 'linux'" }]"""
    place = f'url = "{host.index.url}"'
    if kind == "flat":
        place = f'url = "{host.index.flat}"\nformat = "flat"'
    add_settings(host, f"[tool.uv.sources]\nnvidia-cudnn-frontend = {source}")
    add_settings(host, f'[[tool.uv.index]]\nname = "ours"\nexplicit = true\n{place}')
    with index_of(host.base / "public") as public:
        use(host, installer, public)
        assert_pins_every_hash(host)
        assert public.asked == []


CONSTRAINT = 'constraint-dependencies = ["nvidia_cudnn_frontend==1.22.0"]'


@pytest.mark.parametrize("installer", UVS)
@pytest.mark.parametrize(
    ("settings", "variable"),
    [
        (CONSTRAINT, "UV_FROZEN"),
        (CONSTRAINT, "UV_LOCKED"),
        ('override-dependencies = ["nvidia-cudnn-frontend==1.22.0"]', None),
        ('exclude-dependencies = ["nvidia-cudnn-frontend"]', None),
        ('pip.no-emit-package = ["nvidia-cudnn-frontend"]', None),
        ('pip.output-file = "mine.txt"', None),
    ],
)
def test_uvs_rules_for_the_project_do_not_reach_a_listing(
    host, installer, settings, variable
):
    use(host, installer, host.index)
    add_settings(host, f"[tool.uv]\n{settings}")
    mine = write(host.root / "mine.txt", "numpy==2.0\n")
    if variable:
        host.variables[variable] = 1
    assert_pins_every_hash(host)
    assert mine.read_text() == "numpy==2.0\n"


@pytest.mark.parametrize("installer", UVS)
def test_uv_takes_only_the_locks_wheel(host, installer):
    use(host, installer, host.index)
    add_settings(host, "[tool.uv.pip]\nverify-hashes = false")
    host.tool("pin")
    # `pin` has left the right wheel in its cache.
    host.variables["CUDNN_VENDOR_CACHE_DIR"] = host.base / "another cache"
    frontend_wheel(host.index.folder, "1.23.0+site")
    frontend_wheel(host.index.folder, files={"cudnn/stranger.py": ""})
    assert "but the lock records" in host.tool("headers", code=3).stderr
    frontend_wheel(host.index.folder)
    host.tool("headers")


def test_a_constraint_in_a_parents_uv_toml_does_not_reach_a_listing(host):
    use(host, "uv", host.index)
    write(host.base / "uv.toml", CONSTRAINT)
    assert_pins_every_hash(host)


def test_an_older_uv_is_named(host):
    use(host, "uv", host.index)
    before = snapshot(host.root)
    errors = host.tool("pin", code=4, UV=uv_program("uv==0.7.22")).stderr
    assert "uv 0.7.22" in errors and OLDEST_UV.replace("==", " ") in errors
    assert snapshot(host.root) == before


@pytest.mark.parametrize("version", pip_copies.OLDEST_BY_PYTHON.values())
def test_the_oldest_pip_of_each_python_lists_and_downloads(host, version):
    if pip_copies.is_too_old(f"pip-{version}-any.whl", interpreter.inspect()):
        pytest.skip("it is too old for this Python")
    use(host, f"pip=={version}", host.index)
    assert_pins_every_hash(host)


def test_an_older_pip_is_named(host):
    use(host, "pip==21.3.1", host.index)
    errors = host.tool("pin", code=4).stderr
    assert "pip 21.3.1" in errors and "-m pip install 'pip>=" in errors


@pytest.fixture
def new_python(tmp_path, monkeypatch):
    """A Python 3.14 with no pip, on a machine whose only pip is 23.0.1, with no uv."""
    old_pip = str(downloads.unpacked("pip==23.0.1"))
    python = interpreter.inspect(Venv(tmp_path / "bare").python)
    python = python._replace(version="3.14.0", path=[str(tmp_path / "stdlib")])
    ours = interpreter.inspect()._replace(path=[old_pip])
    monkeypatch.setattr(interpreter, "inspect", lambda: ours)
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(tmp_path))
    monkeypatch.setattr("sysconfig.get_config_var", lambda name: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("UV", raising=False)
    return python


def test_a_pip_too_old_for_a_python_is_not_borrowed(new_python, tmp_path, monkeypatch):
    def advice():
        return Context(settings_at(tmp_path), new_python).installer.advice("x")

    with pytest.raises(ToolchainError, match=r"pip 23\.0\.1.*3\.14 needs pip 25\.1"):
        published.latest(Context(settings_at(tmp_path), new_python))

    monkeypatch.setenv("UV", str(uv_program(OLDEST_UV)))
    assert advice().startswith("uv ")

    wheel = write(tmp_path / "stdlib/ensurepip/_bundled/pip-25.2-py3-none-any.whl", "")
    assert pip_copies.find(new_python) == str(wheel)
    assert advice().startswith("pip ")
