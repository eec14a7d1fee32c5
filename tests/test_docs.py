"""The manual's examples run, and its tables name what the code has."""

import ast
import re
import shlex

import pytest

import cudnn_vendor
from cudnn_vendor._defects import DEFECT_IDS
from cudnn_vendor.testing import fake_frontend
from cudnn_vendor_build import _settings
from cudnn_vendor_build._cli import parser
from projects import GREETING_PATCH, REPOSITORY, run, write

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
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


def test_every_public_name_is_documented():
    """A flag must be in its own command's row, unless it is common to all or is a setting's."""
    commands, lines = (
        text_of("commands.md"),
        (REPOSITORY / "tests/samples/api.txt").read_text().splitlines(),
    )
    common, settings = (
        commands.partition("| Command |")[0],
        commands.partition("## Settings")[2].partition("\n## ")[0],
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
