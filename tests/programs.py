"""Run other programs, in an environment that holds none of this machine's settings."""

import os
import subprocess
import sysconfig

import pytest

import downloads
import forks

# Any other variable may change what a program does, as CI does for tox.
_INHERITED = (
    "PATH",
    "HOME",
    "TMPDIR",
    "LANG",
    "LC_ALL",
    # On some processors, NumPy is wrong without these.
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
)
_OUR_PROGRAMS = (
    os.path.join(os.path.dirname(__file__), "bin"),
    sysconfig.get_path("scripts"),
)


def environment(**changes):
    """Return the variables for a program under test. None removes a variable."""
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env.update(
        PATH=os.pathsep.join([*_OUR_PROGRAMS, env["PATH"]]),
        PIP_CONFIG_FILE=os.devnull,
        PIP_NO_INDEX="1",
        PIP_FIND_LINKS=str(downloads.LINKS),
        PIP_DISABLE_PIP_VERSION_CHECK="1",
        # pip reads this as "compile = 0".
        PIP_NO_COMPILE="0",
        TESTS_CMAKE=os.path.join(sysconfig.get_path("purelib"), "cmake/data/bin/cmake"),
        UV_OFFLINE="1",
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_ALLOW_PROTOCOL="file",
    )
    # With a fixed date, equal histories get equal commits.
    for role in ("AUTHOR", "COMMITTER"):
        env[f"GIT_{role}_NAME"] = "tests"
        env[f"GIT_{role}_EMAIL"] = "tests@example.invalid"
        env[f"GIT_{role}_DATE"] = "2026-01-01T00:00:00Z"
    env.update(changes)
    return {name: str(value) for name, value in env.items() if value is not None}


def run(*command, code=0, cwd=None, env=None, **options):
    """Run a program, and check its exit code unless `code` is None."""
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        cwd=cwd,
        env=env or environment(),
        timeout=300,
        **options,
    )
    return _checked(done, code)


def run_forked(*command, code=0, cwd=None, env=None):
    """Do as `run` does for a venv's Python, in a fork that has the tool and pip."""
    env = env or environment()
    done = forks.run(list(map(str, command)), cwd or os.getcwd(), env, environment())
    if done is None:
        return run(*command, code=code, cwd=cwd, env=env)
    return _checked(done, code)


def _checked(done, code):
    done.output = done.stdout + done.stderr
    if code is not None:
        assert done.returncode == code, f"exit {done.returncode}\n{done.output}"
    return done


def git(folder, *arguments):
    """Run git in a folder, and return what it prints."""
    return run("git", "-C", folder, *arguments).stdout.strip()


def commit(folder, tag=None):
    """Commit everything in a folder, and return the commit's hash."""
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "change")
    if tag:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD")


def hiding(mount, *command):
    """Return a command that runs after a mount which only it sees."""
    if run("unshare", "-rm", "true", code=None).returncode:
        pytest.skip("needs mount namespaces")
    return ["unshare", "-rm", "sh", "-c", f'{mount} && exec "$@"', "sh", *command]


def as_an_ordinary_user(*command):
    """Return a command without root's power to read and write anywhere."""
    if os.geteuid() != 0:
        return list(command)
    powers = "-dac_override,-dac_read_search,-fowner"
    return ["setpriv", f"--bounding-set={powers}", *command]
