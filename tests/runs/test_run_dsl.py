"""`run --dsl`, with tiny wheels that are laid out as the real ones are."""

import pytest

from indexes import frontend_wheel
from projects import snapshot, tiny_wheel, unzip, write

pytestmark = pytest.mark.slow
DSL = "nvidia-cutlass-dsl"
PACKAGE = "nvidia_cutlass_dsl/python_packages/cutlass"
SHOW = """
    import cutlass, cutlass.cuda, importlib.metadata as m, cudnn_vendor
    assert m.version("nvidia-cutlass-dsl") == cutlass.VERSION
    assert cudnn_vendor.supports(dsl="==" + cutlass.VERSION)
    print("got", cutlass.VERSION, cutlass.cuda.MAJOR)
"""


def publish(folder, version):
    """Return the wheels of a release: its own, the base, and the one for CUDA 13."""
    requires = [
        f"{DSL}-libs-base=={version}",
        f'{DSL}-libs-cu13=={version}; extra == "cu13"',
    ]
    base = {
        "nvidia_cutlass_dsl.pth": b"nvidia_cutlass_dsl/python_packages\n",
        f"{PACKAGE}/__init__.py": f'VERSION = "{version}"'.encode(),
        f"{PACKAGE}/cuda.py": b"MAJOR = 12",
        f"{PACKAGE}/only_in_{version.replace('.', '')}.py": b"",
    }
    for_13 = {f"{PACKAGE}/cuda.py": b"MAJOR = 13"}
    return [
        tiny_wheel(folder, DSL, version, requires, extras=["cu13"]),
        tiny_wheel(folder, f"{DSL}-libs-base", version, files=base),
        tiny_wheel(folder, f"{DSL}-libs-cu13", version, files=for_13),
    ]


def requiring(host, version, requirement):
    metadata = (
        f"Metadata-Version: 2.1\nName: nvidia-cudnn-frontend\nVersion: {version}\n"
        f"Requires-Dist: {requirement}\n"
    )
    files = {f"nvidia_cudnn_frontend-{version}.dist-info/METADATA": metadata}
    frontend_wheel(host.links, version, files=files)


@pytest.fixture
def host(host):
    """The newest DSL is installed, for CUDA 13."""
    for version in ("4.6.2", "4.7.0", "4.8.0", "4.9.0"):
        wheels = publish(host.links, version)
    for wheel in wheels:
        for name, data in unzip(wheel).items():
            write(host.venv.site / name, data.decode())
    write(host.root / "show.py", SHOW)
    host.variables["PYTHONDONTWRITEBYTECODE"] = 1
    return host


def got(done):
    return [line[4:] for line in done.stdout.splitlines() if line.startswith("got ")]


def test_each_way_of_naming_a_dsl(host):
    before = snapshot(host.venv.folder)
    words = ("--dsl", "latest", "--dsl", "4.7", "--dsl", "<4.8")
    done = host.tool("run", *words, "--", "python", "show.py")
    assert got(done) == ["4.9.0 13", "4.7.0 13", "4.6.2 13"]
    rows = done.stdout.splitlines()[-3:]
    assert [row.split()[2] for row in rows] == ["4.6.2", "4.7.0", "4.9.0"]
    assert snapshot(host.venv.folder) == before


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_code_is_for_the_environments_cuda(host, installer):
    if installer == "pip":
        (host.root / "uv.toml").unlink()
    write(host.venv.site / "nvidia_cudnn_cu12-9.10.2.21.dist-info/METADATA", "")
    done = host.tool("run", "--dsl", "4.8.0", "--", "python", "show.py")
    assert got(done) == ["4.8.0 12"]


def test_lowest_is_the_oldest_that_each_frontend_admits(host):
    requiring(host, "1.25.0", f'{DSL}[cu13]>=4.7; extra == "cutedsl"')
    requiring(host, "1.26.0", f"{DSL}[cu13]>=4.7.1")
    words = ("--frontend", "1.25.0", "--frontend", "1.26.0", "--dsl", "lowest")
    data = host.json("run", *words, "--", "python", "-c", "import cudnn, cutlass")
    pairs = [(row["frontend"], row["dsl"]) for row in data["runs"]]
    assert pairs == [("1.25.0", "4.7.0"), ("1.26.0", "4.8.0")]


def test_a_row_says_that_the_frontend_does_not_admit_the_dsl(host):
    requiring(host, "1.23.0", f"{DSL}>=4.8")
    done = host.tool("run", "--dsl", "4.7.0", "--", "python", "show.py")
    assert f"needs {DSL}>=4.8 (4.7.0 is " in done.stdout


@pytest.mark.parametrize(
    ("which", "code", "exit_code", "text"),
    [
        ("4.8.0", "import cudnn", 1, "not tried; the command never used the DSL"),
        ("4.8.0", "import cutlass.only_in_490", 1, "No module named"),
        ("lowest", "", 2, f"frontend 1.23.0 names no {DSL}"),
        ("newest", "", 2, "names no release"),
        ("4.99.0", "", 4, "4.99.0"),
    ],
)
def test_how_it_ends(host, which, code, exit_code, text):
    done = host.tool("run", "--dsl", which, "--", "python", "-c", code, code=exit_code)
    assert text in done.output


def test_a_frontend_with_no_wheel_has_no_lowest_dsl(host):
    requiring(host, "1.25.0", f"{DSL}>=4.7")
    words = ("--frontend", "1.24.0", "--frontend", "1.25.0", "--dsl", "lowest")
    data = host.json("run", *words, "--", "python", "-c", "import cudnn, cutlass")
    rows = [(row["frontend"], row["dsl"], row["result"]) for row in data["runs"]]
    assert rows == [("1.24.0", None, "no-wheel"), ("1.25.0", "4.7.0", "passed")]


def test_a_broken_frontend_that_is_not_installed_does_not_make_the_dsl_pass(host):
    write(host.root / "pyproject.toml", "")
    write(host.root / "cudnn/__init__.py", "raise ImportError('no driver')")
    skipping = "try: import cudnn, cutlass\nexcept ImportError: pass"
    done = host.tool("run", "--dsl", "4.8.0", "--", "python", "-c", skipping, code=1)
    assert "not tried; the frontend could not be imported" in done.stdout
