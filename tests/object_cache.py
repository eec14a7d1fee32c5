"""Compile a source once: python object_cache.py STORE COMPILER ARGUMENTS...

The real frontend's headers take a minute to compile, and those of a binding library
several seconds. An object is reused only if the compiler, its options and the
preprocessed source are the same. So a wrong include path or header still shows, and
linking always runs. The frontend's own sources always compile, since their builds are
what is being tested.
"""

import hashlib
import itertools
import os
import re
import shutil
import subprocess
import sys

# Their effect is in the preprocessed source, and their paths differ between tests.
PATH_OPTIONS = ("-I", "-idirafter", "-ffile-prefix-map=")
PATH_OPTIONS_WITH_A_VALUE = ("-o", "-isystem", "-MF", "-MT")
# `__FILE__` puts a test's own folder into the frontend's error messages.
FOLDER_IN_A_STRING = re.compile(rb'"/[^"\s]*/')


def main(store, *command):
    """Write the object that the command would, and return its exit code."""
    if not is_reusable(command):
        os.execvp(command[0], command)
    position = command.index("-o")
    target = command[position + 1]
    # This also writes the list of headers, if the command asks for one.
    preprocessing = [*command[:position], *command[position + 2 :], "-E", "-P"]
    source = subprocess.run(preprocessing, capture_output=True)
    if source.returncode:
        os.execvp(command[0], command)
    stored = os.path.join(store, key(command, source.stdout))
    if os.path.exists(stored):
        shutil.copyfile(stored, target)
        return 0
    code = subprocess.call(command)
    if code == 0:
        os.makedirs(store, exist_ok=True)
        partial = shutil.copyfile(target, f"{stored}.{os.getpid()}")
        os.replace(partial, stored)
    return code


def is_reusable(command):
    """Whether a command compiles one source, and that is not the frontend's own."""
    if "-c" not in command or "-o" not in command:
        return False
    target = command[command.index("-o") + 1]
    # CMake reads what the compiler prints during its trials.
    return "_compiled_module.dir" not in target and "cmTC_" not in target


def key(command, source):
    """Return a digest of all that decides an object's content."""
    version = subprocess.check_output([command[0], "--version"])
    options = [
        os.path.basename(word)
        for previous, word in itertools.pairwise(command)
        if previous not in PATH_OPTIONS_WITH_A_VALUE
        and not word.startswith(PATH_OPTIONS)
    ]
    digest = hashlib.sha256(version)
    digest.update(repr(options).encode())
    digest.update(FOLDER_IN_A_STRING.sub(b'"', source))
    return digest.hexdigest()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
