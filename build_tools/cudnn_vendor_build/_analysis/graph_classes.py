"""What the frontend's graph classes do, where no reading of their code shows it.

From 1.27.0 `pygraph` is a Python class. It records a graph, and builds a compiled one
from that when it is needed.
"""

from typing import NamedTuple

from .outlines import COMPILED_MODULE, PACKAGE, Reference
from .symbols import Parameter, Passing, Signature

PYTHON_GRAPH = Reference("cudnn._pygraph", ("pygraph",))
COMPILED_GRAPH = Reference(COMPILED_MODULE, ("backend_graph",))

_COMPILED_TENSOR = Reference(COMPILED_MODULE, ("tensor",))
_PYTHON_TENSOR = Reference("cudnn.graph_types", ("Tensor",))


class Forward(NamedTuple):
    """The class whose members a `__getattr__` hands out."""

    to: Reference
    # A call then takes the same arguments as that class's method.
    keeps_arguments: bool
    # No name that starts with one of these is handed out.
    withheld: tuple[str, ...] = ()


FORWARDS = {
    # The compiled graph exists only once no operation can be added. So an operation
    # that only it has is gone.
    PYTHON_GRAPH: Forward(
        COMPILED_GRAPH, keeps_arguments=True, withheld=("_", "scaled_dot_product_")
    ),
    Reference("cudnn.wrapper", ("Graph",)): Forward(
        Reference(PACKAGE, ("pygraph",)), keeps_arguments=False
    ),
}

# These methods do not state what they return.
RESULTS = {Reference(COMPILED_MODULE, ("pygraph", "tensor")): _COMPILED_TENSOR}
# Where a compiled method returns the first, its Python wrapper returns the second.
WRAPPED_RESULTS = {_COMPILED_TENSOR: _PYTHON_TENSOR}


def wrapped_by(method: Reference, signature: Signature) -> Reference | None:
    """Return the compiled method to which one passes its spare arguments, if any."""
    if not method.path or PYTHON_GRAPH.child(method.path[-1]) != method:
        return None
    name = method.path[-1]
    passes_on = signature.takes_kwargs and (signature.takes_args or name == "__init__")
    return COMPILED_GRAPH.child(name) if passes_on else None


def reordered(inner: Signature, positions: tuple[str, ...]) -> Signature:
    """Return a compiled method's signature, with the positions that its wrapper has.

    They differ for the norms, `reduction` and `sdpa`, among others.
    """
    rest = inner.by_name
    positional = [
        rest.pop(name, Parameter(name, Passing.EITHER, "None")) for name in positions
    ]
    keyword_only = [
        parameter._replace(passing=Passing.KEYWORD_ONLY) for parameter in rest.values()
    ]
    return Signature((*positional, *keyword_only))


def around(wrapper: Signature, inner: Signature) -> Signature:
    """Return the signature of a wrapper, with the parameters that it passes on."""
    own = {each.name: each for each in wrapper.parameters}
    positional = [own.pop(name) for name in wrapper.positional]
    keyword_only = []
    # `*args` go on where the wrapper's own positions end.
    taken = inner.positional[: len(positional)] if wrapper.takes_args else []
    for parameter in inner.parameters:
        if parameter.name in (*wrapper.positional, *taken):
            continue
        if parameter.name in own:
            keyword_only.append(own.pop(parameter.name))
        elif wrapper.takes_args and parameter.passing is not Passing.KEYWORD_ONLY:
            positional.append(parameter)
        elif parameter.passing is not Passing.POSITIONAL_ONLY:
            keyword_only.append(parameter._replace(passing=Passing.KEYWORD_ONLY))
    parameters = (*positional, *keyword_only, *own.values())
    return Signature(parameters, inner.takes_args, takes_kwargs=True)
