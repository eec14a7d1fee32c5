"""`version`: print the pinned version."""

from argparse import Namespace

from .._pin import resolve
from ._front import Output, context_of


def main(arguments: Namespace) -> Output:
    """Return the version. As JSON, it comes with the commit and the requirement."""
    pin = resolve.resolve(context_of(arguments), describe=True)
    data = {"version": pin.version, "commit": pin.commit}
    if arguments.json:
        data["requirement"] = pin.requirement()  # This may take git.
    return Output(data, pin.version)
