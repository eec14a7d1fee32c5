"""The manual's examples run, and its tables name what the code has."""

import ast
import os
import re
import shlex
from pathlib import Path

import pytest

import cudnn_vendor
import downloads
from cudnn_vendor._defects import DEFECT_IDS
from cudnn_vendor.testing import fake_frontend
from cudnn_vendor_build import _settings
from cudnn_vendor_build._cli import parser
from indexes import frontend_wheel
from projects import GREETING_PATCH, REPOSITORY, Project, Venv, replace, run, write

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
MINE = """
[project]
name = "mine"
version = "1"
dependencies = ["packaging", "nvidia-cudnn-frontend>=1.25"]
"""
FAKE = """
import runpy, sys
from cudnn_vendor.testing import fake_frontend
with fake_frontend(symbols={"Graph": lambda workspace_alloc: None}):
    runpy.run_path(sys.argv[1])
"""


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())


def words_of(line):
    """Return the words of a shell's command, without a redirection."""
    return shlex.split(line.partition(" > ")[0], comments=True)


def text_of(name):
    return (REPOSITORY / "docs" / name).read_text()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name
)
def test_the_examples_run_in_order(warm, page):
    write(warm.root / "patches/fix.patch", GREETING_PATCH)
    write(
        warm.root / "pyproject.toml",
        '[project]\nname = "mine"\ndynamic = ["dependencies"]\n',
    )
    for kind, code in blocks(page):
        commands = (
            [words_of(line) for line in code.splitlines()] if "sh" in kind else []
        )
        for arguments in (
            words[1:] for words in commands if words[:1] == ["cudnn-vendor"]
        ):
            assert parser.parse(arguments).command
            if kind == "sh":
                warm.tool(
                    *arguments, CUDNN_VENDOR_OFFLINE=arguments[0] in ("pin", "init")
                )
        if kind == "py":
            compile(code, page.name, "exec")
        if kind == "python":
            script = write(warm.root / "example.py", code)
            run(warm.venv.python, "-c", FAKE, script, cwd=warm.root, env=warm.env())
        if kind == "toml":
            write(warm.root / "pyproject.toml", code)
            warm.variables["CUDNN_VENDOR_REMOTE_CACHE"] = (
                warm.base
            )  # never the example's bucket
            assert warm.tool("version").stdout == "1.23.0\n"


def test_the_readme_works_from_top_to_bottom(tmp_path, our_wheels):
    """In a new project and an empty environment. The pin is real, and a tiny 1.36.0 has the fix."""
    links = tmp_path / "links"
    user = Project(tmp_path / "user").finding_wheels_in(our_wheels, links)
    frontend_wheel(links, "1.25.0")
    frontend_wheel(links, "1.36.0", files={"cudnn/fix.py": "#\n"})
    downloads.frontend_wheel("1.35.1")
    downloads.wheel("pip")
    write(user.root / "pyproject.toml", MINE)
    write(user.root / "my_test.py", "import cudnn.fix")
    package = write(user.root / "src/mine/__init__.py", "")
    fresh = Venv(tmp_path / "fresh")
    fresh.pip("install", "pip", env=user.env())
    env = user.env(PATH=f"{fresh.folder}/bin:{os.environ['PATH']}")
    ours = str(next(our_wheels.glob("cudnn_vendor-*.whl")))

    def shell(commands, code=0):
        commands = commands.replace("PATH/TO/cudnn-vendor", ours)
        return run("bash", "-ec", commands, cwd=user.root, env=env, code=code).stdout

    adopt, shim, find, carry, upgrade, _ = (
        code for _, code in blocks(REPOSITORY / "README.md")
    )
    shell(adopt)
    write(package, shim)
    assert shell("python -c 'import mine'").startswith(
        "slow path: no cuDNN backend is installed"
    )
    trying, bisecting = find.splitlines()
    assert "failed" in shell(trying, code=1)
    assert "fails with 1.35.1, and passes with 1.36.0" in shell(bisecting)
    edit, rest = carry.split("\n", 1)
    write(Path(shell(edit).strip(), "python/cudnn/fix.py"), "#\n")
    shell(f"{rest}python my_test.py; python -c 'import mine'")
    shell(f"{upgrade}python my_test.py")
    assert user.settings()["patches"] == []
    replace(user.root / "pyproject.toml", 'accept = ">=1.25"', 'accept = ">=1.36"')
    shell("cudnn-vendor pin; cudnn-vendor check")
    assert "nvidia-cudnn-frontend>=1.36" in (user.root / "pyproject.toml").read_text()


def test_every_public_name_is_documented():
    """A flag must be in its own command's row, unless it is common to all or is a setting's."""
    commands, lines = (
        text_of("commands.md"),
        (REPOSITORY / "tests/samples/api.txt").read_text().splitlines(),
    )
    common, settings = (
        commands.partition("| Command |")[0],
        commands.partition("## Settings")[2],
    )
    code = " ".join(
        re.findall(r"(?s)```.*?```|`.*?`", "".join(page.read_text() for page in PAGES))
    )
    for kind, _, rest in (line.partition(" ") for line in lines):
        command, _, flag = rest.rpartition(" ")
        if kind == "setting":
            assert f"\n| `{rest}` |" in settings, rest
        elif kind == "command":
            row = (
                "".join(re.findall(rf"(?m)^\| .*`{command}[ `].*", commands))
                if command
                else ""
            )
            assert re.search(rf"[`\[ ]{flag}[`\] ]", row + common + settings), rest
        else:
            assert re.search(
                rf"\b{kind.partition('(')[0].rpartition('.')[2]}\b", code
            ), kind
    assert re.findall(r"(?m)^\| `([\w.-]+)` \| 1\.", text_of("runtime.md")) == list(
        DEFECT_IDS
    )
    assert re.findall(r"(?m)^\| `([\w-]+)` \|", settings) == sorted(
        _settings.PARSERS, key=lambda name: settings.index(f"\n| `{name}` |")
    )


def test_every_key_of_info_is_documented():
    table = text_of("runtime.md").partition("## info()")[2].partition("\n## ")[0]
    cells = re.findall(r"(?m)^\| (`.*?`) \|", table)
    with fake_frontend():
        assert re.findall(r"`(\w+)`", " ".join(cells)) == list(cudnn_vendor.info())


def test_troubleshooting_quotes_real_messages():
    files = (
        path
        for top in ("build_tools", "runtime")
        for path in (REPOSITORY / top).rglob("*.py")
    )
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    nodes = [node for node in nodes if isinstance(node, (ast.Constant, ast.Expr))]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    source = "\n".join(
        str(n.value)
        for n in nodes
        if isinstance(n, ast.Constant) and n not in docstrings
    )
    cells = re.findall(r"(?m)^\| (`.*?`) \|", text_of("troubleshooting.md"))
    quotes = re.findall("`(.*?)`", " ".join(cells))
    assert len(quotes) > 20 and [quote for quote in quotes if quote not in source] == []


@pytest.mark.parametrize(
    "page", [*PAGES, REPOSITORY / "CONTRIBUTING.md"], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(
        r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()
    ):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                title.lower().replace(" ", "-").strip("()") for title in titles
            ]
