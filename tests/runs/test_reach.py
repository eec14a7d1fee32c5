"""`run` passes only if the candidate was used, however the command starts Python."""

import json
import sys

import pytest

from indexes import frontend_wheel
from projects import SUFFIX, Venv, run, snapshot, unzip, write

pytestmark = pytest.mark.slow
CANDIDATE = "1.21.0"
INSTALLED = "1.27.0"
SHOW = "import cudnn; print('got', cudnn.__version__)\n"


def install(host, site):
    """Put another release than the candidate in a folder."""
    for name, data in unzip(next(host.links.glob(f"*-{INSTALLED}-*"))).items():
        write(site / name, data.decode())
    return site


@pytest.fixture
def host(host):
    """The project has a frontend installed, and a script that says which it gets."""
    install(host, host.venv.site)
    write(host.root / "show.py", SHOW)
    host.variables.update(PYTHONDONTWRITEBYTECODE=1, VIRTUALENV_NO_SEED=1)
    return host


def tried(host, *command, code=0, **variables):
    done = host.tool(
        "run", "--frontend", CANDIDATE, "--", *command, code=code, **variables
    )
    lines = done.output.splitlines()
    done.got = [line.removeprefix("got ") for line in lines if line.startswith("got ")]
    return done


def script(path, first_line, code=SHOW):
    return write(path, f"#!{first_line}\n{code}", 0o755)


TOX_COMMANDS = [
    ["cp", "-r", "other/cudnn", "{env_site_packages_dir}"],
    ["python", "show.py"],
    ["python", "-c", "import os; os.environ['THEIRS']"],
]
TOX_INI = """
[testenv]
skip_install = true
allowlist_externals = cp
passenv = THEIRS
commands =
    cp -r other/cudnn {env_site_packages_dir}
    python show.py
    python -c "import os; os.environ['THEIRS']"
"""
TOX_TOML = f"""
skip_install = true
allowlist_externals = ["cp"]
pass_env = ["THEIRS"]
commands = {json.dumps(TOX_COMMANDS)}
"""


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("tox.ini", TOX_INI + "set_env = PYTHONPATH = {env:PYTHONPATH:}{:}src\n"),
        ("tox.toml", f"[env_run_base]{TOX_TOML}"),
        ("pyproject.toml", f"[tool.tox.env_run_base]{TOX_TOML}"),
    ],
    ids=["ini", "toml", "pyproject"],
)
def test_tox_gets_the_candidate_and_not_its_own_frontend(host, file, text):
    install(host, host.root / "other")
    write(host.root / file, text)
    assert tried(host, "tox", "-c", file, "-e", "py", THEIRS=1).got == [CANDIDATE]


def test_tox_in_ci_gets_the_candidate_though_it_lists_its_own_frontend(host):
    """In CI, tox runs `pip freeze` under -E, which the candidate does not reach."""
    settings = f"""
        [testenv]
        skip_install = true
        deps = nvidia-cudnn-frontend=={INSTALLED}
        commands = python show.py
    """
    write(host.root / "tox.ini", settings)
    done = tried(host, "tox", "-e", "py", CI="true", VIRTUALENV_NO_SEED=None)
    assert "freeze --all" in done.stdout
    assert done.got == [CANDIDATE]


def test_tox_that_replaces_pythonpath_does_not_pass(host):
    install(host, host.root / "other")
    write(host.root / "tox.ini", f"{TOX_INI}set_env = PYTHONPATH=src\n")
    done = tried(host, "tox", "-e", "py", code=1, THEIRS=1)
    assert done.got == [INSTALLED]
    assert "not tried; the command never used the frontend" in done.stdout
    assert "must keep PYTHONPATH" in done.stderr


def test_nox_gets_the_candidate_and_not_its_own_frontend(host):
    install(host, host.root / "other")
    noxfile = """
        import glob, shutil, nox
        @nox.session
        def tests(session):
            site = glob.glob(f"{session.virtualenv.location}/lib/*/site-packages")[0]
            shutil.copytree("other/cudnn", f"{site}/cudnn")
            session.run("python", "show.py")
    """
    write(host.root / "noxfile.py", noxfile)
    assert tried(host, "nox").got == [CANDIDATE]


def test_each_worker_of_pytest_xdist_gets_the_candidate(host):
    test = f"""
        import cudnn, os
        def test_it():
            assert os.environ["PYTEST_XDIST_WORKER"]
            assert cudnn.__version__ == "{CANDIDATE}"
    """
    write(host.root / "test_it.py", test)
    workers = ("-p", "xdist.plugin", "-n", "2", "--dist", "each")
    command = ("python", "-m", "pytest", *workers)
    done = tried(host, *command, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    assert "2 passed" in done.stdout


@pytest.mark.parametrize("options", [[], ["--isolated"], ["--no-project"]])
def test_uv_run_gets_the_candidate(host, options):
    with_another = ("--with", f"nvidia-cudnn-frontend=={INSTALLED}")
    command = ("uv", "run", *options, *with_another, "show.py")
    before = snapshot(host.venv.folder)
    assert tried(host, *command, UV_PYTHON=sys.executable).got == [CANDIDATE]
    assert snapshot(host.venv.folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "./with-E",
        "installed-with-E",
        "sh -c installed-with-E",
        "./through-env",
        "python -I show.py",
        "{python} -E show.py",
        "env PYTHONPATH=src python show.py",
        "env PYTHONPATH=src installed",
    ],
)
def test_the_candidate_survives_what_drops_pythonpath(host, command):
    python = host.venv.python
    script(host.root / "with-E", f"{python} -E")
    script(host.root / "through-env", "/usr/bin/env -S python -E")
    script(python.with_name("installed"), python)
    script(python.with_name("installed-with-E"), f"{python} -E")
    assert tried(host, *command.format(python=python).split()).got == [CANDIDATE]


@pytest.mark.parametrize("parent", ["python", "{python}"])
def test_a_worker_with_its_own_pythonpath_gets_the_candidate(host, parent):
    code = """
        import cudnn, subprocess, sys
        for env in {"PYTHONPATH": "src"}, {"PYTHONPATH": "other"}, {}:
            subprocess.run([sys.executable, "show.py"], env=env, check=True)
    """
    install(host, host.root / "other")
    write(host.root / "parent.py", code)
    line = f"{parent.format(python=host.venv.python)} parent.py"
    assert tried(host, "sh", "-c", line).got == [CANDIDATE] * 3


@pytest.mark.parametrize("ending", ["true", "false"])
def test_there_is_no_result_if_one_process_got_the_installed_frontend(host, ending):
    script(host.root / "with-E", f"{host.venv.python} -E")
    done = tried(host, "sh", "-c", f"python show.py; ./with-E; {ending}", code=1)
    assert done.got == [CANDIDATE, INSTALLED]
    cause = f"a process loaded another frontend, from {host.venv.site}/cudnn"
    assert f"not tried; {cause}" in done.stdout


def test_a_worker_of_another_environment_is_watched_too(host):
    other = Venv(host.base / "other")
    install(host, other.site)
    code = "import cudnn, os, sys; os.system(sys.executable + ' -E show.py')"
    done = tried(host, other.python, "-c", code, code=1)
    assert f"another frontend, from {other.site}/cudnn" in done.stdout


@pytest.mark.parametrize(
    "words",
    [
        "ctest --test-dir build/python -E slow",
        "g++ -I/usr/include/python3.11 -Iinclude",
    ],
)
def test_no_command_is_refused_for_its_words(host, words):
    program = words.split()[0]
    script(host.venv.python.with_name(program), "/bin/sh", "python show.py")
    assert tried(host, *words.split()).got == [CANDIDATE]


SKIPPING = "try: import cudnn\nexcept ImportError: print('skipped')"
LOOKING = "from importlib.metadata import version; version('nvidia-cudnn-frontend')"


def test_a_candidate_that_cannot_be_imported_does_not_pass(host):
    broken = {"cudnn/__init__.py": "raise ImportError('undefined symbol')"}
    frontend_wheel(host.links, CANDIDATE, files=broken)
    done = tried(host, "python", "-c", SKIPPING, code=1)
    cause = "the frontend could not be imported (ImportError: undefined symbol)"
    assert f"not tried; {cause}" in done.stdout
    assert "failed (exit 1)" in tried(host, "python", "show.py", code=1).stdout


def test_a_python_that_the_candidate_is_not_built_for_does_not_pass(host):
    other = SUFFIX.replace("cpython-3", "cpython-4")
    frontend_wheel(host.links, CANDIDATE, files={f"cudnn/_compiled_module{other}": ""})
    done = tried(host, "python", "-c", LOOKING, code=1)
    assert "not tried; the frontend is not built for " in done.stdout


@pytest.mark.parametrize(
    "gate",
    [
        "import cudnn_vendor as v; assert not v.cudnn_frontend_version_at_least('1.25')",
        "import _cudnn_vendor as v; assert not v.supports(frontend='>=1.25')",
        "import importlib.metadata as m; assert m.version('nvidia-cudnn-frontend') < '1.25'",
    ],
    ids=["package", "one file", "own"],
)
def test_a_gate_that_looks_at_the_candidate_uses_it(host, one_file, gate):
    (host.venv.site / "_cudnn_vendor.py").symlink_to(one_file.__file__)
    code = f"{gate}; import sys; assert 'cudnn' not in sys.modules"
    assert tried(host, "python", "-c", code).stdout.endswith("passed\n")


def test_listing_every_package_is_no_use(host):
    code = "import cudnn_vendor, importlib.metadata as m; list(m.entry_points())"
    assert "never used" in tried(host, "python", "-c", code, code=1).stdout


@pytest.mark.parametrize(
    ("code", "result"),
    [(SHOW, "passed"), (LOOKING, "passed"), ("pass", "not-used")],
    ids=["import", "gate", "nothing"],
)
def test_with_no_pin_the_installed_frontend_must_be_used(host, code, result):
    write(host.root / "pyproject.toml", "")
    data = host.json("run", "--", "python", "-c", code, code=int(result != "passed"))
    assert [(row["frontend"], row["result"]) for row in data["runs"]] == [
        (INSTALLED, result)
    ]


def test_a_clone_that_never_ran_init_gets_its_range_from_its_requirement(host):
    requires = 'dependencies = ["nvidia-cudnn-frontend>=1.25"]'
    write(host.root / "pyproject.toml", f'[project]\nname = "x"\n{requires}\n')
    before = snapshot(host.root), snapshot(host.venv.folder)
    for word, versions in {
        "lowest": ["1.25.0"],
        "accept": ["1.25.0", "1.26.0", "1.27.0"],
    }.items():
        data = host.json("run", "--frontend", word, "--", "python", "show.py")
        assert [row["frontend"] for row in data["runs"]] == versions
    assert (snapshot(host.root), snapshot(host.venv.folder)) == before


def test_what_the_command_installs_goes_with_the_run(host):
    before = snapshot(host.venv.folder)
    line = "python -m pip install nvidia-cudnn-frontend==1.25.0 && python show.py"
    assert tried(host, "sh", "-c", line).got == [CANDIDATE]
    assert snapshot(host.venv.folder) == before
    assert "damaged" not in tried(host, "python", "show.py").stderr


def test_the_environment_may_have_any_path(host):
    odd = host.base / "it's a $(venv) é"
    run(sys.executable, "-m", "venv", "--without-pip", odd)
    (temporary := host.base / "temporary 'files'").mkdir()
    script(
        odd / "bin/show",
        "/bin/sh",
        f"'''exec' \"{host.base}\"/it*/bin/python \"$0\"\n' '''\n{SHOW}",
    )
    words = ("--python", odd, "--frontend", CANDIDATE, "--", "env", "-u", "PYTHONPATH")
    done = host.tool("run", *words, "show", TMPDIR=temporary)
    assert f"got {CANDIDATE}" in done.stdout
