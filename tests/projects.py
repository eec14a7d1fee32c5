"""A host project around the miniature, with its own git repositories, environment and cache."""

import email
import http.server
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import textwrap
import threading
import venv
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import MappingProxyType

import pytest

import downloads
import forks
from cudnn_vendor._settings import settings_table
from cudnn_vendor_build import _settings
from cudnn_vendor_build._cache.cache import Cache
from cudnn_vendor_build._formats.wheel_writer import Writer
from cudnn_vendor_build._pin.checkouts import Checkout

REPOSITORY = Path(__file__).resolve().parent.parent
MINIATURE = REPOSITORY / "tests" / "miniature"
SUBMODULE = "3rdparty/cudnn-frontend"
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
PIP_RUNNER = Path(sysconfig.get_path("purelib"), "pip/__pip-runner__.py")
_FOREIGN = (
    "CUDNN_",
    "CUDA",
    "PIP_",
    "UV_",
    "GIT_",
    "CMAKE_",
    "CONDA_",
    "PYTHON",
    "CXX",
    "CC",
)


def environment(**changes):
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN)
    }
    env.update(
        PATH=os.pathsep.join([sysconfig.get_path("scripts"), env["PATH"]]),
        PIP_CONFIG_FILE=os.devnull,
        PIP_NO_INDEX="1",
        PIP_FIND_LINKS=str(downloads.LINKS),
        PIP_DISABLE_PIP_VERSION_CHECK="1",
        UV_OFFLINE="1",
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_ALLOW_PROTOCOL="file",
        LD_LIBRARY_PATH=None,
    )
    for role in ("AUTHOR", "COMMITTER"):
        env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = (
            "tests",
            "tests@example.invalid",
        )
        env[f"GIT_{role}_DATE"] = (
            "2026-01-01T00:00:00Z"  # so equal histories get equal commits
        )
    env.update(changes)
    return {name: str(value) for name, value in env.items() if value is not None}


def run(*command, code=0, cwd=None, env=None, **options):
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


def run_forked(*command, code=0, cwd, env):
    """Do as `run` does for a venv's Python, in a fork that has the tool imported."""
    done = forks.run(list(map(str, command)), cwd, env, environment())
    if done is None:
        return run(*command, code=code, cwd=cwd, env=env)
    return _checked(done, code)


def _checked(done, code):
    done.output = done.stdout + done.stderr
    assert code is None or done.returncode == code, (
        f"exit {done.returncode}\n{done.output}"
    )
    return done


def git(folder, *arguments):
    return run("git", "-C", folder, *arguments).stdout.strip()


def commit(folder, tag=None):
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "change")
    if tag:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD")


def write(path, text, mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    if mode:
        path.chmod(mode)
    return path


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def snapshot(folder):
    """Each file's bytes, and None for each folder."""
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {
        str(at.relative_to(folder)): at.read_bytes() if at.is_file() else None
        for at in paths
    }


def set_version(checkout, version):
    init, header = (
        checkout / "python/cudnn/__init__.py",
        checkout / "include/cudnn_frontend_version.h",
    )
    init.write_text(
        re.sub('__version__ = ".*"', f'__version__ = "{version}"', init.read_text())
    )
    for part, number in zip(
        ("MAJOR", "MINOR", "PATCH"), re.findall(r"\d+", version), strict=False
    ):
        header.write_text(
            re.sub(
                rf"(define \w+{part}_VERSION) \d+", rf"\1 {number}", header.read_text()
            )
        )


def settings_at(folder="/no/such/cache", **settings):
    """For calls into the tool. With a cache folder that does not exist, nothing is remembered."""
    return _settings.Settings(Path(folder), cache_dir=Path(folder), **settings)


def cache_at(folder="/no/such/cache"):
    return Cache(settings_at(folder))


def read_tree(folder):
    return Checkout(folder, cache_at()).tree


def unzip(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {
            name: archive.read(name) for name in archive.namelist() if name[-1] != "/"
        }


def provenance_of(wheel):
    return json.loads(unzip(wheel)["cudnn/cudnn-vendor.json"])


def metadata_of(wheel, field):
    text = next(
        data for name, data in unzip(wheel).items() if name.endswith("/METADATA")
    )
    return email.message_from_bytes(text).get_all(field, [])


def pack(files, folder):
    """Write a wheel with a new RECORD, under the name that its files give it."""
    info = next(name for name in files if name.endswith("/WHEEL")).partition("/")[0]
    tags = [
        tag.split("-")
        for tag in email.message_from_bytes(files[f"{info}/WHEEL"]).get_all("Tag")
    ]
    joined = "-".join(
        ".".join(sorted({tag[part] for tag in tags})) for part in range(3)
    )
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{info.removesuffix('.dist-info')}-{joined}.whl"
    with Writer(path, info) as wheel:
        for name in sorted(files.keys() - {f"{info}/RECORD"}):
            wheel.add(name, files[name])
    return path


def tiny_wheel(folder, name, version, requires=(), files=(), extras=()):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [
        *(f"Provides-Extra: {x}" for x in extras),
        *(f"Requires-Dist: {x}" for x in requires),
    ]
    wheel = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    metadata = "\n".join([*lines, ""]).encode()
    return pack(
        {**dict(files), f"{info}/METADATA": metadata, f"{info}/WHEEL": wheel}, folder
    )


def as_published(wheel, folder):
    """One of our builds, as the frontend's makers would publish it."""
    local = re.search(r"\+vendored\.g\w{12}", wheel.name)[0]
    files = {
        name.replace(local, ""): data.replace(local.encode(), b"")
        if "dist-info" in name
        else data
        for name, data in unzip(wheel).items()
        if name != "cudnn/cudnn-vendor.json"
    }
    return pack(files, folder)


def rezip(wheel, destination, change):
    """Copy a wheel with `change` applied to its files, and RECORD left as it was."""
    files = unzip(wheel)
    change(files)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(destination, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return destination


@contextmanager
def serving(folder, admits=lambda headers: True, refusal=403):
    """Serve a folder over HTTP on loopback, and yield the server's host and port."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            return (
                super().do_GET() if admits(self.headers) else self.send_error(refusal)
            )

    handler = partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Venv:
    def __init__(self, folder, *, tools=False):
        """With `tools`, it also sees the test run's own packages: this project, pip and CMake."""
        venv.create(folder, symlinks=True)
        self.has_tools = tools
        self.folder, self.python = folder, folder / "bin" / "python"
        self.site = next(folder.glob("lib/python*/site-packages"))
        if tools:
            lines = (
                f"import site; site.addsitedir({path!r})\n"
                for path in site.getsitepackages()
            )
            write(self.site / "tools.pth", "".join(lines))

    def link(self, folder):
        """Make a wheel's unpacked files look installed."""
        for path in folder.iterdir():
            (self.site / path.name).symlink_to(path)
        return self

    def pip(self, *arguments, **options):
        """As `pip --python` does it, without starting pip twice."""
        return run(self.python, PIP_RUNNER, *arguments, **options)

    def evaluate(self, code, *, cwd=None, **variables):
        """Run code, and return the value of its last line by way of JSON."""
        *body, last = textwrap.dedent(code).strip().split("\n")
        script = "\n".join(
            [*body, f"print(__import__('json').dumps(({last}), default=str))"]
        )
        done = run(
            self.python,
            "-c",
            script,
            cwd=cwd or self.folder,
            env=environment(**variables),
        )
        return json.loads(done.stdout.splitlines()[-1])


def make_upstream(folder):
    """Three releases of the miniature. The last has taken the fix that `ANSWER_PATCH` makes."""
    shutil.copytree(
        MINIATURE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__py*")
    )
    git(folder, "init", "-q", "-b", "main")
    for version in ("1.22.0", "1.23.0", "1.31.0"):
        set_version(folder, version)
        if version == "1.31.0":
            replace(folder / "include/cudnn_frontend.h", "42", "43")
        commit(folder, f"v{version}")


def fake_cudnn(prefix, minor):
    write(
        prefix / "include/cudnn.h",
        '#include <cuda_runtime.h>\n#include "cudnn_version.h"\n',
    )
    numbers = {
        "MAJOR": 9,
        "MINOR": minor,
        "PATCHLEVEL": 1,
        "VERSION": 90001 + 100 * minor,
    }
    lines = (f"#define CUDNN_{name} {number}\n" for name, number in numbers.items())
    write(prefix / "include/cudnn_version.h", "".join(lines))
    return write(prefix / "lib/libcudnn.so.9", "\0" * 64)


def use_nanobind_layout(checkout):
    """Give a miniature the layout of frontend 1.32.0 and later."""
    shutil.copytree(
        MINIATURE.with_name("miniature_nanobind"), checkout, dirs_exist_ok=True
    )
    for number in (4, 5, 6, 7, 8, 11, 12, 13, 14):
        write(
            checkout / f"python/pygraph/{number}.cpp",
            f"int part{number}() {{ return 0; }}\n",
        )


def refer_to_our_wheel(path, our_wheels):
    """Point a pyproject.toml's direct reference to this project at its built wheel."""
    wheel = next(our_wheels.glob("cudnn_vendor-*.whl"))
    text, count = re.subn(
        'cudnn-vendor @ [^"]*', f"cudnn-vendor @ {wheel.as_uri()}", path.read_text()
    )
    assert count
    path.write_text(text)


def hiding(mount, *command):
    """Run a command after a mount that only it sees."""
    if run("unshare", "-rm", "true", code=None).returncode:
        pytest.skip("needs mount namespaces")
    return ["unshare", "-rm", "sh", "-c", f'{mount} && exec "$@"', "sh", *command]


def as_an_ordinary_user(*command):
    """Root may read and write anywhere. This takes that power away from a command."""
    return (
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner", *command]
        if os.geteuid() == 0
        else list(command)
    )


ANSWER_PATCH = """\
--- a/include/cudnn_frontend.h
+++ b/include/cudnn_frontend.h
@@ -4,4 +4,4 @@
\x20
 inline int answer() {
-    return 42;
+    return 43;
 }
"""
GREETING_PATCH = """\
--- a/python/cudnn/greeting.py
+++ b/python/cudnn/greeting.py
@@ -1 +1 @@
-GREETING = "hello"
+GREETING = "patched"
"""


class Project:
    defaults = MappingProxyType({})  # settings that `configure` keeps

    def __init__(self, base, upstream=None, name="host"):
        self.base, self.root, self.cache = base, base / name, base / "cache"
        self.checkout, self.lock = (
            self.root / SUBMODULE,
            self.root / "cudnn-frontend.lock",
        )
        self.venv = Venv(base / "venv", tools=True)
        self.compiled = base / "compiled.txt"
        launcher = write(
            base / "launcher", '#!/bin/sh\necho "$@" >>"$COMPILED"\nexec "$@"\n', 0o755
        )
        self.variables = {
            "CUDNN_VENDOR_CACHE_DIR": self.cache,
            "CMAKE_CXX_COMPILER_LAUNCHER": launcher,
            "COMPILED": self.compiled,
        }
        self.configure()
        if upstream:
            git(self.root, "init", "-q", "-b", "main")
            git(self.root, "submodule", "add", "-q", upstream, SUBMODULE)
            git(
                self.root,
                "config",
                "-f",
                ".gitmodules",
                f"submodule.{SUBMODULE}.update",
                "none",
            )
            git(self.checkout, "checkout", "-q", "v1.23.0")
            commit(self.root)

    def with_cached(self, cache, *kinds):
        for kind in kinds:
            copy = os.link if kind == "headers" else shutil.copy2
            shutil.copytree(
                cache / "v1" / kind, self.cache / "v1" / kind, copy_function=copy
            )
        return self

    def finding_wheels_in(self, *folders):
        """Have pip and uv look in these folders, and among the tests' downloads."""
        links = [*map(str, folders), str(downloads.LINKS)]
        self.variables.update(
            PIP_FIND_LINKS=" ".join(links), UV_FIND_LINKS=",".join(links)
        )
        self.variables.update(
            UV_CACHE_DIR=self.base / "uv-cache", UV_PYTHON=sys.executable
        )
        return self

    def uv(self, *arguments, cwd=None, code=0, **variables):
        flags = ["--no-index"] * (arguments[0] in ("sync", "lock", "run", "build"))
        words = ("uv", arguments[0], *flags, *arguments[1:])
        return run(*words, cwd=cwd or self.root, code=code, env=self.env(**variables))

    def settings(self):
        return settings_table(str(self.root))

    def configure(self, **settings):
        settings = {**self.defaults, **settings}
        lines = [
            f"{key.replace('_', '-')} = {json.dumps(v)}\n"
            for key, v in settings.items()
        ]
        table = "\n[tool.cudnn-vendor]\n" + "".join(lines) if lines else ""
        write(
            self.root / "pyproject.toml",
            f'[project]\nname = "host"\nversion = "1"\n{table}',
        )

    def patch(self, *texts, **settings):
        names = [f"patches/{number}.patch" for number in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_bytes(text.encode())
        self.configure(patches=names, **settings)

    def env(self, **variables):
        return environment(**{**self.variables, **variables})

    def command(self, *arguments):
        return [
            str(self.venv.python),
            "-m",
            "build_tools.cudnn_frontend",
            *map(str, arguments),
        ]

    def tool(self, *arguments, **options):
        """Run the command in a fork, which spares it Python's start and its imports."""
        if not self.venv.has_tools:
            return self.tool_in_new_process(*arguments, **options)
        return self._tool(run_forked, *arguments, **options)

    def tool_in_new_process(self, *arguments, **options):
        """Run the command as a user does, for a test of how it starts or imports."""
        return self._tool(run, *arguments, **options)

    def _tool(self, runner, *arguments, code=0, cwd=None, **variables):
        done = runner(
            *self.command(*arguments),
            code=code,
            cwd=cwd or self.root,
            env=self.env(**variables),
        )
        assert "-v" in arguments or "unexpected " not in done.stderr, done.stderr
        return done

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            self.command(*arguments),
            cwd=self.root,
            env=self.env(**variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def json(self, *arguments, **options):
        at = arguments.index("--") if "--" in arguments else len(arguments)
        return json.loads(
            self.tool(*arguments[:at], "--json", *arguments[at:], **options).stdout
        )

    def wheel(self, *arguments, **options):
        return Path(
            self.tool("wheel", self.base / "dist", *arguments, **options).stdout.strip()
        )

    def evaluate(self, code, **variables):
        code = "from cudnn_vendor import *\n" + textwrap.dedent(code)
        return self.venv.evaluate(code, cwd=self.root, **variables)

    def facts(self):
        return self.evaluate("import_cudnn_frontend().facts()")

    def provenance(self):
        return self.evaluate("info()['provenance']")

    def compiles(self):
        """The compiler's command lines so far, less CMake's own trials."""
        lines = self.compiled.read_text().splitlines() if self.compiled.exists() else []
        return [line for line in lines if "cmTC_" not in line]

    def entries(self):
        return sorted((self.cache / "v1" / "wheels").glob("*"))

    def empty_checkout(self):
        git(self.root, "submodule", "deinit", "-q", "-f", SUBMODULE)

    def drop_git(self):
        shutil.rmtree(self.root / ".git")
        (self.checkout / ".git").unlink(missing_ok=True)
