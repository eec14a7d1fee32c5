"""What a release promises: its public names, its flags, and that stored files keep opening."""

import argparse
import inspect
import itertools
import json
import re
import shutil
from pathlib import Path

import pytest

import cudnn_vendor
import cudnn_vendor_build
import downloads
from cudnn_vendor import testing
from cudnn_vendor_build import _settings, backend, hooks
from cudnn_vendor_build._cli import parser
from cudnn_vendor_build._releasing import wheelhouse
from projects import SUFFIX, replace, write

SAMPLES = Path(__file__).parent / "samples"
REMOVED = {"command init --copy-runtime"}


def signature(value):
    parameters = inspect.signature(value).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(
        inspect.Signature(
            [p.replace(default=...) if type(p.default) is object else p for p in bare]
        )
    )


def flags(command, name=""):
    for action in command._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                yield from flags(inner, f"{name} {word}".strip())
        else:
            yield from (
                f"{name} {word}" for word in action.option_strings or [action.metavar]
            )


def public_api():
    for module in (cudnn_vendor, testing, cudnn_vendor_build, hooks, backend):
        for name in module.__all__:
            value = getattr(module, name)
            yield f"{module.__name__}.{name}{signature(value) if inspect.isroutine(value) else ''}"
    yield from (f"setting {name}" for name in _settings.PARSERS)
    yield from (
        f"command {line}"
        for line in flags(parser.build())
        if not line.endswith(("-h", "--help"))
    )


def test_the_public_api_is_the_recorded_one():
    assert sorted(public_api()) == (SAMPLES / "api.txt").read_text().splitlines()


@pytest.mark.parametrize(
    "released", ["1/api.txt", "1/0.2.0/api.txt", "1/0.3.0/api.txt"]
)
def test_every_released_name_and_parameter_is_still_there(released):
    """A signature may gain parameters with defaults. Nothing else may change."""
    ours = {line.partition("(")[0]: line for line in public_api()}
    for line in (SAMPLES / released).read_text().splitlines():
        if line in REMOVED:
            assert line.split()[-1] in (SAMPLES.parents[1] / "CHANGELOG.md").read_text()
            continue
        name, _, listed = line.partition("(")
        old, new = (
            re.findall(r"[^ ,]+", text[:-1])
            for text in (listed, ours[name].partition("(")[2])
        )
        assert [each for each in new if each in old] == old, line
        assert all("=" in each for each in new if each and each not in old), line
        positional = list(itertools.takewhile(lambda each: each[0] != "*", old))
        assert new[: len(positional)] == positional, line


def test_everything_else_is_private():
    for package, public in (
        (cudnn_vendor, {"testing.py"}),
        (cudnn_vendor_build, {"hooks.py", "backend.py"}),
    ):
        names = {path.name for path in Path(package.__file__).parent.iterdir()}
        assert {name for name in names if not name.startswith("_")} == {
            "py.typed",
            *public,
        }


def test_a_frontend_offers_every_function():
    functions = [name for name in cudnn_vendor.__all__ if name.islower()]
    assert functions == [
        name for name in dir(cudnn_vendor.Frontend) if not name.startswith("_")
    ]
    for name in functions:
        assert signature(getattr(cudnn_vendor.Frontend, name)) == signature(
            getattr(cudnn_vendor, name)
        )
    assert issubclass(cudnn_vendor.FrontendUnavailableError, ImportError)
    assert issubclass(cudnn_vendor.FrontendUnavailableError, RuntimeError)
    assert issubclass(
        cudnn_vendor.VersionMismatchError, cudnn_vendor.FrontendUnavailableError
    )


def test_a_stored_manifest_is_what_is_written_today():
    stored = (SAMPLES / "1/manifest.json").read_bytes()
    wheels = [
        wheelhouse.Described(
            Path(each["file"]),
            each["name"],
            each["version"],
            frozenset(),
            each["sha256"],
        )
        for each in json.loads(stored)["wheels"]
    ]
    for name, data in wheelhouse.index_files(wheels).items():
        assert data == (SAMPLES / "1" / name).read_bytes()


def test_digests_and_local_versions_never_change(tmp_path):
    """Released frameworks require these exact strings."""
    checkout = tmp_path / "3rdparty/cudnn-frontend"
    write(checkout / "pyproject.toml", "")
    write(checkout / "python/cudnn/__init__.py", "__version__ = '1.2.3'\n")
    parts = zip(("MAJOR", "MINOR", "PATCH"), "123", strict=True)
    lines = (
        f"#define CUDNN_FRONTEND_{part}_VERSION {number}\n" for part, number in parts
    )
    write(checkout / "include/cudnn_frontend_version.h", "".join(lines))
    write(tmp_path / "x.patch", "--- /dev/null\n+++ b/include/x.h\n@@ -0,0 +1 @@\n+x\n")
    found = cudnn_vendor_build.requirement(tmp_path, patches=["x.patch"])
    assert found == "nvidia-cudnn-frontend==1.2.3+vendored.g2fb849e44907"


@pytest.fixture
def stored(user, tmp_path):
    """A project with a stored lock and private build, and an installed framework's record."""
    root = tmp_path / "project"
    private = root / ".cudnn-vendor" / SUFFIX[1:-3] / "cudnn"
    shutil.copytree(downloads.frontend("1.23.0") / "cudnn", private)
    write(
        user.site / "framework/__init__.py",
        "import cudnn_vendor\ninfo = cudnn_vendor.info()",
    )
    places = {
        "cudnn-vendor.json": private,
        "cudnn-frontend.lock": root,
        "cudnn-frontend.json": user.site / "framework",
    }
    return root, {
        name: Path(shutil.copy(SAMPLES / "1" / name, to)) for name, to in places.items()
    }


@pytest.mark.package_only
def test_the_shim_opens_stored_records(user, stored):
    root, files = stored
    code = "import cudnn_vendor\nours = cudnn_vendor.info()\nimport framework\nours, framework.info"
    ours, theirs = user.evaluate(code, cwd=root)
    assert (ours["origin"], ours["warning"], theirs["warning"]) == (
        "private",
        None,
        None,
    )
    assert ours["provenance"] == json.loads(files["cudnn-vendor.json"].read_text())
    assert ours["pin"]["place"] == str(files["cudnn-frontend.lock"])
    assert (
        theirs["pin"]["place"] == str(files["cudnn-frontend.json"])
        and theirs["available"]
    )


@pytest.mark.parametrize(
    "name", ["cudnn-vendor.json", "cudnn-frontend.lock", "cudnn-frontend.json"]
)
@pytest.mark.package_only
def test_a_newer_format_gets_a_clear_message(user, stored, name):
    root, files = stored
    replace(files[name], '"format": 1', '"format": 2')
    code = "import cudnn_vendor, framework\nstr([cudnn_vendor.supports(), framework.info['reason']])"
    assert (
        f"{files[name]} has format 2, and this cudnn-vendor reads up to 1"
        in user.evaluate(code, cwd=root)
    )


def test_the_tool_leaves_a_newer_lock_alone(project):
    write(project.lock, '{"format": 2}')
    assert "Upgrade cudnn-vendor" in project.tool("pin", "--offline", code=3).stderr
    assert project.lock.read_text() == '{"format": 2}'
