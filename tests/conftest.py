import importlib.util
import os
import py_compile
import shutil
import sys

import pytest
from hypothesis import HealthCheck, settings

import cudnn_vendor
import downloads
import miniatures
import projects
from cudnn_vendor._settings import parse_toml
from cudnn_vendor_build._project import shim_joiner
from projects import Project, Venv

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# Tests that use none of these need no compiler, virtual environment or download.
SLOW_FIXTURES = {
    "project",
    "by_version",
    "by_revision",
    "user",
    "warm_cache",
    "our_wheels",
    "driver",
}
FOR_THE_EXAMPLES = (
    "editables",
    "hatchling",
    "numpy",
    "pybind11",
    "scikit-build-core",
    "setuptools",
    "uv_build",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """Make something once for the whole run, whichever worker asks first."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    return lambda name, fill: downloads.once(base / "shared" / name, fill)


@pytest.fixture(scope="session")
def upstream(shared):
    downloads.need(shutil.which("git"), "git")
    return shared("cudnn-frontend", miniatures.make_upstream)


@pytest.fixture(scope="session")
def host_repository(shared, upstream):
    """The files and repositories that each `project` starts with a copy of."""

    def fill(folder):
        host = Project(folder, upstream)
        for sample in host.root.rglob("hooks/*.sample"):
            sample.unlink()

    return shared("host", fill) / "host"


@pytest.fixture(scope="session")
def warm_cache(shared, upstream):
    """A cache that holds the headers and one build of the miniature."""

    def fill(folder):
        downloads.need(shutil.which("c++"), "a C++ compiler")
        downloads.header_wheels()
        Project(folder, upstream).wheel()

    return shared("warm", fill) / "cache"


@pytest.fixture(scope="session")
def index(shared, warm_cache):
    """A folder with the miniature's 1.23.0, as its makers would publish it."""
    built = next(warm_cache.glob("v1/wheels/*/*.whl"))
    return shared("index", lambda folder: projects.as_published(built, folder))


@pytest.fixture(scope="session")
def light_build_wheels(shared):
    """A folder that makes a private build environment quick to fill.

    CMake's wheel has thousands of files. This newer one starts the tests' own CMake.
    """

    def fill(folder):
        downloads.build_wheels()
        cmake = shutil.which("cmake", path=projects.environment()["PATH"])
        module = f"import os, sys\ndef main(): os.execv({cmake!r}, [{cmake!r}, *sys.argv[1:]])\n"
        scripts = b"[console_scripts]\ncmake = cmake:main\n"
        files = {
            "cmake.py": module.encode(),
            "cmake-99.dist-info/entry_points.txt": scripts,
        }
        projects.tiny_wheel(folder, "cmake", "99", files=files)

    return shared("light-build-wheels", fill)


@pytest.fixture
def project(tmp_path, host_repository):
    """A host with the miniature as its submodule, and an empty cache."""
    return Project(tmp_path).with_files_of(host_repository)


@pytest.fixture
def cold(project, warm_cache):
    """The same, with the headers downloaded."""
    return project.with_cached(warm_cache, "headers")


@pytest.fixture
def warm(cold, warm_cache):
    """The same, with the miniature compiled."""
    return cold.with_cached(warm_cache, "wheels")


@pytest.fixture
def by_revision(tmp_path, upstream):
    """A host with no checkout, which pins a tag of its own copy of the miniature's repository."""
    host = Project(tmp_path)
    host.upstream = shutil.copytree(upstream, tmp_path / "upstream")
    host.defaults = {"revision": "v1.23.0", "repository": str(host.upstream)}
    host.configure()
    return host


@pytest.fixture
def by_version(tmp_path):
    """A host with no checkout, which pins a published release."""
    downloads.frontend_wheel("1.23.0")
    host = Project(tmp_path)
    host.configure(version="1.23.0")
    return host


def pytest_generate_tests(metafunc):
    """The shim has two forms. Only the package reads a pin live."""
    if "form" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("package_only")
        metafunc.parametrize("form", ["package"] if only else ["package", "one file"])


@pytest.fixture(scope="session")
def one_file(tmp_path_factory):
    """The joined shim, imported as a framework's own file."""
    folder = tmp_path_factory.mktemp("framework")
    file = folder / "one_cudnn_vendor.py"
    file.write_bytes(shim_joiner.joined())
    # Checked by its hash, the bytecode serves any copy until a test edits that.
    checked = py_compile.PycInvalidationMode.CHECKED_HASH
    py_compile.compile(file, invalidation_mode=checked)
    sys.path.append(str(folder))
    return importlib.import_module("one_cudnn_vendor")


@pytest.fixture
def shim(form, one_file):
    return cudnn_vendor if form == "package" else one_file


@pytest.fixture
def user(tmp_path, form, one_file):
    """An environment that holds the shim as `cudnn_vendor`, what that needs, and nothing else."""
    venv = Venv(tmp_path / "user")
    venv.form = form
    (venv.site / "whole_cudnn_vendor").symlink_to(shim_joiner.PACKAGE)  # for `testing`
    if form == "package":
        (venv.site / "cudnn_vendor").symlink_to(shim_joiner.PACKAGE)
    else:
        copy = shutil.copy(one_file.__file__, venv.site / "cudnn_vendor.py")
        (venv.site / "__pycache__").mkdir()
        shutil.copy(one_file.__cached__, importlib.util.cache_from_source(copy))
    return venv.link(downloads.unpacked("packaging")).link(downloads.unpacked("tomli"))


@pytest.fixture(scope="session")
def our_wheels(shared):
    """This project's wheel, with all that it and the examples need to build."""

    def fill(folder):
        source = folder / "source"
        for name in ("build_tools", "runtime"):
            shutil.copytree(projects.REPOSITORY / name, source / name)
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(projects.REPOSITORY / name, source)
        offline = ("--no-index", "--find-links", downloads.wheel("setuptools").parent)
        downloads.pip("wheel", "--no-deps", *offline, "-w", folder, source)
        document = parse_toml((source / "pyproject.toml").read_text(), "pyproject.toml")
        others = downloads.wheels_with_requirements(
            *document["project"]["dependencies"], *FOR_THE_EXAMPLES
        )
        shutil.copytree(others, folder, dirs_exist_ok=True)
        downloads.frontend_wheel("1.23.0")
        # Stand-ins for what newer frontends require, which is hundreds of megabytes.
        projects.tiny_wheel(folder, "nvidia-cutlass-dsl", "99", extras=["cu13"])
        projects.tiny_wheel(folder, "apache-tvm-ffi", "99")

    return shared("our-wheels", fill)
