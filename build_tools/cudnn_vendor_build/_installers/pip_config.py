"""Read what `pip config list` prints."""

import ast
import re

# A setting in a later one of these sections overrides one in an earlier section.
_SECTIONS = ("global", "install", "download", ":env:")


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
    return bool(re.search(r"(?i)break-system-packages='(1|true|yes)'", listing))
