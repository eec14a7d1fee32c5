"""The CuTe DSL's wheels install some of the same files, so the last one installed wins."""

import re
from collections.abc import Iterator
from itertools import product

from cudnn_vendor._dsl import DSL

from .._cache.cache import Cache
from .._system.interpreter import Interpreter
from . import inspection


def overwritten(cache: Cache, python: Interpreter) -> Iterator[tuple[str, str]]:
    """The requirement of each wheel whose files the base wheel has replaced, and that in words."""
    found = [
        each for each in python.distributions() if each.name.startswith(f"{DSL}-libs-")
    ]
    found = [each for each in found if (each.metadata / "RECORD").is_file()]
    bases = [each for each in found if each.name.endswith("-base")][:1]
    for base, wheel in product(
        bases, (each for each in found if re.search(r"-cu\d+$", each.name))
    ):
        site = wheel.metadata.parent
        theirs, ours = (
            inspection.listed_files(each.metadata) for each in (base, wheel)
        )
        shared = [
            name for name, digest in ours.items() if theirs.get(name, digest) != digest
        ]
        digests = cache.digests(site, DSL)
        lost = [
            n for n in shared if (site / n).is_file() and digests.get(n) == theirs[n]
        ]
        digests.save()
        if lost:
            text = f"{base.name} has overwritten {len(lost)} files of {wheel.name}"
            yield f"{wheel.name}=={wheel.version}", text
