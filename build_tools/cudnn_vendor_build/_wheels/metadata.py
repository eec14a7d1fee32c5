"""What a frontend says of itself, in a wheel's METADATA or a tree's pyproject.toml."""

from packaging.metadata import parse_email

from .._context import Context
from .._pin import content, frontend_pyproject, published
from .._pin.frontend_pyproject import Metadata
from .._pin.pins import ResolvedPin


def of_pin(context: Context, pin: ResolvedPin) -> Metadata:
    """Return the pinned frontend's metadata, with no compile."""
    is_patched = any("pyproject.toml" in patch.files() for patch in pin.patches)
    if pin.has_source or is_patched:
        tree = content.patched(context, pin)
        return frontend_pyproject.read(tree).metadata
    wheel = published.of_any_platform(context, pin.version, pin.lock)
    return parse(wheel.metadata())


def parse(data: bytes) -> Metadata:
    """Read the content of a METADATA file."""
    fields, _unparsed = parse_email(data)
    # The older field may hold the licence's whole text.
    licence_title = fields.get("license", "").partition("\n")[0]
    return Metadata(
        tuple(fields.get("requires_dist", ())),
        tuple(fields.get("provides_extra", ())),
        fields.get("requires_python", ""),
        fields.get("license_expression") or licence_title,
    )
