"""What a frontend says of itself, read from a wheel's METADATA or a tree's pyproject.toml."""

from packaging.metadata import parse_email

from .._context import Context
from .._pin import content, frontend_pyproject, published
from .._pin.frontend_pyproject import Metadata
from .._pin.pins import ResolvedPin


def parse(data: bytes) -> Metadata:
    fields = parse_email(data)[0]
    return Metadata(
        tuple(fields.get("requires_dist", ())),
        tuple(fields.get("provides_extra", ())),
        fields.get("requires_python", ""),
        fields.get("license_expression")
        or fields.get("license", "").partition("\n")[0],
    )


def of_pin(context: Context, pin: ResolvedPin) -> Metadata:
    """The pinned frontend's, with no compile."""
    patched = any("pyproject.toml" in patch.files() for patch in pin.patches)
    if pin.has_source or patched:
        return frontend_pyproject.read(
            content.patched(
                context,
                pin,
            )
        ).metadata
    return parse(published.of_any_platform(context, pin.version, pin.lock).metadata())
