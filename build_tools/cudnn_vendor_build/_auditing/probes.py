"""Answer the questions that code asks about the frontend's names and parameters."""

import ast

from .frames import Frame
from .records import Covers, Outcomes, Probe
from .values import (
    EVERY,
    OBSCURE,
    UNKNOWN,
    Known,
    Member,
    SignatureOf,
    Value,
    answer,
    either,
    just,
)

# Each of these attributes of a function shows its parameters.
SIGNATURE_ATTRIBUTES = ("__doc__", "__code__", "__signature__", "__text_signature__")
# These stand for the names of a module or a class, as `dir` gives them.
_LISTINGS = ("__dict__", "__members__", "__all__")


def has_name(frame: Frame, node: ast.AST, name: str, *, module: bool = False) -> Value:
    """Record a probe of a dotted name, and return its answer."""
    frame.probe(Probe(frame.place(node), name, needs_module=module))
    return answer(*frame.program.api.has(name, module))


def supply(frame: Frame, node: ast.AST, name: str) -> None:
    """Record that the project sets an attribute of one of the frontend's objects."""
    frame.probe(Probe(frame.place(node), name, is_supplied=True, covers=Covers.NAME))


def has_attribute(frame: Frame, node: ast.AST, owner: Value, names: Value) -> Value:
    """Return the answer of `hasattr`."""
    answers = []
    for option, releases in owner:
        if option == Known(None):
            answers.append(answer(0, releases))
        elif not isinstance(option, Member):
            # The name may still be one of the frontend's, on an object that was lost.
            for name in names.texts():
                frame.visit.probes.append(
                    Probe(frame.place(node), None, attribute=name)
                )
            answers.append(UNKNOWN.only(releases))
        elif not names.texts():
            answers.append(OBSCURE.only(releases))
        else:
            for name in names.texts():
                dotted = f"{option.name}.{name}"
                frame.probe(Probe(frame.place(node), dotted, covers=Covers.NAME))
                answers.append(answer(*frame.program.api.has(dotted)).only(releases))
    return either(answers)


def signature_of(function: Value) -> Value:
    """Return the result of `inspect.signature`, and of its like."""
    members = function.of_kind(Member)
    if not members:
        return just(SignatureOf(None))
    return Value({SignatureOf(member.name): where for member, where in members})


def contains(frame: Frame, node: ast.AST, holder: Value, item: Value) -> Value | None:
    """Return the answer of `item in holder`, if that is a probe."""
    if holder.of_kind(SignatureOf):
        return takes_all(frame, node, holder, item)
    listed = [
        just(Member(member.name.rpartition(".")[0])).only(releases)
        for member, releases in holder.of_kind(Member)
        if member.name.endswith(_LISTINGS)
    ]
    if listed:
        return has_attribute(frame, node, either(listed), item)
    return None


def takes_all(frame: Frame, node: ast.AST, signature: Value, keywords: Value) -> Value:
    """Record a probe of some keywords, and return whether a function takes them all."""
    answers = []
    for function, releases in signature.of_kind(SignatureOf):
        true_on, false_on = EVERY, 0
        for text in keywords.texts():
            # A docstring is searched for text such as "scale:".
            outcomes = takes(frame, node, function.name, text.strip(" :=,("))
            true_on &= outcomes.true_on
            false_on |= outcomes.false_on
        if keywords.texts():
            answers.append(answer(true_on, false_on).only(releases))
        else:
            answers.append((OBSCURE if function.name else UNKNOWN).only(releases))
    return either(answers)


def takes(frame: Frame, node: ast.AST, name: str | None, keyword: str) -> Outcomes:
    """Record a probe of one keyword, and return its possible answers."""
    frame.probe(Probe(frame.place(node), name, keyword))
    return frame.program.api.takes(name, keyword) if name else Outcomes(EVERY, EVERY)


def of_signature(frame: Frame, node: ast.AST, *operands: Value) -> Value:
    """Return the result of any other operation on a signature.

    Each string that takes part is taken for a keyword that is asked about.
    """
    everything = either(operands)
    signature = Value(dict(everything.of_kind(SignatureOf)))
    if not everything.texts():
        return signature
    takes_all(frame, node, signature, everything)
    return UNKNOWN if SignatureOf(None) in signature else OBSCURE
