"""What people expect of any command: its version, its help, colour, and safe output."""

import argparse
import importlib.metadata
import os
import pty
import re
import shlex
import subprocess
import sys

import pytest

from cudnn_vendor_build._cli import parser
from projects import GREETING_PATCH, REPOSITORY, environment, run, write

TOOL = [sys.executable, "-m", "cudnn_vendor_build"]


def test_version():
    assert (
        run(*TOOL, "--version").stdout
        == f"cudnn-vendor {importlib.metadata.version('cudnn-vendor')}\n"
    )


def test_the_help_lists_every_command_under_a_task_and_its_example_parses():
    built = parser.build()
    commands = next(
        each for each in built._actions if isinstance(each, argparse._SubParsersAction)
    ).choices
    text = built.format_help()
    assert sorted(
        re.findall(r"(?m)^  (\w+)  +\w", text.partition("positional")[0])
    ) == sorted(commands)
    examples = re.findall(r"(?m)^  cudnn-vendor (.*)", text)
    assert [built.parse_args(shlex.split(line)).command for line in examples] == [
        "audit",
        "bisect",
        "init",
        "install",
    ]


@pytest.fixture
def root(tmp_path):
    return write(
        tmp_path / "pyproject.toml", '[tool.cudnn-vendor]\nversion = "1.23.0"\n'
    ).parent


@pytest.mark.parametrize("no_colour", [None, "1"])
def test_colour_on_a_terminal_alone(root, no_colour):
    main, terminal = pty.openpty()
    env = environment(TERM="xterm", NO_COLOR=no_colour)
    subprocess.run(
        [*TOOL, "check", "--no-installed"],
        cwd=root,
        env=env,
        stdout=terminal,
        check=True,
    )
    shown = os.read(main, 4096)
    os.close(main)
    os.close(terminal)
    assert shown.startswith(b"ok  " if no_colour else b"\x1b[1;32mok\x1b[0m  ")
    assert run(*TOOL, "check", "--no-installed", cwd=root, env=env).stdout.startswith(
        "ok  "
    )


def test_the_pre_commit_hook_runs_check(root):
    hooks = (REPOSITORY / ".pre-commit-hooks.yaml").read_text()
    (entry,) = re.findall(r"entry: (cudnn-vendor check.*)", hooks)
    run(*shlex.split(entry), cwd=root)
    write(root / "requirements.txt", "nvidia-cudnn-frontend==1.0\n")
    run(*shlex.split(entry), cwd=root, code=1)


def test_an_escape_code_in_a_name_is_shown_as_text_and_commands_are_quoted(warm):
    warm.tool("install")
    name = "it's \x1b[2Jfix"
    write(warm.root / f"{name}.patch", GREETING_PATCH)
    warm.configure(patches=[f"{name}.patch"])
    write(warm.checkout / f"python/cudnn/{name}.py", "")
    outputs = [
        warm.tool(command, code=None).output for command in ("check", "doctor", "wheel")
    ]
    outputs += [
        warm.evaluate("supports().reason"),
        warm.tool("install", "--editable", code=2).stderr,
    ]
    assert all("\\x1b[2Jfix" in text and "\x1b" not in text for text in outputs)
    assert shlex.split(outputs[-1].split("`")[1])[-1] == "it's \\x1b[2Jfix"
