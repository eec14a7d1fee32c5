import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

import downloads
import projects
from projects import Project, Venv

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """Make something once for the whole run, whichever worker asks first."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    return lambda name, fill: downloads.once(base / "shared" / name, fill)


@pytest.fixture(scope="session")
def upstream(shared):
    downloads.need(shutil.which("git"), "git")
    return shared("cudnn-frontend", projects.make_upstream)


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


@pytest.fixture
def project(tmp_path, upstream):
    """A host with the miniature as its submodule, and an empty cache."""
    return Project(tmp_path, upstream)


@pytest.fixture
def cold(project, warm_cache):
    """The same, with the headers downloaded."""
    shutil.copytree(warm_cache / "v1/headers", project.cache / "v1/headers", copy_function=os.link)
    return project


@pytest.fixture
def warm(cold, warm_cache):
    """The same, with the miniature compiled."""
    shutil.copytree(warm_cache / "v1/wheels", cold.cache / "v1/wheels")
    return cold


@pytest.fixture
def by_version(tmp_path):
    """A host with no checkout, which pins a published release."""
    downloads.frontend_wheel("1.23.0")
    host = Project(tmp_path)
    host.configure(version="1.23.0")
    return host


@pytest.fixture
def user(tmp_path):
    """An environment that holds the shim, what the shim needs, and nothing else."""
    venv = Venv(tmp_path / "user")
    (venv.site / "cudnn_vendor").symlink_to(projects.REPOSITORY / "runtime" / "cudnn_vendor")
    return venv.link(downloads.unpacked("packaging")).link(downloads.unpacked("tomli"))


@pytest.fixture(scope="session")
def our_wheels(shared):
    """This project's wheel, with all that it and the example need to build."""

    def fill(folder):
        source = folder / "source"
        for name in ("build_tools", "runtime"):
            shutil.copytree(projects.REPOSITORY / name, source / name)
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(projects.REPOSITORY / name, source)
        downloads.pip("wheel", "-w", folder, source, "setuptools", "pybind11", "numpy")
        downloads.frontend_wheel("1.23.0")

    return shared("our-wheels", fill)
