"""The kinds of row in the table, and the steps that many rows share."""

import re
from collections.abc import Callable
from typing import NamedTuple

CHECK_PROJECT = ("check", "--no-installed")
CHECK = ("check",)
DOCTOR = ("doctor",)


class Problem(NamedTuple):
    """A problem as it was printed. Its text ends with its remedy."""

    topic: str
    text: str

    def value(self, pattern):
        """Return what a pattern's group matches in the text, which must have it."""
        match = re.search(pattern, self.text)
        assert match, f"nothing like {pattern!r} in: {self.text}"
        return match[1]

    def expect(self, words):
        """Fail unless the text has the words that a row is about to act on."""
        assert words in self.text, self.text

    def command(self, words=""):
        """Return the first command in the text that has some words in it."""
        for quoted in re.findall("`([^`]*)`", self.text):
            is_command = " " in quoted
            if is_command and words in quoted:
                return quoted
        raise AssertionError(f"no command with {words!r} in: {self.text}")


def running(words=""):
    """Return the step that runs the remedy's first command with some words in it."""

    def follow(stage, problem):
        stage.type(problem.command(words))

    return follow


def running_every_remedy(stage, problem):
    """Run the first command of each problem in the report, from top to bottom."""
    commands = [reported.command() for reported in stage.report]
    for command in dict.fromkeys(commands):
        stage.type(command)


class Mended(NamedTuple):
    """A problem, and a way of following its remedy.

    `site` is the function that reports it, as "module.function". A number after that
    says which of the function's problems it is, where it is not the first.
    """

    site: str
    scene: Callable  # It takes a stage, and brings the problem about.
    says: str  # These words pick the problem out of the report.
    follow: Callable = running()  # It takes the stage and the problem.
    command: tuple[str, ...] = CHECK_PROJECT


class NotFollowed(NamedTuple):
    """A problem whose remedy is not followed here, and the reason for that."""

    site: str
    reason: str
