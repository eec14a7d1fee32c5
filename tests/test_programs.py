"""A test gives the same result on a developer's machine and in CI."""

import pytest

from programs import run


@pytest.mark.parametrize("name", ["CI", "GITHUB_ACTIONS", "FORCE_COLOR", "PIP_USER"])
def test_a_program_under_test_does_not_get_this_machines_settings(monkeypatch, name):
    monkeypatch.setenv(name, "true")
    assert run("printenv", name, code=1).stdout == ""
