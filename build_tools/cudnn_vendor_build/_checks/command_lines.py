"""Word the commands of a remedy, so that they act on what the report is about."""

import re
from pathlib import Path

from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._records import DISTRIBUTION

from .. import _settings
from .._context import Context
from .._installers.interface import Installer
from .._installing import inspection
from .._installing.inspection import Installed
from .._pin import resolve
from .._pin.kinds import LockPin
from .._pin.pins import ResolvedPin
from .._system import process
from .._system.errors import COMMAND, SettingsError, SourceError
from .._system.interpreter import Distribution
from .findings import Finding


def to_install(
    context: Context, pin: ResolvedPin | None, installed: Installed | None
) -> str:
    """Return the command that puts the pin in the place of a copy, if there is one."""
    command = f"{COMMAND} install"
    if installed and PRIVATE in installed.site.parts:
        command += " --private"
    if context.settings.prebuilt:
        return f"{command} --prebuilt"
    if isinstance(pin, LockPin):
        has_published_wheel = pin.lock and pin.lock.release
        command += " --prebuilt" if has_published_wheel else " --init"
    return command


def reinstalling(context: Context, installed: Installed, *, force: bool = False) -> str:
    """Return the remedy for a faulty copy. `force` is for one that looks undamaged."""
    try:
        pin = resolve.resolve(context, describe=True)
    except SettingsError:
        return _reinstalling_with_no_pin(context.installer_for_advice, installed)
    except SourceError:
        # The report has that error too, with a remedy that comes before this one.
        pin = None
    command = to_install(context, pin, installed)
    if force:
        command += " --force"
    return f"Run `{command}`."


def keeping_the_last(copies: list[Distribution], installer: Installer) -> str:
    """Return the remedy for a package that is installed several times."""
    # pip removes only one copy of a name at a time.
    commands = [installer.typed("uninstall", copy.name) for copy in copies]
    last = copies[-1]
    commands.append(installer.advice(f"{last.name}=={last.version}"))
    return f"Keep one. For the last, run `{' && '.join(commands)}`."


def with_options(
    findings: list[Finding], context: Context, *, python_was_named: bool
) -> list[Finding]:
    """Repeat the user's --root and --python in each command of ours in the remedies."""
    root = context.settings.root
    is_elsewhere = root != Path(_settings.find_root(None))
    our_command = rf"""(?x)
        (?: (?<=`) | (?<=&&[ ]) )   # It starts the quoted text, or follows another.
        {re.escape(COMMAND)} [ ]
        (?P<name> [a-z]+ )
        .*? (?= ` | [ ]&&[ ] )      # These are its arguments.
    """

    def completed(command: re.Match[str]) -> str:
        options = []
        if is_elsewhere:
            options += ["--root", str(root)]
        if python_was_named and command["name"] == "install":
            options += ["--python", context.python.executable]
        return f"{command[0]} {process.pasteable(options)}".rstrip()

    return [
        finding._replace(remedy=re.sub(our_command, completed, finding.remedy))
        for finding in findings
    ]


def _reinstalling_with_no_pin(installer: Installer, installed: Installed) -> str:
    copies = inspection.frontends_in(installed.site)
    if len(copies) > 1:
        return keeping_the_last(copies, installer)
    requirement = f"{DISTRIBUTION}=={installed.version}"
    is_on_no_index = "+" in installed.version
    if is_on_no_index:
        return f"Install {requirement} again, from the wheel that it came in."
    return f"Run `{installer.advice(requirement, again=True)}`."
