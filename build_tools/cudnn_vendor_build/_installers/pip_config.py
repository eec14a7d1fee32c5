"""Read what `pip config list` prints."""

import ast
import re

# A setting in a later one of these sections overrides one in an earlier section.
_SECTIONS = ("global", "install", "download", ":env:")
_WORDS_FOR_TRUE = ("1", "on", "t", "true", "y", "yes")


def as_variables(listing: str) -> dict[str, str]:
    """Return the variables that give any pip command the settings of `pip install`."""
    variables = {}
    for section in _SECTIONS:
        setting = rf"""
            ^{section} \. ([\w-]+)    # its name, as in global.index-url
            = (['"] .* ['"])$         # its value, as a Python string
        """
        for key, value in re.findall(setting, listing, re.VERBOSE | re.MULTILINE):
            name = "PIP_" + key.upper().replace("-", "_")
            variables[name] = ast.literal_eval(value)
    return {name: value for name, value in variables.items() if value}


def breaks_system_packages(listing: str) -> bool:
    """Return whether pip is told to install into an externally managed environment."""
    return _is_on(listing, "PIP_BREAK_SYSTEM_PACKAGES")


def takes_prereleases(listing: str) -> bool:
    """Return whether pip is told to take pre-releases."""
    return _is_on(listing, "PIP_PRE")


def _is_on(listing: str, variable: str) -> bool:
    return as_variables(listing).get(variable, "").lower() in _WORDS_FOR_TRUE
