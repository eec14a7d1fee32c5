"""`cudnn-vendor pin` keeps this up to date. An empty one pins nothing.

version, commit  what the framework is built and tested with
source           a digest of that frontend's source files, if it is built from source
patches          the framework's fixes to it
release          whether it is a release, before patching
accept           other releases that the framework's users may have
requirement      what an error tells them to install
checkout         where the frontend's submodule is, if not in the usual place
"""

from typing import Any

PIN: dict[str, Any] = {}
